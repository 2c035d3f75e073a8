// Package bench measures the real manager, as a process of its own, against the floor: the time that bare cloud calls take.
package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/iaas"
)

// environment is a cluster and a cloud with one group, and no operator yet.
type environment struct {
	Gomega
	b       *testing.B
	dir     string
	cluster *sandbox.Cluster
	cloud   sandbox.Cloud
	group   *v1alpha1.NodeGroup
	made    int
	// networks returns those of the ith node of a burst. It is nil for the group's.
	networks func(i int) []v1alpha1.Network
	// closers run in reverse, so that one environment is gone before the next is timed.
	closers []func()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// cloudSettings describe the simulated cloud.
type cloudSettings struct {
	provider    string
	build, boot time.Duration
	// unindexed leaves govmomi's simulator as it is.
	unindexed bool
}

func newEnvironment(b *testing.B, settings cloudSettings) *environment {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	w, ctx := &environment{Gomega: NewWithT(b), b: b, dir: b.TempDir()}, b.Context()
	b.Cleanup(w.close)
	policy := filepath.Join(w.dir, "audit.yaml")
	w.Expect(os.WriteFile(policy, []byte(auditPolicy), 0o600)).To(Succeed())
	w.cluster = must(sandbox.StartCluster(ctx, (*sandbox.Cluster).InstallKustomize,
		"audit-policy-file="+policy, "audit-log-path="+filepath.Join(w.dir, "audit.log"), "audit-log-maxsize=0"))
	w.closers = append(w.closers, func() { _ = w.cluster.Stop() })
	fleet := must(guest.Start(w.cluster.Config, clock.RealClock{}))
	fleet.SetQuirks(guest.Quirks{BootTime: settings.boot, NoLease: true, Register: lifelike})
	w.cloud = must(sandbox.StartCloud(ctx, settings.provider, fleet))
	w.closers = append(w.closers, w.cloud.Close, fleet.Stop)
	w.cloud.SetBuildTime(settings.build)
	w.group = must(sandbox.ExampleGroup(settings.provider, w.cloud))
	if vc, ok := w.cloud.(sandbox.VCenter); !ok {
		w.group.Spec.Networks[0].Network = iaas.FleetNetwork
	} else if !settings.unindexed {
		vc.ServeAFleet()
	}
	for _, secret := range sandbox.Secrets(w.cloud) {
		w.Expect(w.cluster.Client.Create(ctx, secret)).To(Succeed())
	}
	w.Expect(w.cluster.Client.Create(ctx, w.group)).To(Succeed())
	return w
}

func (w *environment) close() {
	for _, closer := range slices.Backward(w.closers) {
		closer()
	}
	w.closers = nil
}

func (w *environment) names(n int) (names []string) {
	for range n {
		w.made++
		names = append(names, fmt.Sprint("node-", w.made))
	}
	return names
}

// each calls do for all items, at most limit at a time.
func each[T any](items []T, limit int, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

// apply returns the time from the first of n creates until all those ManagedNodes are Ready.
func (w *environment) apply(n int) time.Duration {
	names := w.names(n)
	return w.timeUntilReady(&v1alpha1.ManagedNodeList{}, names, func(ctx context.Context) error {
		return each(names, 4, func(name string) error {
			mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ManagedNodeSpec{NodeGroup: w.group.Name}}
			if w.networks != nil {
				mn.Spec.Networks = w.networks(slices.Index(names, name))
			}
			return w.cluster.Client.Create(ctx, mn)
		})
	})
}

// timeUntilReady returns the time from calling start until a watch of the list's kind has shown each of the named objects Ready.
func (w *environment) timeUntilReady(list client.ObjectList, names []string, start func(context.Context) error) time.Duration {
	ctx, cancel := context.WithTimeout(w.b.Context(), time.Minute+time.Duration(len(names))*time.Second/2)
	defer cancel()
	w.Expect(w.cluster.Client.List(ctx, list, client.Limit(1))).To(Succeed())
	watcher := must(watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return w.cluster.Client.Watch(ctx, list, &client.ListOptions{Raw: &options})
		},
	}))
	began, started := time.Now(), make(chan error, 1)
	go func() { started <- start(ctx) }()
	for waiting := sets.New(names...); waiting.Len() > 0; {
		switch seen := (<-watcher.ResultChan()).Object.(type) {
		case *v1alpha1.ManagedNode:
			if seen.Status.Phase == v1alpha1.PhaseReady {
				waiting.Delete(seen.Name)
			}
		case *corev1.Node:
			if nodes.IsReady(seen) {
				waiting.Delete(seen.Name)
			}
		default:
			name, _ := waiting.PopAny()
			state, _ := w.cluster.Kubectl(w.b.Context(), "", "get", "managednode", name, "--output=yaml")
			w.b.Fatalf("%d nodes did not get Ready (%v, %v), such as:\n%s", waiting.Len()+1, seen, <-started, state)
		}
	}
	took := time.Since(began)
	w.Expect(<-started).To(Succeed())
	return took
}
