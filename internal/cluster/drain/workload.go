// Package drain empties a Node without ever waiting: Observe says what is
// left, Evict asks once for each pod, and the caller comes back later.
package drain

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle"
)

// Drainer drains Nodes.
type Drainer struct {
	// Client must be uncached: Pods are listed for one Node at a time.
	Client client.Client
	// Attachments is a cache that IndexAttachments has prepared.
	Attachments client.Reader
	// REST is a client of the core API group, for evictions.
	REST rest.Interface
	// Self is the operator's own pod.
	Self client.ObjectKey
	// AgentNamespace has pods that end with their task, and stay until then.
	AgentNamespace string
}

// Observe reads what is left on a node whose drain began at the given time.
func (d Drainer) Observe(ctx context.Context, node *corev1.Node, began, now time.Time) (lifecycle.Workload, error) {
	pods, err := d.pods(ctx, node.Name)
	if err != nil {
		return lifecycle.Workload{}, err
	}
	var (
		w       lifecycle.Workload
		staying []*corev1.Pod
	)
	ready := nodes.ReadyCondition(node).Status
	for i := range pods {
		switch pod := &pods[i]; {
		case finished(pod):
		case client.ObjectKeyFromObject(pod) == d.Self:
			w.Self = pod
			staying = append(staying, pod)
		case pod.Namespace == d.AgentNamespace || boundToNode(pod) || cameBack(pod, began):
			staying = append(staying, pod)
		case !stranded(pod, ready, now):
			w.Pods = append(w.Pods, pod)
		}
	}
	// Only a live kubelet unmounts volumes.
	leaving := !slices.ContainsFunc(w.Pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
	if leaving && ready == corev1.ConditionTrue {
		w.Volumes, err = d.volumes(ctx, node.Name, staying)
	}
	return w, err
}

func (d Drainer) pods(ctx context.Context, node string) ([]corev1.Pod, error) {
	var list corev1.PodList
	if err := d.Client.List(ctx, &list, client.MatchingFields{"spec.nodeName": node}); err != nil {
		return nil, fmt.Errorf("listing the pods of Node %s: %w", node, err)
	}
	slices.SortFunc(list.Items, func(a, b corev1.Pod) int { return strings.Compare(name(&a), name(&b)) })
	return list.Items, nil
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// boundToNode reports whether the pod would only come back to the same Node.
func boundToNode(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) || owner != nil && owner.Kind == "DaemonSet"
}

// cameBack reports whether the pod landed here in spite of the cordon. So would its successor, forever.
func cameBack(pod *corev1.Pod, began time.Time) bool {
	cordon := &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	return pod.CreationTimestamp.After(began) && (pinned(pod) || schedulinghelpers.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, cordon, false))
}

// pinned reports whether the pod's controller set its nodeName, which bypasses the scheduler and the cordon.
// The scheduler sets that field through a binding, for which the API server records no field manager.
func pinned(pod *corev1.Pod) bool {
	return metav1.GetControllerOf(pod) != nil && slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var owned struct {
			Spec struct {
				NodeName *struct{} `json:"f:nodeName"`
			} `json:"f:spec"`
		}
		return entry.Subresource == "" && entry.FieldsV1 != nil && json.Unmarshal([]byte(entry.FieldsV1.GetRawString()), &owned) == nil && owned.Spec.NodeName != nil
	})
}

// stranded reports whether an evicted pod's kubelet will never confirm its end.
func stranded(pod *corev1.Pod, ready corev1.ConditionStatus, now time.Time) bool {
	if pod.DeletionTimestamp == nil {
		return false
	}
	return ready == corev1.ConditionUnknown || ready == corev1.ConditionFalse && now.After(pod.DeletionTimestamp.Time)
}

func name(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }
