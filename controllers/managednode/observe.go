package managednode

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/guestreport"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// observe reads the world, and notes in mn's status what has become known. It changes nothing else.
func (r *Reconciler) observe(ctx context.Context, mn *v1alpha1.ManagedNode) (*world, error) {
	access, err := r.Clouds.Open(ctx, mn.Spec.NodeGroup)
	if err != nil {
		return nil, err
	}
	w := &world{
		now: r.Clock.Now(), owner: r.owner(mn.Name), mn: mn, stored: mn.DeepCopy(),
		group: access.Group, revision: access.Revision, cloud: access.Cloud, cloudProblem: access.Problem,
	}
	if w.group != nil {
		w.resolved, w.specProblem = mergeSpec(w)
		w.stock = r.SoldOut.StockFor(w.requester(), w.group.Status.Offerings, w.now)
	}
	if w.cloud != nil {
		w.cloudProblem = problem.Of(observeCloud(ctx, w))
	}
	if err := r.pickMachine(ctx, w); err != nil {
		return nil, err
	}
	noteMachine(w)
	// A node's own disk type may be missing in one zone alone.
	if m := w.machine(); m != nil && m.Power == providers.Running && mn.Spec.DiskType == "" {
		r.SoldOut.Supplied(w.requester(), mn.Status.MachineType, mn.Status.Zone, w.now)
	}
	if err := r.observeHeritage(ctx, w); err != nil {
		return nil, err
	}
	if err := r.observeNode(ctx, w); err != nil {
		return nil, err
	}
	noteOrigin(w)
	if err := r.observeReclaimed(ctx, w); err != nil {
		return nil, err
	}
	w.setback, w.streak = r.setbacks.current(w)
	r.noteFailure(ctx, w)

	if err := r.observeToken(ctx, w); err != nil {
		return nil, err
	}
	if m := w.machine(); m != nil && !w.deleting() {
		w.report = guestreport.Parse(m.Report)
	}
	if err := r.observeOverride(ctx, w); err != nil {
		return nil, err
	}
	if err := r.observeUpdate(ctx, w); err != nil {
		return nil, err
	}
	w.rewrite = r.rewrites.current(w)
	if err := r.observePlane(ctx, w); err != nil {
		return nil, err
	}
	if w.leaving() {
		return w, r.observeDeletion(ctx, w)
	}
	return w, r.observeRequests(ctx, w)
}

func mergeSpec(w *world) (*spec.Resolved, *problem.Problem) {
	resolved, err := spec.Supported(w.mn, w.group, w.traits().Unsupported)
	return resolved, problem.Of(err)
}

// order is the record as the cloud reads it, or nil.
func (w *world) order() *providers.CreateRecord {
	record := w.record()
	switch {
	case record == nil && w.deleting():
		// A restored object has no record, and may own a machine all the same.
		return &providers.CreateRecord{Provisioned: true}
	case record == nil:
		return nil
	}
	order := &providers.CreateRecord{InstanceUID: record.InstanceUID, Handle: record.Handle, ProviderState: record.ProviderState, Provisioned: w.fulfilled() || w.failed()}
	if record.RequestedAt != nil {
		order.Age = w.now.Sub(record.RequestedAt.Time)
	}
	return order
}

func observeCloud(ctx context.Context, w *world) error {
	scope := w.group.Status.Scope
	if w.record() != nil {
		scope = cmp.Or(w.record().Scope, scope)
	}
	seen, err := w.cloud.Observe(ctx, w.owner, w.order())
	if err != nil {
		return err
	}
	if err := clouds.CheckScope(scope, seen.Scope); err != nil {
		return err
	}
	w.seen = seen
	return nil
}

// nodesWith returns the Nodes that have one of the indexed values.
func (r *Reconciler) nodesWith(ctx context.Context, index string, values ...string) (found []corev1.Node, err error) {
	for _, value := range values {
		var list corev1.NodeList
		if err := r.Client.List(ctx, &list, client.MatchingFields{index: value}); err != nil {
			return nil, err
		}
		found = append(found, list.Items...)
	}
	return found, nil
}

func (r *Reconciler) observeNode(ctx context.Context, w *world) error {
	name := cmp.Or(w.mn.Status.NodeName, spec.NodeName(w.mn))
	ours, err := r.nodesWith(ctx, byIdentity, identities(w.mn)...)
	if err != nil {
		return err
	}
	// Of several Nodes that claim the machine, only the name can single one out.
	if i := slices.IndexFunc(ours, func(n corev1.Node) bool { return len(ours) == 1 || n.Name == name }); i >= 0 {
		w.node = &ours[i]
		w.mn.Status.NodeName = w.node.Name
		stamp(&w.record().JoinedAt, w.now)
		return nil
	}
	var others []corev1.Node
	if !w.traits().PicksNames {
		if others, err = r.nodesWith(ctx, byNodeName, name); err != nil {
			return err
		}
	}
	marked, err := r.nodesWith(ctx, byOwner, w.owner.String())
	for _, other := range slices.Concat(others, marked) {
		if w.namesake == nil && !slices.Contains(identities(w.mn), nodes.Identity(&other)) {
			w.namesake = &other
		}
	}
	return err
}

// identities returns the keys by which mn's Node is recognised.
func identities(mn *v1alpha1.ManagedNode) []string {
	if mn.Status.Machine == nil {
		return nil
	}
	return nodes.Identities(mn.Status.ProviderID, mn.Status.Machine.SystemUUID)
}
