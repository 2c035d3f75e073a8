package guest

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
)

// LingerAnnotation keeps a deleted pod shutting down for as long as the pod has it.
const LingerAnnotation = "sandbox.test/linger"

// runPods starts and ends the pods of every live kubelet. Errors are dropped:
// each means that the pod has changed, which brings it here again.
func (f *Fleet) runPods(ctx context.Context) error {
	tend := func(obj any) {
		pod, ok := obj.(*corev1.Pod)
		if !ok || f.runs(pod.Spec.NodeName) == nil {
			return
		}
		pods := f.admin.CoreV1().Pods(pod.Namespace)
		switch {
		case pod.DeletionTimestamp != nil && !metav1.HasAnnotation(pod.ObjectMeta, LingerAnnotation):
			_ = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
		case pod.Status.Phase == corev1.PodPending && !isAgent(pod.Spec):
			running := pod.DeepCopy()
			running.Status.Phase = corev1.PodRunning
			running.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			_, _ = pods.UpdateStatus(ctx, running, metav1.UpdateOptions{})
		}
	}
	informer := informers.NewSharedInformerFactory(f.admin, 0).Core().V1().Pods().Informer()
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: tend, UpdateFunc: func(_, obj any) { tend(obj) }}); err != nil {
		return err
	}
	f.running.Go(func() { informer.RunWithContext(ctx) })
	return nil
}
