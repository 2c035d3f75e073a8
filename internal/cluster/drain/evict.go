package drain

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Result is the outcome of one round of evictions.
type Result struct {
	// Leaving names the pods that are shutting down.
	Leaving []string
	// Blocked names each pod whose eviction was refused, and why.
	Blocked []string
}

// Evict asks once for the eviction of each pod that is not leaving already.
func (d Drainer) Evict(ctx context.Context, pods []*corev1.Pod) Result {
	var result Result
	for _, pod := range pods {
		var err error
		if pod.DeletionTimestamp == nil {
			err = d.evict(ctx, pod)
		}
		// A conflict means that the name now belongs to another pod.
		if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			result.Leaving = append(result.Leaving, name(pod))
			continue
		}
		why := err.Error()
		if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
			why = cause.Message
		}
		result.Blocked = append(result.Blocked, fmt.Sprintf("%s (%s)", name(pod), why))
	}
	return result
}

func (d Drainer) evict(ctx context.Context, pod *corev1.Pod) error {
	// Without MaxRetries, client-go would sleep through every Retry-After that a budget answers.
	return d.REST.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).
		Body(&policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
		}).Do(ctx).Error()
}

// Delete deletes pods with their own grace periods, whatever their budgets say.
func (d Drainer) Delete(ctx context.Context, pods ...*corev1.Pod) error {
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil {
			if err := d.delete(ctx, pod); err != nil {
				return err
			}
		}
	}
	return nil
}

// Purge removes every pod of a Node at once. Call it only when the machine no
// longer runs, or a StatefulSet would start a duplicate of a pod that is still running.
func (d Drainer) Purge(ctx context.Context, node string) error {
	pods, err := d.pods(ctx, node)
	if err != nil {
		return err
	}
	for i := range pods {
		if err := d.delete(ctx, &pods[i], client.GracePeriodSeconds(0)); err != nil {
			return err
		}
	}
	return nil
}

func (d Drainer) delete(ctx context.Context, pod *corev1.Pod, opts ...client.DeleteOption) error {
	err := d.Client.Delete(ctx, pod, append(opts, client.Preconditions{UID: &pod.UID})...)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting pod %s: %w", name(pod), err)
	}
	return nil
}
