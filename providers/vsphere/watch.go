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
	numCPU          = "config.hardware.numCPU"
	memoryMB        = "config.hardware.memoryMB"
	guestNet        = "guest.net"
	report          = `config.extraConfig["` + guestReport + `"]`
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

type watched struct {
	owners sets.Set[providers.Owner]
	// last holds the values that the owners last read or were notified of, since vCenter reports more changes than matter here.
	last map[string]string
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
		if o := w.objects[r]; o != nil && !slices.Contains(refs, r) && o.owners.Delete(owner).Len() == 0 {
			delete(w.objects, r)
			w.touched.Insert(r)
		}
	}
	for _, r := range refs {
		if w.objects[r] == nil {
			w.objects[r] = &watched{owners: sets.New[providers.Owner](), last: map[string]string{}}
			w.touched.Insert(r)
		}
		w.objects[r].owners.Insert(owner)
	}
	if w.owned[owner] = refs; len(refs) == 0 {
		delete(w.owned, owner)
	}
	w.signal()
}

// trackVM is track for a VM that was just read. Only a difference from that read notifies owner.
func (w *watch) trackVM(owner providers.Owner, v *vm, tasks ...ref) {
	w.track(owner, append([]ref{v.Self}, tasks...)...)
	read := map[string]string{powerState: summary(v.Runtime.PowerState), connectionState: summary(v.Runtime.ConnectionState), report: v.options[guestReport]}
	read[numCPU], read[memoryMB] = summary(v.Config.Hardware.NumCPU), summary(v.Config.Hardware.MemoryMB)
	if v.Guest != nil {
		read[guestNet] = summary(types.ArrayOfGuestNicInfo{GuestNicInfo: v.Guest.Net})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if o := w.objects[v.Self]; o != nil {
		o.last = read
	}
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
		if value := summary(change.Val); value != o.last[change.Name] {
			o.last[change.Name], changed = value, true
		}
	}
	if changed {
		for owner := range o.owners {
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
