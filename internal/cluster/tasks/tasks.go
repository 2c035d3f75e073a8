// Package tasks runs the agent on a node, as a Job, and reads how far it has got.
package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/agent"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/version"
)

// +kubebuilder:rbac:groups=batch,namespace=managednode-agent,resources=jobs,verbs=get;create;deletecollection
// +kubebuilder:rbac:groups="",namespace=managednode-agent,resources=secrets,verbs=get;create;deletecollection

var taskFolder, taskKey = path.Split(agent.TaskFile)

// Runner runs tasks.
type Runner struct {
	// Client must be uncached.
	Client client.Client
	// Namespace is the agent's, or empty if the agent is off.
	Namespace string
	// Image is empty for that of the pod Self, which also says how to pull it.
	Image string
	Self  client.ObjectKey
}

type image struct {
	name        string
	policy      corev1.PullPolicy
	pullSecrets []corev1.Secret
}

func (r Runner) image(ctx context.Context) (image, error) {
	var pods corev1.PodList
	if err := r.Client.List(ctx, &pods, client.InNamespace(r.Self.Namespace), client.MatchingFields{"metadata.name": r.Self.Name}); err != nil {
		return image{}, fmt.Errorf("reading the operator's pod: %w", err)
	}
	if len(pods.Items) == 0 {
		return image{name: cmp.Or(r.Image, "managednode-operator:"+version.Version), policy: corev1.PullIfNotPresent}, nil
	}
	pod := pods.Items[0].Spec
	own := pod.Containers[max(0, slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "manager" }))]
	found := image{name: cmp.Or(r.Image, own.Image), policy: own.ImagePullPolicy}
	for _, ref := range pod.ImagePullSecrets {
		var secret corev1.Secret
		if err := r.Client.Get(ctx, client.ObjectKey{Namespace: r.Self.Namespace, Name: ref.Name}, &secret); err == nil {
			found.pullSecrets = append(found.pullSecrets, secret)
		} else if !apierrors.IsNotFound(err) {
			return found, fmt.Errorf("reading the pull Secret %s: %w", ref.Name, err)
		}
	}
	return found, nil
}

// Check says what would keep a Job from being created.
func (r Runner) Check(ctx context.Context, mn *v1alpha1.ManagedNode, node *corev1.Node) error {
	image, err := r.image(ctx)
	if err != nil {
		return err
	}
	return r.create(ctx, r.job(mn, node, &v1alpha1.Task{Name: "check", Steps: []string{"check"}}, image), client.DryRunAll)
}

// CheckRoom refuses a Node whose kubelet would not admit another pod.
func (r Runner) CheckRoom(ctx context.Context, node *corev1.Node) error {
	var pods corev1.PodList
	if err := r.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return fmt.Errorf("listing the pods of Node %s: %w", node.Name, err)
	}
	running := slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool {
		return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
	})
	if most := node.Status.Allocatable.Pods().Value(); most > 0 && int64(len(running)) >= most {
		return problem.Stalledf(v1alpha1.ReasonNodeFull, "Node %s runs all the %d pods that it may, and the agent needs one more. Cordon it, and delete one of its pods", node.Name, most)
	}
	return nil
}

// Store saves a task under its ID, with no effect on the node.
func (r Runner) Store(ctx context.Context, mn *v1alpha1.ManagedNode, task cloudinit.Task) error {
	content, err := json.Marshal(task)
	if err != nil {
		return err
	}
	return r.create(ctx, &corev1.Secret{ObjectMeta: r.meta(mn, task.ID), Immutable: new(true), Data: map[string][]byte{taskKey: content}})
}

// Start runs a stored task, unless it has a Job.
func (r Runner) Start(ctx context.Context, mn *v1alpha1.ManagedNode, node *corev1.Node, task *v1alpha1.Task, now time.Time) error {
	image, err := r.image(ctx)
	if err != nil {
		return err
	}
	for _, secret := range image.pullSecrets {
		pull := &corev1.Secret{ObjectMeta: r.meta(mn, task.Name), Type: secret.Type, Data: secret.Data}
		pull.Name += "-" + secret.Name
		if err := r.create(ctx, pull); err != nil {
			return err
		}
	}
	job := r.job(mn, node, task, image)
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, createdAnnotation, now.UTC().Format(time.RFC3339))
	return r.create(ctx, job)
}

func (r Runner) create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	if err := client.IgnoreAlreadyExists(r.Client.Create(ctx, obj, opts...)); err != nil {
		return fmt.Errorf("starting the agent in the namespace %s: %w", r.Namespace, err)
	}
	return nil
}

// Remove deletes all that mn's tasks have left. Without the right to do so, there is nothing.
func (r Runner) Remove(ctx context.Context, mn *v1alpha1.ManagedNode) error {
	if r.Namespace == "" {
		return nil
	}
	for _, kind := range []client.Object{&batchv1.Job{}, &corev1.Secret{}} {
		err := r.Client.DeleteAllOf(ctx, kind, client.InNamespace(r.Namespace), client.MatchingLabels{NodeLabel: string(mn.UID)}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		if err != nil && !unavailable(err) {
			return fmt.Errorf("deleting the agent's Jobs and Secrets: %w", err)
		}
	}
	return nil
}

func unavailable(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }
