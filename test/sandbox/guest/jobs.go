package guest

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/managednode/operator/cloudinit"
)

// OnTask has do called before a guest carries out a task. It may block. If it fails, the guest rolls the task back.
func (f *Fleet) OnTask(do func(node string, task cloudinit.Task) error) {
	if do == nil {
		do = func(string, cloudinit.Task) error { return nil }
	}
	f.locked(func() { f.onTask = do })
}

func isAgent(pod corev1.PodSpec) bool {
	return slices.Contains(pod.Containers[0].Command, "/agent") && pod.HostPID && pod.Containers[0].SecurityContext != nil
}

// runJobs stands in for the Job controller, the garbage collector and the agent.
func (f *Fleet) runJobs(ctx context.Context) error {
	informer := informers.NewSharedInformerFactory(f.admin, 0).Batch().V1().Jobs().Informer()
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(obj any) {
		if job, ok := obj.(*batchv1.Job); ok && isAgent(job.Spec.Template.Spec) {
			f.running.Go(func() { f.runJob(ctx, job, informer.GetStore()) })
		}
	}})
	f.running.Go(func() { informer.RunWithContext(ctx) })
	return err
}

// runJob tries again after every error, as the controllers and the kubelet do.
func (f *Fleet) runJob(ctx context.Context, job *batchv1.Job, jobs cache.Store) {
	pods, done := f.admin.CoreV1().Pods(job.Namespace), false
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: job.Name + "-" + string(job.UID[:5]), Labels: job.Spec.Template.Labels}, Spec: job.Spec.Template.Spec}
	_ = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		stored, _, _ := jobs.Get(job)
		if current, ok := stored.(*batchv1.Job); !ok || current.UID != job.UID {
			err := pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
			return err == nil || apierrors.IsNotFound(err), nil
		}
		if g := f.runs(pod.Spec.NodeName); g != nil && !done {
			_, err := pods.Create(ctx, pod, metav1.CreateOptions{})
			done = (err == nil || apierrors.IsAlreadyExists(err)) && f.runAgent(ctx, g, job.Namespace, pod) == nil
		}
		return false, nil
	})
}

func (f *Fleet) runAgent(ctx context.Context, g *guest, namespace string, pod *corev1.Pod) error {
	secret, err := f.admin.CoreV1().Secrets(namespace).Get(ctx, pod.Spec.Volumes[0].Secret.SecretName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	var task cloudinit.Task
	if err := json.Unmarshal(secret.Data["task.json"], &task); err != nil {
		return err
	}
	report := func(phase corev1.PodPhase, state corev1.ContainerState) error {
		has, err := f.admin.CoreV1().Pods(namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		first := []corev1.ContainerStatus{{Name: task.Steps[0].Name, State: state}}
		if has.Status.Phase, has.Status.ContainerStatuses = phase, first; len(pod.Spec.InitContainers) > 0 {
			has.Status.InitContainerStatuses, has.Status.ContainerStatuses = first, nil
		}
		_, err = f.admin.CoreV1().Pods(namespace).UpdateStatus(ctx, has, metav1.UpdateOptions{})
		return err
	}
	if err := report(corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}); err != nil {
		return err
	}
	end, err := f.carryOut(ctx, g, task)
	switch {
	case err != nil:
		return err
	case end.failure != nil:
		return report(corev1.PodRunning, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3, Message: end.failure.Error() + ". The change was rolled back"}})
	}
	return report(corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
}
