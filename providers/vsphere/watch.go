package vsphere

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/managednode/operator/providers"
)

// The watched properties of a VM.
const (
	powerState      = "runtime.powerState"
	connectionState = "runtime.connectionState"
	runtimeHost     = "runtime.host"
	numCPU          = "config.hardware.numCPU"
	memoryMB        = "config.hardware.memoryMB"
	guestNet        = "guest.net"
	report          = `config.extraConfig["` + guestReport + `"]`
)

// The watched properties of a task.
const (
	taskState  = "info.state"
	taskResult = "info.result"
)

type ref = types.ManagedObjectReference

// watch follows the VMs and tasks of one session with one PropertyCollector, and notifies their owners.
type watch struct {
	session *session
	notify  func(providers.Owner)
	// changed holds a signal while the view in vCenter may lag behind objects.
	changed chan struct{}
	stop    func()

	mu      sync.Mutex
	owned   map[providers.Owner][]ref
	objects map[ref]*watched
	// touched are the objects that have come or gone since the view was last compared.
	touched sets.Set[ref]
}

// watched has slices where maps would be natural, since there is one for each VM and a small map is three times the size.
type watched struct {
	owners []providers.Owner
	// last holds the values that the owners last read or were notified of, since vCenter reports more changes than matter here.
	last []propertyValue
	// result is the object that a task has made, if any.
	result ref
}

type propertyValue struct{ name, value string }

// set records a property's value, and reports whether it has changed.
func (o *watched) set(name, value string) bool {
	i := slices.IndexFunc(o.last, func(p propertyValue) bool { return p.name == name })
	if i < 0 {
		o.last = append(o.last, propertyValue{name, value})
		return value != ""
	}
	was := o.last[i].value
	o.last[i].value = value
	return value != was
}

func startWatch(s *session, notify func(providers.Owner)) *watch {
	w := &watch{
		session: s, notify: notify, changed: make(chan struct{}, 1),
		owned: map[providers.Owner][]ref{}, objects: map[ref]*watched{}, touched: sets.New[ref](),
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx) })
	w.stop = func() { cancel(); running.Wait() }
	return w
}

// track makes refs the objects whose changes owner is notified of. An object that
// changed just before is not missed, as vCenter first reports its present state.
func (w *watch) track(owner providers.Owner, refs ...ref) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.Equal(w.owned[owner], refs) {
		return
	}
	for _, r := range w.owned[owner] {
		o := w.objects[r]
		if o == nil || slices.Contains(refs, r) {
			continue
		}
		if o.owners = slices.DeleteFunc(o.owners, func(other providers.Owner) bool { return other == owner }); len(o.owners) == 0 {
			delete(w.objects, r)
			w.touched.Insert(r)
		}
	}
	for _, r := range refs {
		if w.objects[r] == nil {
			w.objects[r] = &watched{}
			w.touched.Insert(r)
		}
		if o := w.objects[r]; !slices.Contains(o.owners, owner) {
			o.owners = append(o.owners, owner)
		}
	}
	if w.owned[owner] = refs; len(refs) == 0 {
		delete(w.owned, owner)
	}
	w.signal()
}

// trackVM is track for a VM that was just read. Only a difference from that read notifies owner.
func (w *watch) trackVM(owner providers.Owner, v *vm) {
	w.track(owner, v.Self)
	var host, addresses string
	if v.Runtime.Host != nil {
		host = summary(*v.Runtime.Host)
	}
	if v.Guest != nil {
		addresses = summary(types.ArrayOfGuestNicInfo{GuestNicInfo: v.Guest.Net})
	}
	read := []propertyValue{
		{powerState, summary(v.Runtime.PowerState)}, {connectionState, summary(v.Runtime.ConnectionState)}, {report, v.options[guestReport]},
		{numCPU, summary(v.Config.Hardware.NumCPU)}, {memoryMB, summary(v.Config.Hardware.MemoryMB)}, {runtimeHost, host}, {guestNet, addresses},
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if o := w.objects[v.Self]; o != nil {
		o.last = read
	}
}

// succeeded reports whether a tracked task has been seen to succeed, and what it has made. That is final, so the task need not be read.
func (w *watch) succeeded(task ref) (result ref, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if o := w.objects[task]; o != nil && slices.Contains(o.last, propertyValue{taskState, string(types.TaskInfoStateSuccess)}) {
		return o.result, true
	}
	return ref{}, false
}

func (w *watch) signal() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// syncView makes inView equal to w.objects, and returns the difference.
func (w *watch) syncView(inView sets.Set[ref]) (add, remove []ref) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for r := range w.touched {
		if wanted := w.objects[r] != nil; wanted && !inView.Has(r) {
			add = append(add, r)
		} else if !wanted && inView.Has(r) {
			remove = append(remove, r)
		}
	}
	inView.Insert(add...).Delete(remove...)
	w.touched = sets.New[ref]()
	return add, remove
}

func (w *watch) apply(update types.ObjectUpdate) {
	w.mu.Lock()
	defer w.mu.Unlock()
	o := w.objects[update.Obj]
	if o == nil {
		return
	}
	changed := update.Kind == types.ObjectUpdateKindLeave
	for _, change := range update.ChangeSet {
		if change.Name == taskResult {
			o.result, _ = change.Val.(ref)
		} else if o.set(change.Name, summary(change.Val)) {
			changed = true
		}
	}
	if changed {
		for _, owner := range o.owners {
			if update.Obj.Type == "Task" {
				// The next clone need not wait for this owner's next reconcile.
				w.session.clones.ended(owner, update.Obj.Value)
			}
			w.notify(owner)
		}
	}
}

// summary reduces a property to what is worth a notification.
func summary(value types.AnyType) string {
	switch v := value.(type) {
	case nil:
		return ""
	case types.OptionValue:
		return summary(v.Value)
	case types.TaskInfoState:
		if unfinished(v) {
			return ""
		}
	case types.ArrayOfGuestNicInfo:
		if addresses := guestAddresses(v.GuestNicInfo); len(addresses) > 0 {
			return fmt.Sprint(addresses)
		}
		return ""
	}
	return fmt.Sprint(value)
}
