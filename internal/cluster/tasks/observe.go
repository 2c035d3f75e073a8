package tasks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/agent"
	"github.com/managednode/operator/internal/lifecycle"
)

// Observe reads how a task stands.
func (r Runner) Observe(ctx context.Context, name string) (lifecycle.TaskReport, error) {
	lost := lifecycle.TaskReport{Outcome: v1alpha1.TaskUnknown, Message: "its Job and its Secret are gone, or the agent has been turned off"}
	if r.Namespace == "" {
		return lost, nil
	}
	key, job := client.ObjectKey{Namespace: r.Namespace, Name: name}, &batchv1.Job{}
	err := r.Client.Get(ctx, key, job)
	if unavailable(err) {
		if err = r.Client.Get(ctx, key, &corev1.Secret{}); unavailable(err) {
			return lost, nil
		}
		return lifecycle.TaskReport{NoJob: true}, err
	}
	var pods corev1.PodList
	if err == nil {
		err = r.Client.List(ctx, &pods, client.InNamespace(r.Namespace), client.MatchingLabels{TaskLabel: name})
	}
	if err != nil {
		return lifecycle.TaskReport{}, fmt.Errorf("reading Job %s: %w", key, err)
	}
	found := report(job, pods.Items)
	if created, err := time.Parse(time.RFC3339, job.Annotations[createdAnnotation]); err == nil {
		found.CreatedAt = new(metav1.NewTime(created))
	}
	return found, nil
}

func report(job *batchv1.Job, pods []corev1.Pod) (r lifecycle.TaskReport) {
	r = lifecycle.TaskReport{NeverRan: job.Status.Failed+job.Status.Succeeded <= int32(len(pods)), Message: fmt.Sprintf("Job %s/%s has no pod; see its Events", job.Namespace, job.Name)}
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for i := range pods {
		latest := reportOf(&pods[i])
		if latest.Outcome != "" {
			return latest
		}
		if latest.NeverRan = latest.NeverRan && r.NeverRan; latest.Message == "" && i > 0 && latest.Step == "" {
			latest.Message = r.Message
		}
		r = latest
	}
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return lifecycle.TaskReport{Outcome: v1alpha1.TaskSucceeded}
		case c.Type == batchv1.JobFailed:
			return lifecycle.TaskReport{Outcome: v1alpha1.TaskUnknown, Message: c.Message + ": " + r.Message}
		}
	}
	return r
}

func reportOf(pod *corev1.Pod) (r lifecycle.TaskReport) {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		return lifecycle.TaskReport{Outcome: v1alpha1.TaskSucceeded}
	case pod.Status.Phase == corev1.PodFailed && len(statuses) == 0:
		return lifecycle.TaskReport{NeverRan: true, Message: pod.Status.Message} // The kubelet has not admitted it.
	}
	for i, s := range statuses {
		switch ended, waiting := cmp.Or(s.State.Terminated, s.LastTerminationState.Terminated), s.State.Waiting; {
		case s.State.Terminated != nil && ended.ExitCode == 0:
			r.Step = s.Name
		case ended != nil && ended.ExitCode == agent.ExitRolledBack:
			return lifecycle.TaskReport{Outcome: v1alpha1.TaskRolledBack, Message: ended.Message}
		case ended != nil && ended.ExitCode == agent.ExitUnknown:
			return lifecycle.TaskReport{Outcome: v1alpha1.TaskUnknown, Message: ended.Message}
		case ended != nil:
			return lifecycle.TaskReport{Step: s.Name, Message: ended.Message}
		case waiting != nil:
			r.Message, r.NeverRan = waiting.Message, i == 0 && strings.Contains(waiting.Reason, "Image")
			return r
		default:
			return lifecycle.TaskReport{Step: s.Name}
		}
	}
	return r
}
