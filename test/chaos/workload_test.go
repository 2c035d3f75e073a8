//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/internal/cluster/nodes"
)

const (
	podsPerApp = 3
	// detachTime is on the fast clock.
	detachTime = 20 * time.Second
)

// workload is some apps, each with a budget that lets one pod go at a time. Every pod has a volume.
// It stands in for the scheduler, and for the StatefulSet, disruption and attach-detach controllers. The API server judges evictions.
type workload struct {
	// cached is for polling.
	cached  client.Reader
	k8s     client.Client
	clock   fastClock
	journal *journal

	mu sync.Mutex
	// placed has the pods that the operator must respect, until their volumes begin to detach.
	placed map[string]placement
}

type placement struct {
	app, node string
	ended     bool
}

func (w *workload) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// runApp lasts as long as ctx.
func (w *workload) runApp(ctx context.Context, app string) {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: app},
		Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
	}
	persist(ctx, func() error { return client.IgnoreAlreadyExists(w.k8s.Create(ctx, budget)) })
	var replicas sync.WaitGroup
	defer replicas.Wait()
	for i := range podsPerApp {
		replicas.Go(func() {
			for n := 0; sleep(ctx, glance); n++ {
				if node := w.schedule(ctx); node != nil {
					w.runPod(ctx, app, fmt.Sprint(app, "-", i, "-", n), node)
				}
			}
		})
	}
	for sleep(ctx, glance) {
		w.updateBudget(ctx, client.ObjectKeyFromObject(budget))
	}
}

func persist(ctx context.Context, try func() error) {
	for try() != nil && sleep(ctx, glance) {
		continue
	}
}

func schedulable(node *corev1.Node) bool {
	return !node.Spec.Unschedulable && len(node.Spec.Taints) == 0 && node.Labels[plantedLabel] == "" && nodes.IsReady(node)
}

func (w *workload) schedule(ctx context.Context) *corev1.Node {
	var list corev1.NodeList
	_ = w.cached.List(ctx, &list) // After an error there is no candidate.
	if free := slices.DeleteFunc(list.Items, func(n corev1.Node) bool { return !schedulable(&n) }); len(free) > 0 {
		return &free[rand.IntN(len(free))]
	}
	return nil
}

// runPod returns once the pod is gone, and its volume is detached.
func (w *workload) runPod(ctx context.Context, app, name string, node *corev1.Node) {
	attachment := &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: "csi.chaos.test", NodeName: node.Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &name}},
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	key := client.ObjectKeyFromObject(pod)
	for _, obj := range []client.Object{attachment, pod} {
		persist(ctx, func() error { return client.IgnoreAlreadyExists(w.k8s.Create(ctx, obj)) })
	}
	// A pod that has landed on a Node after its cordon is the scheduler's mistake.
	var now corev1.Node
	if w.k8s.Get(ctx, client.ObjectKeyFromObject(node), &now) == nil && now.UID == node.UID && schedulable(&now) {
		w.locked(func() { w.placed[name] = placement{app: app, node: node.Name} })
	}
	for w.stays(ctx, key) && sleep(ctx, glance) {
		continue
	}
	w.locked(func() {
		if p, has := w.placed[name]; has {
			p.ended = true
			w.placed[name] = p
		}
	})
	persist(ctx, func() error { return client.IgnoreNotFound(w.k8s.Delete(ctx, pod, client.GracePeriodSeconds(0))) })
	sleep(ctx, w.clock.real(detachTime))
	w.locked(func() { delete(w.placed, name) })
	persist(ctx, func() error { return client.IgnoreNotFound(w.k8s.Delete(ctx, attachment)) })
}

// stays is false once a pod is gone, or its Node is down.
func (w *workload) stays(ctx context.Context, key client.ObjectKey) bool {
	var (
		p      placement
		placed bool
		node   corev1.Node
	)
	if w.locked(func() { p, placed = w.placed[key.Name] }); !placed {
		return false
	}
	if w.cached.Get(ctx, client.ObjectKey{Name: p.node}, &node) == nil && !nodes.IsReady(&node) {
		w.lose(p.node)
	}
	return !apierrors.IsNotFound(w.cached.Get(ctx, key, &corev1.Pod{})) || !apierrors.IsNotFound(w.k8s.Get(ctx, key, &corev1.Pod{}))
}

// lose gives up the pods of a Node that has failed.
func (w *workload) lose(node string) {
	w.locked(func() { maps.DeleteFunc(w.placed, func(_ string, p placement) bool { return p.node == node }) })
}

// updateBudget counts a replica that finds no Node as healthy, as if it ran elsewhere. Otherwise the last Node could never be drained.
func (w *workload) updateBudget(ctx context.Context, key client.ObjectKey) {
	var budget policyv1.PodDisruptionBudget
	if w.cached.Get(ctx, key, &budget) != nil {
		return
	}
	status := policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, DesiredHealthy: podsPerApp - 1, CurrentHealthy: podsPerApp, ExpectedPods: podsPerApp}
	w.locked(func() {
		for name, p := range w.placed {
			at, evicted := budget.Status.DisruptedPods[name]
			if evicted = evicted && time.Since(at.Time) < 2*decisionTime; evicted {
				status.DisruptedPods = map[string]metav1.Time{name: at}
			}
			if p.app == key.Name && (evicted || p.ended) {
				status.CurrentHealthy--
			}
		}
	})
	if status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy); status.DisruptionsAllowed != budget.Status.DisruptionsAllowed || budget.Status.ObservedGeneration == 0 {
		budget.Status = status
		_ = w.k8s.Status().Update(ctx, &budget) // The next round tries again.
	}
}

// halted checks a Node whose running machine has just been stopped, reset or destroyed.
func (w *workload) halted(node string) (found []violation) {
	w.locked(func() {
		for name, p := range w.placed {
			if p.node == node && p.ended {
				found = append(found, violation{volumesDetach, fmt.Sprintf("%s was halted with the volume of %s attached", node, name)})
			} else if p.node == node {
				found = append(found, violation{budgetsHold, fmt.Sprintf("%s was halted while it ran %s", node, name)})
			}
		}
	})
	return found
}

// deleted checks the last version of a pod. Only the eviction API asks the budget, and it leaves a condition.
func (w *workload) deleted(pod *corev1.Pod) (found []violation) {
	evicted := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget })
	w.locked(func() {
		if _, placed := w.placed[pod.Name]; placed && evicted {
			w.journal.work.add("evictions", 1)
		} else if placed {
			found = []violation{{budgetsHold, fmt.Sprintf("%s on %s was deleted, and not evicted", pod.Name, pod.Spec.NodeName)}}
		}
	})
	return found
}

func TestRulesOnPods(t *testing.T) {
	w := &workload{journal: &journal{}, placed: map[string]placement{"running": {node: "a"}, "ended": {node: "b", ended: true}}}
	expect(t, w.halted("a"), budgetsHold, "while it ran running")
	expect(t, w.halted("b"), volumesDetach, "the volume of ended")
	expect(t, w.halted("c"), budgetsHold, "")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "running"}}
	expect(t, w.deleted(pod), budgetsHold, "not evicted")
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget}}
	expect(t, w.deleted(pod), budgetsHold, "")
	w.lose("a")
	expect(t, w.halted("a"), budgetsHold, "")
}
