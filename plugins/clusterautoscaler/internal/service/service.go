// Package service answers cluster-autoscaler's calls, by reading NodeGroups and by creating and deleting ManagedNodes.
package service

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	pb "github.com/managednode/operator/plugins/clusterautoscaler/internal/externalgrpc"
	"github.com/managednode/operator/plugins/clusterautoscaler/internal/instance"
)

// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=nodegroups,verbs=list
// +kubebuilder:rbac:groups=nodemanager.aldunelabs.com,resources=managednodes,verbs=list;create;delete

// Service is the cloud provider. Only one may run in a cluster.
type Service struct {
	pb.UnimplementedCloudProviderServer

	client client.Client
	log    logr.Logger
	// resizing makes checking a group's size and changing it atomic.
	resizing sync.Mutex
	last     atomic.Pointer[snapshot]
}

// New returns a Service. c must read from the API server, not from a cache.
func New(c client.Client, log logr.Logger) *Service { return &Service{client: c, log: log} }

// Ready says whether both kinds can be read.
func (s *Service) Ready(ctx context.Context) error {
	if err := s.client.List(ctx, &v1alpha1.NodeGroupList{}, client.Limit(1)); err != nil {
		return err
	}
	return s.client.List(ctx, &v1alpha1.ManagedNodeList{}, client.Limit(1))
}

// Refresh begins each of the autoscaler's loops.
func (s *Service) Refresh(ctx context.Context, _ *pb.RefreshRequest) (*pb.RefreshResponse, error) {
	_, err := s.read(ctx)
	return &pb.RefreshResponse{}, err
}

// Cleanup is called when the autoscaler exits. The nodes outlive it.
func (*Service) Cleanup(context.Context, *pb.CleanupRequest) (*pb.CleanupResponse, error) {
	return &pb.CleanupResponse{}, nil
}

// GPULabel lets cluster-autoscaler wait for the device plugin of a new node, instead of adding another.
func (*Service) GPULabel(context.Context, *pb.GPULabelRequest) (*pb.GPULabelResponse, error) {
	return &pb.GPULabelResponse{Label: v1alpha1.GPUTypeLabel}, nil
}

// GetAvailableGPUTypes names none. cluster-autoscaler asks only once, and uses the answer only to label its metrics.
func (*Service) GetAvailableGPUTypes(context.Context, *pb.GetAvailableGPUTypesRequest) (*pb.GetAvailableGPUTypesResponse, error) {
	return &pb.GetAvailableGPUTypesResponse{}, nil
}

// NodeGroups lists the groups that have spec.autoscaling.
func (s *Service) NodeGroups(ctx context.Context, _ *pb.NodeGroupsRequest) (*pb.NodeGroupsResponse, error) {
	v, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	reply := &pb.NodeGroupsResponse{}
	for _, g := range v.groups {
		reply.NodeGroups = append(reply.NodeGroups, g.describe())
	}
	return reply, nil
}

// NodeGroupForNode matches only the provider ID: anyone can give a Node a name or a label.
func (s *Service) NodeGroupForNode(ctx context.Context, req *pb.NodeGroupForNodeRequest) (*pb.NodeGroupForNodeResponse, error) {
	v, err := s.recent(ctx)
	if err != nil {
		return nil, err
	}
	for _, g := range v.groups {
		if g.byID[req.GetNode().GetProviderID()] != nil {
			return &pb.NodeGroupForNodeResponse{NodeGroup: g.describe()}, nil
		}
	}
	return &pb.NodeGroupForNodeResponse{NodeGroup: &pb.NodeGroup{}}, nil
}

// NodeGroupNodes lists a group's autoscaled nodes, failed launches included.
func (s *Service) NodeGroupNodes(ctx context.Context, req *pb.NodeGroupNodesRequest) (*pb.NodeGroupNodesResponse, error) {
	g, err := findGroup(ctx, s.read, req.GetId())
	if err != nil {
		return nil, err
	}
	reply := &pb.NodeGroupNodesResponse{}
	for _, mn := range g.nodes {
		reply.Instances = append(reply.Instances, instance.Describe(mn))
	}
	return reply, nil
}

func (g *group) describe() *pb.NodeGroup {
	a := g.Spec.Autoscaling
	return &pb.NodeGroup{Id: g.Name, MinSize: a.MinSize, MaxSize: a.MaxSize, Debug: fmt.Sprintf("NodeGroup %s: %d to %d of %s", g.Name, a.MinSize, a.MaxSize, a.MachineType)}
}
