package vcenter

import (
	pbmmethods "github.com/vmware/govmomi/pbm/methods"
	pbmsimulator "github.com/vmware/govmomi/pbm/simulator"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// Policy is a VM storage policy. Only OtherDatastore is compatible with it.
const Policy = "vSAN Default Storage Policy"

// placementSolver replaces the simulator's, to which every datastore is compatible with every policy.
type placementSolver struct {
	ref
	server *Server
}

func (s *Server) servePolicies() {
	registry := pbmsimulator.New()
	registry.Put(&placementSolver{ref{Type: "PbmPlacementSolver", Value: "placementSolver"}, s})
	s.model.Service.RegisterSDK(registry)
}

func (p *placementSolver) PbmCheckRequirements(request *pbmtypes.PbmCheckRequirements) soap.HasFault {
	response := &pbmtypes.PbmCheckRequirementsResponse{}
	for _, hub := range request.HubsToSearch {
		result := pbmtypes.PbmPlacementCompatibilityResult{Hub: hub}
		if nameOf(p.server.context(), ref{Type: hub.HubType, Value: hub.HubId}) != OtherDatastore {
			result.Error = []types.LocalizedMethodFault{{Fault: &pbmtypes.PbmCompatibilityCheckFault{Hub: hub}}}
		}
		response.Returnval = append(response.Returnval, result)
	}
	return &pbmmethods.PbmCheckRequirementsBody{Res: response}
}

// Recommend makes Storage DRS rate a datastore above the others. The simulator rates all alike.
func (s *Server) Recommend(datastore string) { s.locked(func() { s.faults.recommended = datastore }) }

func (i *interceptor) RecommendDatastores(ctx *simulator.Context, request *types.RecommendDatastores) soap.HasFault {
	manager, _ := ctx.Map.Get(request.This).(*simulator.StorageResourceManager)
	body, _ := manager.RecommendDatastores(ctx, request).(*methods.RecommendDatastoresBody)
	var best string
	if i.server.locked(func() { best = i.server.faults.recommended }); body.Res == nil {
		return body
	}
	for n, recommendation := range body.Res.Returnval.Recommendations {
		if action, ok := recommendation.Action[0].(*types.StoragePlacementAction); ok && nameOf(ctx, action.Destination) == best {
			body.Res.Returnval.Recommendations[n].Rating = 5
		}
	}
	return body
}
