package vcenter

import (
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// The methods that change a VM.
const (
	Clone       = "CloneVM_Task"
	Reconfigure = "ReconfigVM_Task"
	PowerOn     = "PowerOnVM_Task"
	PowerOff    = "PowerOffVM_Task"
	Reset       = "ResetVM_Task"
	Shutdown    = "ShutdownGuest"
	Destroy     = "Destroy_Task"
	Unregister  = "UnregisterVM"
)

// EditCluster changes the rules of a cluster.
const EditCluster = "ReconfigureComputeResource_Task"

// Changes are all the methods that change something.
var Changes = []string{
	Clone, Reconfigure, PowerOn, PowerOff, Reset, Shutdown, Destroy, Unregister, "RemoveAllSnapshots_Task", "DeleteDatastoreFile_Task",
	CreateDisk, Attach, ExtendDisk, DeleteDisk, EditCluster, "UpgradeVM_Task",
}

// reads and Changes are all that the role in docs/reference/vsphere.md allows.
var reads = []string{
	"RetrieveServiceContent", "Login", "Logout", "CurrentTime", "RetrieveProperties", "RetrievePropertiesEx", "ContinueRetrievePropertiesEx",
	"FindAllByUuid", "FindChild", "FindByInventoryPath", "GetCustomizationSpec", "RefreshDatastore", "HasPrivilegeOnEntities",
	"ListVStorageObject", "RetrieveVStorageObject", "RetrieveVStorageObjectAssociations", "QueryConfigTarget", "RecommendDatastores",
	"CreateContainerView", "CreateListView", "ModifyListView", "DestroyView",
	"CreatePropertyCollector", "CreateFilter", "WaitForUpdatesEx", "CancelWaitForUpdates", "DestroyPropertyCollector", "DestroyPropertyFilter",
}

// Call is a call by the operator.
type Call struct {
	Method string
	body   types.AnyType
}

// Count returns how often the operator has called the given methods, or any method if none is given.
func (s *Server) Count(methods ...string) (n int) {
	s.locked(func() {
		for _, call := range s.calls {
			if len(methods) == 0 || slices.Contains(methods, call.Method) {
				n++
			}
		}
	})
	return n
}

// CountByMethod returns how often the operator has called each method.
func (s *Server) CountByMethod() map[string]int {
	counts := map[string]int{}
	s.locked(func() {
		for _, call := range s.calls {
			counts[call.Method]++
		}
	})
	return counts
}

// ChangesMade returns the operator's calls that change something, in order.
func (s *Server) ChangesMade() (methods []string) {
	s.locked(func() {
		for _, call := range s.calls {
			if slices.Contains(Changes, call.Method) {
				methods = append(methods, call.Method)
			}
		}
	})
	return methods
}

// Clones returns the operator's clone requests, which show what the simulator ignores.
func (s *Server) Clones() (requests []*types.CloneVM_Task) {
	s.locked(func() {
		for _, call := range s.calls {
			if request, ok := call.body.(*types.CloneVM_Task); ok {
				requests = append(requests, request)
			}
		}
	})
	return requests
}

// ResetCalls forgets the calls so far.
func (s *Server) ResetCalls() { s.locked(func() { s.calls = nil }) }

// intercept sees every SOAP call before the simulator does.
func (s *Server) intercept(ctx *simulator.Context, method *simulator.Method) (mo.Reference, types.BaseMethodFault) {
	login, isLogin := method.Body.(*types.Login)
	if isLogin && login.UserName != Username || !isLogin && (ctx.Session == nil || ctx.Session.UserName != Username) {
		return nil, nil
	}
	if read, ok := method.Body.(*types.RetrievePropertiesEx); ok {
		s.listVMsOfNetwork(read.SpecSet[0])
	}
	s.followDevices(method)
	if edit, ok := method.Body.(*types.ReconfigureComputeResource_Task); ok && refusesRule(edit) {
		return nil, &types.InvalidArgument{InvalidProperty: "spec"}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	call := Call{Method: method.Name}
	if request, ok := method.Body.(*types.CloneVM_Task); ok {
		call.body, method.Body = request, disconnectIfCustomized(request)
	}
	s.calls = append(s.calls, call)
	if !slices.Contains(reads, method.Name) && !slices.Contains(Changes, method.Name) {
		return nil, &types.NoPermission{Object: &method.This, PrivilegeId: "Sandbox." + method.Name}
	}
	if read, ok := method.Body.(*types.RetrievePropertiesEx); ok && read.SpecSet[0].ObjectSet[0].Obj == s.faults.forbidden {
		return nil, &types.NoPermission{Object: new(s.faults.forbidden), PrivilegeId: "System.View"}
	}
	if fault := s.faults.refuse[method.Name]; fault != nil {
		return nil, fault
	}
	if s.faults.diverts(method.Name) {
		method.This = interceptorRef
	} else if s.indexes != nil {
		s.indexes.divert(method)
	}
	return nil, nil
}
