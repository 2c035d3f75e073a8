package managednode

import (
	"context"
	"errors"
	"slices"
	"strconv"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/move"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
)

// The cache's indexes.
const (
	byGroup       = "group"
	byIdentity    = "identity"
	byNodeName    = "nodeName"
	byOwner       = "owner"
	byAddress     = "address"
	byLegacyOwner = "legacyOwner"
	byNodeIndex   = "nodeIndex"
	byMoveKey     = "moveKey"
	// byUnavailable and byQueue have, under its group's name, a node that can delay an operation, or one that waits to begin one.
	byUnavailable  = "unavailable"
	byQueue        = "queue"
	byWaiting      = "waiting"
	bySpread       = "spread"
	byControlPlane = "controlPlane"
	// byAwaitingPlane has the nodes whose upgrade may wait for the control plane's.
	byAwaitingPlane = "awaitingPlane"
)

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	type managed = *v1alpha1.ManagedNode
	mn, node := &v1alpha1.ManagedNode{}, &corev1.Node{}
	return errors.Join(
		index(ctx, indexer, mn, byGroup, func(m managed) []string { return []string{m.Spec.NodeGroup} }),
		index(ctx, indexer, mn, byMoveKey, move.Keys),
		index(ctx, indexer, mn, byIdentity, lifecycle.Identities),
		index(ctx, indexer, mn, byNodeName, func(m managed) []string { return []string{spec.NodeName(m)} }),
		index(ctx, indexer, mn, byControlPlane, func(m managed) []string { return []string{strconv.FormatBool(m.Spec.ControlPlane)} }),
		index(ctx, indexer, mn, byAwaitingPlane, func(m managed) []string {
			return only(m.Status.Update != nil && slices.ContainsFunc(m.Status.Update.Parts, func(p v1alpha1.UpdatePart) bool { return p.Action == v1alpha1.ActionUpgrade }), "true")
		}),
		index(ctx, indexer, mn, bySpread, spreadGroup),
		index(ctx, indexer, mn, byAddress, func(m managed) []string { return addresses.Canonical(addresses.Claimed(m)) }),
		index(ctx, indexer, node, byAddress, func(n *corev1.Node) []string { return addresses.Canonical(nodes.Addresses(n)) }),
		index(ctx, indexer, mn, byUnavailable, func(m managed) []string { return only(rollout.MemberOf(m).Matters(), m.Spec.NodeGroup) }),
		index(ctx, indexer, mn, byQueue, func(m managed) []string { return only(inQueue(m), m.Spec.NodeGroup) }),
		index(ctx, indexer, node, byLegacyOwner, func(n *corev1.Node) []string { return []string{nodes.LegacyOwner(n)} }),
		index(ctx, indexer, mn, byWaiting, func(m managed) []string { return only(m.Status.Phase == v1alpha1.PhaseFailed, "true") }),
		index(ctx, indexer, node, byIdentity, func(n *corev1.Node) []string { return []string{nodes.Identity(n)} }),
		index(ctx, indexer, node, byOwner, func(n *corev1.Node) []string { return []string{n.Annotations[v1alpha1.OwnerAnnotation]} }),
		index(ctx, indexer, &certificatesv1.CertificateSigningRequest{}, byNodeName, requester),
		index(ctx, indexer, mn, byNodeIndex, func(m managed) []string { return []string{nodeIndexOf(m).String()} }),
		index(ctx, indexer, node, byNodeIndex, func(n *corev1.Node) []string {
			return []string{nodeIndex{n.Annotations[spec.GroupAnnotation], indexOf(n)}.String()}
		}),
	)
}

func index[T client.Object](ctx context.Context, indexer client.FieldIndexer, kind T, name string, values func(T) []string) error {
	return indexer.IndexField(ctx, kind, name, func(obj client.Object) []string {
		if typed, ok := obj.(T); ok {
			return values(typed)
		}
		return nil
	})
}

func inQueue(mn *v1alpha1.ManagedNode) bool {
	c := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionUpToDate)
	return c != nil && (c.Reason == v1alpha1.ReasonWaitingForTurn || c.Reason == v1alpha1.ReasonUpdatesHalted)
}

func only(condition bool, value string) []string {
	if condition {
		return []string{value}
	}
	return nil
}

// matching returns the cache's own ManagedNodes, which must not be changed.
func (r *Reconciler) matching(ctx context.Context, index, value string, opts ...client.ListOption) ([]v1alpha1.ManagedNode, error) {
	var list v1alpha1.ManagedNodeList
	err := r.Client.List(ctx, &list, append(opts, client.MatchingFields{index: value}, client.UnsafeDisableDeepCopy)...)
	return list.Items, err
}

// listAll fills lists with the cache's own objects, which must not be changed.
func (r *Reconciler) listAll(ctx context.Context, lists ...client.ObjectList) error {
	for _, list := range lists {
		if err := r.Client.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
	}
	return nil
}
