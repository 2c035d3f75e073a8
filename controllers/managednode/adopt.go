package managednode

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/adoption"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
	"github.com/managednode/operator/providers"
)

// heritage is what a node knows of a machine that someone else made for it.
type heritage struct {
	// owned are the Nodes that name this object in an ownerReference.
	owned []corev1.Node
	// source is the Node to adopt. If the object expects one and there is none, problem says why.
	source  *corev1.Node
	problem *problem.Problem
}

// expectsMachine reports whether a machine must be adopted, so that none may be made.
func (w *world) expectsMachine() bool {
	return w.record() == nil && (w.mn.Spec.ProviderID != "" || w.mn.Status.Predecessor != nil)
}

func (r *Reconciler) observeHeritage(ctx context.Context, w *world) (err error) {
	h := &w.heritage
	if h.owned, err = r.nodesWith(ctx, byLegacyOwner, w.mn.Name); err != nil {
		return err
	}
	if w.mn.Status.Predecessor = adoption.Signs(w.mn, len(h.owned) > 0); !w.expectsMachine() {
		return nil
	}
	var (
		all      v1alpha1.ManagedNodeList
		allNodes corev1.NodeList
	)
	if err := r.listAll(ctx, &all, &allNodes); err != nil {
		return err
	}
	h.source, h.problem = adoption.Source(w.mn, w.group, all.Items, allNodes.Items)
	return nil
}

func decideAdoption(w *world, phase v1alpha1.Phase) step {
	switch {
	case w.heritage.problem != nil:
		return held(phase, w.heritage.problem).within(recheck)
	case w.cloudProblem != nil:
		return held(phase, w.cloudProblem)
	case w.specProblem != nil && !w.deleting():
		return held(phase, w.specProblem)
	}
	s := progress(phase, v1alpha1.ReasonAdopting, "Adopting the machine of Node %s", w.heritage.source.Name).within(recheck)
	if w.seen.Busy {
		return s
	}
	return s.do(adoptMachine)
}

func (r *Reconciler) adopt(ctx context.Context, w *world) error {
	adopter, ok := w.cloud.(providers.Adopter)
	if !ok {
		return problem.Stalledf(v1alpha1.ReasonCannotAdopt, "The cloud of NodeGroup %s cannot adopt a machine", w.group.Name)
	}
	node := w.heritage.source
	claim := providers.Claim{Owner: w.owner, InstanceUID: uuid.NewString(), ProviderID: cmp.Or(w.mn.Spec.ProviderID, node.Spec.ProviderID), SystemUUID: node.Status.NodeInfo.SystemUUID}
	if w.mn.Spec.ProviderID == "" {
		claim.Name = node.Name
	}
	return adopter.Adopt(ctx, claim)
}

// disown keeps the garbage collector from deleting any Node with this object.
func (r *Reconciler) disown(ctx context.Context, w *world) error {
	for i := range w.heritage.owned {
		node := &w.heritage.owned[i]
		if err := r.Client.Patch(ctx, nodes.Disown(node), client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{})); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// noteOrigin completes the record of a machine that was found, not ordered: from its Node, or else from the spec.
func noteOrigin(w *world) {
	m, record, status := w.machine(), w.record(), &w.mn.Status
	if m == nil || record.RequestedAt != nil {
		return
	}
	if w.node != nil && !w.traits().PicksNames && w.node.Name != spec.NodeName(w.mn) {
		status.KeptName = w.node.Name
	}
	var reported []string
	for _, addr := range m.Addresses {
		reported = append(reported, addr.String())
	}
	known := slices.Concat(m.Declared, reported)
	if record.Origin == nil && w.node != nil {
		known = slices.Concat(m.Declared, nodes.Addresses(w.node), reported)
		if json.Unmarshal([]byte(w.node.Annotations[v1alpha1.OriginAnnotation]), &record.Origin) != nil {
			record.Origin = nil
		}
		record.StaticAddresses = nodes.DeclaredAddresses(w.node)
	}
	if record.Origin != nil {
		known = record.StaticAddresses
	}
	if w.resolved != nil && w.resolved.NeedsAllocation() && len(status.PoolAddresses) == 0 {
		status.PoolAddresses = addresses.TakeBack(w.resolved, known)
		w.resolved, w.specProblem = mergeSpec(w)
	}
	switch {
	case record.Origin != nil || w.resolved == nil:
	case m.Adopted:
		record.Origin, record.StaticAddresses = drift.Adopted(w.mn, w.group, w.resolved, w.node, reported)
	default:
		record.Origin, record.StaticAddresses = drift.NewOrigin(w.mn, w.group, w.resolved), w.resolved.StaticAddresses()
		if w.hasFlavors() && m.Size.VCPUs >= w.resolved.Size.VCPUs && m.Size.MemorySizeInMb >= w.resolved.Size.MemorySizeInMb {
			record.Origin.Fit = v1alpha1.Fit{Asked: w.resolved.Size, Flavor: m.Flavor, Given: m.Size}
		}
	}
}

// bind completes the record of a machine that was found, not ordered.
func (r *Reconciler) bind(ctx context.Context, w *world) error {
	if err := r.disown(ctx, w); err != nil {
		return err
	}
	return r.claim(ctx, w, func() error { return r.claimIndex(ctx, w) })
}
