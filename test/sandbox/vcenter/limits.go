package vcenter

import (
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// The size of each host, and the largest disk that a datastore takes.
const (
	HostCPUs      = 128
	HostMemoryMiB = 2 << 20
	MaxDiskMiB    = 62 << 20
)

// setCapacity makes room for a fleet. The simulator's hosts have two CPUs, and it counts a thin disk in full.
func (s *Server) setCapacity() {
	for _, entity := range s.model.Map().All("") {
		switch e := entity.(type) {
		case *simulator.HostSystem:
			e.Summary.Hardware.NumCpuThreads, e.Summary.Hardware.MemorySize = HostCPUs, HostMemoryMiB<<20
		case *simulator.Datastore:
			e.Summary.Type, e.Summary.Capacity, e.Summary.FreeSpace = string(types.HostFileSystemVolumeFileSystemTypeVMFS), 1<<50, 1<<50
			e.Info.GetDatastoreInfo().MaxVirtualDiskCapacity = MaxDiskMiB << 20
		}
	}
}

// SetFreeSpace changes a datastore's free space. As in vCenter, its summary shows that only once it is refreshed.
func (s *Server) SetFreeSpace(datastore string, bytes int64) {
	inject(s, &s.faults.freeSpace, datastore, bytes)
}

// SetUsedSpace sets how much a VM occupies on its datastore, until it is next reconfigured.
func (s *Server) SetUsedSpace(vm VM, bytes int64) {
	s.withVM(vm.ID, func(_ *simulator.Context, v *simulator.VirtualMachine) {
		v.Storage.PerDatastoreUsage = []types.VirtualMachineUsageOnDatastore{{Datastore: v.Datastore[0], Committed: bytes}}
	})
}

// RefreshDatastore replaces the simulator's, which empties the datastore.
func (i *interceptor) RefreshDatastore(request *types.RefreshDatastore) soap.HasFault {
	sim := i.server.context()
	if ds, ok := sim.Map.Get(request.This).(*simulator.Datastore); ok {
		var (
			free int64
			set  bool
		)
		i.server.locked(func() { free, set = i.server.faults.freeSpace[ds.Name] })
		if set {
			sim.WithLock(ds, func() { ds.Summary.FreeSpace = free })
		}
	}
	return &methods.RefreshDatastoreBody{Res: &types.RefreshDatastoreResponse{}}
}

// Revoke makes vCenter tell the operator that it lacks a privilege. Refuse makes calls fail.
func (s *Server) Revoke(privilege string) {
	s.locked(func() { s.faults.revoked = append(s.faults.revoked, privilege) })
}

// HasPrivilegeOnEntities replaces the simulator's, which grants everything to any session ID.
func (i *interceptor) HasPrivilegeOnEntities(ctx *simulator.Context, request *types.HasPrivilegeOnEntities) soap.HasFault {
	var answers []types.PrivilegeAvailability
	i.server.locked(func() {
		for _, id := range request.PrivId {
			granted := request.SessionId == ctx.Session.Key && !slices.Contains(i.server.faults.revoked, id)
			answers = append(answers, types.PrivilegeAvailability{PrivId: id, IsGranted: granted})
		}
	})
	response := &types.HasPrivilegeOnEntitiesResponse{}
	for _, entity := range request.Entity {
		response.Returnval = append(response.Returnval, types.EntityPrivilege{Entity: entity, PrivAvailability: answers})
	}
	return &methods.HasPrivilegeOnEntitiesBody{Res: response}
}
