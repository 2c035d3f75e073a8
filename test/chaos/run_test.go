//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
)

const (
	// settleWithin is on the fast clock, as is timePerFault. It leaves room for a few of Bizfly's twenty minutes, one after another.
	settleWithin = 75 * time.Minute
	// timePerFault bounds the time in which faults are injected.
	timePerFault = 3 * time.Minute
)

type settings struct {
	seed    uint64
	faults  int
	clouds  []string
	manager string
	// awaited are rules that the run is meant to see broken.
	awaited []rule
	stages  []stage
}

type stage func(*run, context.Context)

// allStages are faults, convergence, an upgrade of every node, and the deletion of everything.
var allStages = []stage{(*run).injectFaults, (*run).awaitConvergence, (*run).upgradeAll, (*run).empty, (*run).deleteRetainedDisks}

// run is one seed's environment.
type run struct {
	settings
	journal   *journal
	clock     fastClock
	cluster   *cluster
	replicas  *replicas
	monitor   *monitor
	injectors []*injector
	user      *user
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// play runs one seed.
func play(t *testing.T, s settings) *journal {
	ctx, stop := context.WithCancel(t.Context())
	j := &journal{began: time.Now(), dir: must(os.MkdirTemp("", fmt.Sprintf("chaos-seed-%d-", s.seed)))(t), stop: stop, awaited: s.awaited}
	t.Cleanup(func() {
		if t.Failed() || *keep {
			check(t, j.save())
			t.Log("The whole history and the managers' logs are in", j.dir)
		} else {
			check(t, os.RemoveAll(j.dir))
		}
	})
	var background, lastLook sync.WaitGroup
	defer background.Wait()
	defer stop()

	r := &run{settings: s, journal: j, cluster: startCluster(t), clock: newClock()}
	objects, done := r.setUp(ctx, t), make(chan struct{})
	for _, list := range []client.ObjectList{&v1alpha1.ManagedNodeList{}, &v1alpha1.NodeGroupList{}, &corev1.EventList{}, &corev1.PodList{}} {
		background.Go(func() { r.monitor.follow(ctx, list) })
	}
	for _, name := range r.clouds {
		background.Go(func() { r.monitor.workload.runApp(ctx, "app-"+name) })
	}
	background.Go(func() { r.monitor.patrol(ctx) })
	lastLook.Go(func() { r.monitor.patrolObjects(ctx, objects, done) })
	background.Go(func() { r.replicas.keep(ctx, "manager-a") })
	background.Go(func() { r.replicas.keep(ctx, "manager-b") })

	for _, stage := range s.stages {
		if ctx.Err() == nil {
			stage(r, ctx)
		}
	}
	close(done)
	lastLook.Wait()
	r.monitor.look()
	return j
}

// setUp returns the objects that it has planted in the cluster.
func (r *run) setUp(ctx context.Context, t *testing.T) []foreign {
	k8s := r.cluster.k8s
	fleet := must(guest.Start(r.cluster.patient, clock.RealClock{}))(t)
	t.Cleanup(fleet.Stop)
	// On the fast clock, the kubelets' leases would be most of the API server's work.
	fleet.SetQuirks(guest.Quirks{BootTime: r.clock.real(bootTime), NoLease: true})
	pods := &workload{cached: r.cluster.startCache(ctx, t), k8s: k8s, clock: r.clock, journal: r.journal, placed: map[string]placement{}}
	fleet.OnHalt(func(node string) {
		if ctx.Err() == nil {
			r.journal.violate(pods.halted(node)...)
		}
	})
	r.monitor = &monitor{k8s: k8s, journal: r.journal, workload: pods, written: written{}}
	r.user = &user{k8s: k8s, rng: rand.New(rand.NewPCG(r.seed, 1)), clock: r.clock, journal: r.journal, monitor: r.monitor, fleet: fleet}
	r.replicas = &replicas{
		cluster: r.cluster, journal: r.journal, binary: r.manager, running: map[string]*sandbox.Manager{},
		args: append(r.clock.args(), "--leader-elect", "--cluster-id="+clusterID, "--metrics-bind-address=0", "--zap-log-level=debug", "--cloud-poll-interval=10s"),
	}
	var lookalikes []string
	for _, name := range r.clouds {
		if starters[name] == nil {
			t.Fatalf("there is no provider %q; choose from %v", name, sandbox.Clouds)
		}
		in := &injector{clock: r.clock, journal: r.journal, wrote: r.monitor.look, killLeader: func() string { return r.replicas.injectFault(ctx, leaderKilled) }}
		in.cloud = starters[name](t, site{fleet: fleet, clock: r.clock, injector: in, contrary: r.seed%2 == 0})
		r.injectors, r.monitor.clouds, lookalikes = append(r.injectors, in), append(r.monitor.clouds, in.cloud), append(lookalikes, name+"-1")
		r.monitor.guard(in.cloud.plant(t, name+"-1")...)
		for _, secret := range sandbox.Secrets(in.cloud.fake()) {
			check(t, k8s.Create(ctx, secret))
		}
		group := configureGroup(in.cloud)
		if name == sandbox.VSphere {
			r.monitor.plane = startPlane(ctx, t, k8s, fleet, group)
		}
		check(t, k8s.Create(ctx, group))
	}
	return plantObjects(ctx, t, k8s, lookalikes)
}

// injectFaults has the user at work until every planned fault has hit.
func (r *run) injectFaults(ctx context.Context) {
	processes, calls := plan(rand.New(rand.NewPCG(r.seed, 2)), r.faults, r.monitor.clouds)
	for i, in := range r.injectors {
		in.arm(calls[i])
	}
	limit := time.Minute + r.clock.real(time.Duration(r.faults)*timePerFault)
	defer time.AfterFunc(limit, func() {
		r.journal.violate(violation{converges, fmt.Sprintf("work has stopped: in %s only these faults found something to hit: %s", limit, &r.journal.faults)})
		r.journal.stop()
	}).Stop()
	var striking sync.WaitGroup
	defer striking.Wait()
	striking.Go(func() { r.injectFault(ctx, processes) })

	r.user.begin(r.monitor.clouds)
	for hits := 0; hits < r.faults && ctx.Err() == nil; _, hits = r.journal.faults.read() {
		r.user.act(ctx)
	}
}

func (r *run) injectFault(ctx context.Context, faults []processFault) {
	for _, f := range faults {
		for r.replicas.leader(ctx) == "" && sleep(ctx, glance) {
			continue
		}
		for victim, pause := "", f.after; victim == "" && sleep(ctx, pause); pause = glance {
			if f.kind != apiRestarted {
				victim = r.replicas.injectFault(ctx, f.kind)
			} else if victim = r.restartAPI(ctx); ctx.Err() != nil {
				return
			}
			if victim != "" {
				r.journal.hit(f.kind, victim)
			}
		}
	}
}

func (r *run) restartAPI(ctx context.Context) string {
	r.journal.note("kube-apiserver is killed")
	if err := r.cluster.restart(ctx); err != nil && ctx.Err() == nil {
		r.journal.violate(violation{harness, err.Error()})
	}
	return "kube-apiserver is back"
}

// awaitConvergence waits until everything is as the user last asked.
func (r *run) awaitConvergence(ctx context.Context) {
	r.journal.note("STAGE no more faults")
	for _, in := range r.injectors {
		in.arm(callPlan{})
	}
	for _, s := range r.user.slots {
		if s.settle(); s.dirty {
			r.user.checkRename(s)
		}
	}
	r.await(ctx, r.unsettled)
	r.checkMembers(ctx)
	for _, s := range r.user.slots {
		r.user.checkRename(s)
	}
}

func (r *run) unsettled(s state) []violation {
	return append(unconverged(r.user.wanted(), s), unreported(s)...)
}

// empty deletes everything, and looks for what is left the moment that the last ManagedNode has gone.
func (r *run) empty(ctx context.Context) {
	r.journal.note("STAGE deleting everything")
	for _, s := range r.user.all() {
		s.change(r.user.rng, remove)
	}
	r.await(ctx, func(s state) []violation {
		if len(s.objects) == 0 {
			r.journal.violate(leaks(s)...)
		}
		return append(unconverged(nil, state{objects: s.objects, sets: s.sets}), unreported(s)...)
	})
	r.checkMembers(ctx)
}

func (r *run) checkMembers(ctx context.Context) {
	if ctx.Err() == nil {
		r.journal.violate(r.monitor.strayMembers(ctx, r.user.wanted())...)
	}
}

// deleteRetainedDisks asks for one at a time in each group, as the kubectl plugin does.
func (r *run) deleteRetainedDisks(ctx context.Context) {
	r.journal.note("STAGE deleting the retained disks")
	r.monitor.look()
	r.monitor.releaseDisks()
	r.await(ctx, func(s state) (found []violation) {
		for _, g := range s.groups {
			if len(g.Status.RetainedDisks) > 0 && g.Annotations[v1alpha1.DeleteDiskAnnotation] == "" {
				g.Annotations = map[string]string{v1alpha1.DeleteDiskAnnotation: g.Status.RetainedDisks[0].ID}
				_ = r.cluster.k8s.Update(ctx, &g) // After a conflict, the next round asks again.
			}
		}
		return leaks(state{leftovers: s.leftovers})
	})
	r.journal.note("STAGE done")
}

// await reports what judge still finds when the time is up.
func (r *run) await(ctx context.Context, judge func(state) []violation) {
	for deadline := r.clock.now().Add(settleWithin); sleep(ctx, 5*glance); {
		r.user.apply(ctx)
		s, err := r.monitor.state(ctx)
		found := []violation{{harness, fmt.Sprint(err)}}
		if err == nil {
			found = judge(s)
		}
		if len(found) == 0 || r.clock.now().After(deadline) {
			r.journal.violate(found...)
			return
		}
	}
}
