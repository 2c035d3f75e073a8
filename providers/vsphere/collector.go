package vsphere

import (
	"context"
	"errors"
	"math"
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
)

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
