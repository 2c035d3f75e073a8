package vsphere

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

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

type watched struct {
	owners sets.Set[providers.Owner]
	// last holds the values that the owners last read or were notified of, since vCenter reports more changes than matter here.
	last map[string]string
	// result is the object that a task has made, if any.
	result ref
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
func (w *watch) trackVM(owner providers.Owner, v *vm) {
	w.track(owner, v.Self)
	read := map[string]string{powerState: summary(v.Runtime.PowerState), connectionState: summary(v.Runtime.ConnectionState), report: v.options[guestReport]}
	read[numCPU], read[memoryMB] = summary(v.Config.Hardware.NumCPU), summary(v.Config.Hardware.MemoryMB)
	if v.Runtime.Host != nil {
		read[runtimeHost] = summary(*v.Runtime.Host)
	}
	if v.Guest != nil {
		read[guestNet] = summary(types.ArrayOfGuestNicInfo{GuestNicInfo: v.Guest.Net})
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
	if o := w.objects[task]; o != nil && o.last[taskState] == string(types.TaskInfoStateSuccess) {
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
		} else if value := summary(change.Val); value != o.last[change.Name] {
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

const (
	// longPoll is how long vCenter may hold a request for updates. The requests also keep the session alive.
	longPoll = 30 * time.Second
	// maxWatchDelay is the longest wait before a broken watch is set up again.
	maxWatchDelay = 10 * time.Second
	// watchRate and watchBurst limit the changes to the view, and the requests for updates. In a burst, each then serves many nodes.
	watchRate, watchBurst = 10, 10
)

// run keeps a collector open until ctx ends. It does not log in before there is something to watch.
func (w *watch) run(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-w.changed:
	}
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: math.MaxInt, Cap: maxWatchDelay}
	// Errors are not reported from here, because the owners get them on their next read.
	_ = backoff.DelayWithReset(clock.RealClock{}, 2*maxWatchDelay).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		_ = w.follow(ctx)
		return false, nil
	})
}

// follow sets up a view and a collector, and follows them until they break.
func (w *watch) follow(ctx context.Context) error {
	var (
		c         *conn
		list      *view.ListView
		collector *property.Collector
	)
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutTimeout)
		defer cancel()
		if collector != nil {
			_ = collector.Destroy(ctx)
		}
		if list != nil {
			_ = list.Destroy(ctx)
		}
	}()
	err := w.session.do(ctx, "watch vCenter", func(live *conn) (err error) {
		c = live
		if list, err = view.NewManager(c.Client).CreateListView(ctx, nil); err != nil {
			return err
		}
		if collector, err = c.properties().Create(ctx); err != nil {
			return err
		}
		_, err = collector.CreateFilter(ctx, types.CreateFilter{Spec: types.PropertyFilterSpec{
			ObjectSet: []types.ObjectSpec{{
				Obj: list.Reference(), Skip: new(true), SelectSet: []types.BaseSelectionSpec{&types.TraversalSpec{Type: "ListView", Path: "view"}},
			}},
			PropSet: []types.PropertySpec{
				{Type: "Task", PathSet: []string{taskState, taskResult}},
				{Type: "VirtualMachine", PathSet: []string{powerState, connectionState, guestNet, report, numCPU, memoryMB, runtimeHost}},
			},
		}})
		return err
	})
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.fillView(groupCtx, c, list) })
	group.Go(func() error { return w.receive(groupCtx, c, collector.Reference()) })
	return group.Wait()
}

// fillView keeps the view in vCenter equal to w.objects.
func (w *watch) fillView(ctx context.Context, c *conn, list *view.ListView) error {
	inView := sets.New[ref]()
	w.mu.Lock()
	w.touched = sets.KeySet(w.objects)
	w.mu.Unlock()
	w.signal()
	pace := rate.NewLimiter(watchRate, watchBurst)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.expired:
			return errors.New("the session expired")
		case <-w.changed:
		}
		request := types.ModifyListView{This: list.Reference()}
		request.Add, request.Remove = w.syncView(inView)
		if len(request.Add)+len(request.Remove) == 0 {
			continue
		}
		response, err := methods.ModifyListView(ctx, c, &request)
		if err != nil {
			return err
		}
		for _, vanished := range response.Returnval {
			w.apply(types.ObjectUpdate{Kind: types.ObjectUpdateKindLeave, Obj: vanished})
		}
		if err := pace.Wait(ctx); err != nil {
			return err
		}
	}
}

func (w *watch) receive(ctx context.Context, c *conn, collector ref) error {
	request := types.WaitForUpdatesEx{This: collector, Options: &types.WaitOptions{MaxWaitSeconds: new(int32(longPoll.Seconds()))}}
	pace := rate.NewLimiter(watchRate, watchBurst)
	for {
		if err := pace.Wait(ctx); err != nil {
			return err
		}
		// The bare transport, since this one call is meant to be slow.
		callCtx, cancel := context.WithTimeout(ctx, longPoll+callTimeout)
		response, err := methods.WaitForUpdatesEx(callCtx, c.Client.Client, &request)
		cancel()
		if err != nil {
			return err
		}
		if response.Returnval == nil {
			continue
		}
		request.Version = response.Returnval.Version
		for _, set := range response.Returnval.FilterSet {
			for _, update := range set.ObjectSet {
				w.apply(update)
			}
		}
	}
}
