package vcenter

import (
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// faults are the injected faults, guarded by Server.mu.
type faults struct {
	hang           chan struct{}
	holdNext       heldCall
	loseReply      string
	restExpired    bool
	refuse         map[string]types.BaseMethodFault
	failTask       map[string]*types.LocalizedMethodFault
	holdClones     chan struct{}
	cloneTime      time.Duration
	forbidden      types.ManagedObjectReference
	ignoreShutdown bool
	revoked        []string
	// freeSpace is what a datastore reports once it is refreshed, by name.
	freeSpace map[string]int64
	// gpus are by host, and libraryTemplates by item.
	gpus             map[string][]GPU
	libraryTemplates map[string]string
	recommended      string
}

// replaced are the methods that the interceptor always answers.
var replaced = []string{"ModifyListView", "RefreshDatastore", "HasPrivilegeOnEntities", Attach, "RetrieveVStorageObjectAssociations", "QueryConfigTarget", "RecommendDatastores"}

func (f *faults) diverts(method string) bool {
	return f.failTask[method] != nil || slices.Contains(replaced, method) || method == Clone && (f.holdClones != nil || f.cloneTime > 0) || method == Shutdown && f.ignoreShutdown
}

func (s *Server) hold(gate *chan struct{}) (release func()) {
	opened := make(chan struct{})
	s.locked(func() { *gate = opened })
	return sync.OnceFunc(func() {
		s.locked(func() { *gate = nil })
		close(opened)
	})
}

// HoldClones keeps clone tasks running, and their VMs hidden, until release is called.
func (s *Server) HoldClones() (release func()) { return s.hold(&s.faults.holdClones) }

// SetCloneTime makes each clone take d.
func (s *Server) SetCloneTime(d time.Duration) { s.locked(func() { s.faults.cloneTime = d }) }

// IgnoreShutdown makes guests accept a request to shut down, and go on running.
func (s *Server) IgnoreShutdown() { s.locked(func() { s.faults.ignoreShutdown = true }) }

// Forbid refuses the operator's reads of an object.
func (s *Server) Forbid(object types.ManagedObjectReference) {
	s.locked(func() { s.faults.forbidden = object })
}

// Refuse answers each call of a method with a fault, until restore is called.
func (s *Server) Refuse(method string, fault types.BaseMethodFault) (restore func()) {
	return inject(s, &s.faults.refuse, method, fault)
}

// FailTask accepts each call of Clone, Reconfigure, PowerOn or Destroy and fails its task, until restore is called.
func (s *Server) FailTask(method string, fault types.BaseMethodFault, message string) (restore func()) {
	return inject(s, &s.faults.failTask, method, &types.LocalizedMethodFault{Fault: fault, LocalizedMessage: message})
}

func inject[F any](s *Server, faults *map[string]F, method string, fault F) (restore func()) {
	s.locked(func() {
		if *faults == nil {
			*faults = map[string]F{}
		}
		(*faults)[method] = fault
	})
	return func() { s.locked(func() { delete(*faults, method) }) }
}

var interceptorRef = types.ManagedObjectReference{Type: "Sandbox", Value: "interceptor"}

// interceptor answers the calls that are diverted from a VM. The simulator finds its methods by name.
type interceptor struct {
	mo.ExtensibleManagedObject
	server *Server
}

type outcome func() (types.AnyType, *types.LocalizedMethodFault)

// start runs a task of vm. Unlike the simulator's own, it holds no lock while it runs.
func (i *interceptor) start(vm types.ManagedObjectReference, name string, run outcome) types.ManagedObjectReference {
	sim := i.server.context()
	task := simulator.CreateTask(vm, name, nil)
	task.Self = types.ManagedObjectReference{Type: "Task", Value: "task-" + uuid.NewString()}
	task.Info.Key, task.Info.Task, task.Info.State = task.Self.Value, task.Self, types.TaskInfoStateRunning
	sim.WithLock(vm, func() { sim.Map.Put(task) })
	go func() {
		changes := []types.PropertyChange{{Name: "info.state", Val: types.TaskInfoStateSuccess}}
		if result, fault := run(); fault != nil {
			changes = []types.PropertyChange{{Name: "info.error", Val: *fault}, {Name: "info.state", Val: types.TaskInfoStateError}}
		} else {
			changes = append(changes, types.PropertyChange{Name: "info.result", Val: result})
		}
		sim.Map.AtomicUpdate(sim, task, changes)
	}()
	return task.Self
}

func (i *interceptor) failure(method string) outcome {
	fault := &types.LocalizedMethodFault{Fault: &types.RequestCanceled{}}
	i.server.locked(func() {
		if injected := i.server.faults.failTask[method]; injected != nil {
			fault = injected
		}
	})
	return func() (types.AnyType, *types.LocalizedMethodFault) { return nil, fault }
}

func (i *interceptor) CloneVMTask(request *types.CloneVM_Task) soap.HasFault {
	var f faults
	run := i.failure(Clone)
	i.server.locked(func() {
		if f = i.server.faults; f.failTask[Clone] == nil {
			run = func() (types.AnyType, *types.LocalizedMethodFault) {
				return i.clone(request, f.holdClones, f.cloneTime)
			}
		}
	})
	return &methods.CloneVM_TaskBody{Res: &types.CloneVM_TaskResponse{Returnval: i.start(request.This, "cloneVm", run)}}
}

func (i *interceptor) clone(request *types.CloneVM_Task, held chan struct{}, delay time.Duration) (types.AnyType, *types.LocalizedMethodFault) {
	canceled := &types.LocalizedMethodFault{Fault: &types.RequestCanceled{}}
	if held != nil {
		select {
		case <-held:
		case <-i.server.done:
			return nil, canceled
		}
	}
	time.Sleep(delay)
	sim := i.server.context()
	response, err := methods.CloneVM_Task(sim, i.server.Admin, request)
	if err != nil {
		return nil, canceled
	}
	task, ok := sim.Map.Get(response.Returnval).(*simulator.Task)
	if !ok {
		return nil, canceled
	}
	task.Wait()
	return task.Info.Result, task.Info.Error
}

func (i *interceptor) ReconfigVMTask(request *types.ReconfigVM_Task) soap.HasFault {
	return &methods.ReconfigVM_TaskBody{Res: &types.ReconfigVM_TaskResponse{Returnval: i.start(request.This, "reconfigVm", i.failure(Reconfigure))}}
}

func (i *interceptor) PowerOnVMTask(request *types.PowerOnVM_Task) soap.HasFault {
	return &methods.PowerOnVM_TaskBody{Res: &types.PowerOnVM_TaskResponse{Returnval: i.start(request.This, "powerOn", i.failure(PowerOn))}}
}

func (i *interceptor) DestroyTask(request *types.Destroy_Task) soap.HasFault {
	return &methods.Destroy_TaskBody{Res: &types.Destroy_TaskResponse{Returnval: i.start(request.This, "destroy", i.failure(Destroy))}}
}

func (*interceptor) ShutdownGuest(*types.ShutdownGuest) soap.HasFault {
	return &methods.ShutdownGuestBody{Res: &types.ShutdownGuestResponse{}}
}
