package provider

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
	"github.com/managednode/operator/plugins/karpenter/internal/catalog"
)

const (
	// driftAnnotation names how the ManagedNode has drifted. Changing it makes Karpenter check now, not within five minutes.
	driftAnnotation = api.Group + "/drift"
	// protectedAnnotation says that a Node's do-not-disrupt is ours.
	protectedAnnotation = api.Group + "/kept"
	// registrationTimeout is a constant in Karpenter.
	registrationTimeout = 15 * time.Minute
)

// ClaimController keeps a launched NodeClaim in step with its ManagedNode.
type ClaimController struct{ *Provider }

// Register implements Karpenter's controller.Controller.
func (c ClaimController) Register(_ context.Context, m manager.Manager) error {
	return builder.ControllerManagedBy(m).Named("nodeclaim.managednode").
		For(&karpv1.NodeClaim{}).
		Watches(&api.ManagedNode{}, &handler.EnqueueRequestForObject{}).
		Watches(&corev1.Node{}, nodeclaim.NodeEventHandler(c.Client, c.Provider)).
		Complete(reconcile.AsReconciler(c.Client, c))
}

// Reconcile implements reconcile.ObjectReconciler.
func (c ClaimController) Reconcile(ctx context.Context, claim *karpv1.NodeClaim) (result reconcile.Result, err error) {
	registered := claim.StatusConditions().IsTrue(karpv1.ConditionTypeRegistered)
	if !nodeclaim.IsManaged(claim, c.Provider) || claim.Status.ProviderID == "" && !registered || claim.DeletionTimestamp != nil {
		return result, nil
	}
	mn, err := c.owned(ctx, claim)
	gone := cloudprovider.IsNodeClaimNotFoundError(err)
	switch left := registrationTimeout - headStart - c.age(claim); {
	case gone && registered:
		err = c.release(ctx, claim)
	case gone:
		err = c.deleteClaim(ctx, claim)
	case err != nil:
	case mn.Reclaimed() && !mn.Protected():
		// Karpenter drains a deleted claim's Node, and launches another for its pods at once, whatever the pool's budgets.
		if group, err := c.group(ctx, mn.Spec.NodeGroup); err == nil {
			c.Catalog.Avoid(group, mn, catalog.ReasonReclaimed)
		}
		c.warn(claim, "SpotInterrupted", "The cloud reclaims the spot machine")
		err = c.deleteClaim(ctx, claim)
	case registered:
		err = c.sync(ctx, claim, mn)
	case mn.Stalled() || mn.ID() != claim.Status.ProviderID || left <= 0:
		if group, err := c.group(ctx, mn.Spec.NodeGroup); err == nil && mn.DeletionTimestamp == nil {
			log.FromContext(ctx).Error(c.failed(ctx, group, claim, mn), "giving up the launch")
		}
		err = c.deleteClaim(ctx, claim)
	default:
		result.RequeueAfter = left
	}
	return result, client.IgnoreNotFound(err)
}

// deleteClaim deletes the claim, unless it has changed since it was read.
func (c ClaimController) deleteClaim(ctx context.Context, claim *karpv1.NodeClaim) error {
	return c.Client.Delete(ctx, claim, client.Preconditions{UID: &claim.UID, ResourceVersion: &claim.ResourceVersion})
}

func (c ClaimController) sync(ctx context.Context, claim *karpv1.NodeClaim, mn *api.ManagedNode) error {
	before := claim.DeepCopy()
	if catalog.AlignZone(claim.Labels); claim.Annotations[driftAnnotation] != mn.Drift() {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, driftAnnotation, mn.Drift())
	}
	if !equality.Semantic.DeepEqual(before.ObjectMeta, claim.ObjectMeta) {
		if err := c.Client.Patch(ctx, claim, client.MergeFrom(before)); err != nil {
			return err
		}
	}
	group, err := c.group(ctx, mn.Spec.NodeGroup)
	if err != nil {
		group = &api.NodeGroup{} // The rest must not wait for it.
	}
	return c.editNode(ctx, claim, func(node *corev1.Node) {
		catalog.AlignZone(node.Labels)
		catalog.AddAliases(node.Labels, group.Status.Autoscaling.LabelPrefix)
		// A cloud that joins nodes itself may put back a taint that it was given, and this one evicts every pod.
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&karpv1.UnregisteredNoExecuteTaint) })
		if mn.Protected() && !metav1.HasAnnotation(node.ObjectMeta, karpv1.DoNotDisruptAnnotationKey) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, karpv1.DoNotDisruptAnnotationKey, "true")
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, protectedAnnotation, "true")
		} else if !mn.Protected() && metav1.HasAnnotation(node.ObjectMeta, protectedAnnotation) {
			delete(node.Annotations, karpv1.DoNotDisruptAnnotationKey)
			delete(node.Annotations, protectedAnnotation)
		}
	})
}

// release deletes a claim that owns no ManagedNode any more, and leaves its Node alone: a user may have taken that over.
func (c ClaimController) release(ctx context.Context, claim *karpv1.NodeClaim) error {
	err := c.editNode(ctx, claim, func(node *corev1.Node) {
		controllerutil.RemoveFinalizer(node, karpv1.TerminationFinalizer)
		node.OwnerReferences = slices.DeleteFunc(node.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == claim.UID })
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == karpv1.DisruptedTaintKey })
		for _, key := range []string{karpv1.NodePoolLabelKey, karpv1.NodeRegisteredLabelKey, karpv1.NodeInitializedLabelKey, api.Group + "/nodegroup"} {
			delete(node.Labels, key)
		}
	})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	// Karpenter deletes the Node that has the ID of a deleted claim.
	before := claim.DeepCopy()
	claim.Status.ProviderID = ""
	if err := c.Client.Status().Patch(ctx, claim, client.MergeFrom(before)); err != nil {
		return err
	}
	return c.deleteClaim(ctx, claim)
}

func (c ClaimController) editNode(ctx context.Context, claim *karpv1.NodeClaim, edit func(*corev1.Node)) error {
	node := &corev1.Node{}
	if err := c.Client.Get(ctx, client.ObjectKey{Name: claim.Status.NodeName}, node); err != nil || node.Spec.ProviderID != claim.Status.ProviderID {
		return err
	}
	before := node.DeepCopy()
	if edit(node); equality.Semantic.DeepEqual(before, node) {
		return nil
	}
	return c.Client.Patch(ctx, node, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
