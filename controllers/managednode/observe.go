package managednode

import (
	"cmp"
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/adoption"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// observe reads all that the decision needs, in three rounds: each depends on what lifecycle has made of the one before.
func (p *pass) observe(ctx context.Context, mn *v1alpha1.ManagedNode) error {
	inventory, err := p.readInventory(ctx, mn)
	if err != nil {
		return err
	}
	if p.o = lifecycle.Match(inventory); inventory.Role.Waits() {
		return nil
	}
	details, err := p.readDetails(ctx)
	if err != nil {
		return err
	}
	hadRecord := p.o.MachineRecord() != nil
	p.o = p.o.Assess(details)
	p.rememberCloudOutcome()
	if hadRecord && p.o.MachineRecord() == nil {
		p.reportUnproven(ctx)
	}
	for _, read := range []func(context.Context) error{p.readToken, p.readPeers, p.readSpread, p.readVersions, p.readControlPlane, p.readWorkload, p.readCertificateRequests} {
		if err := read(ctx); err != nil {
			return err
		}
	}
	return nil
}

// record replaces the observation with a changed copy.
func (p *pass) record(change func(*lifecycle.Observation)) { p.o = p.o.With(change) }

func (p *pass) readInventory(ctx context.Context, mn *v1alpha1.ManagedNode) (in lifecycle.Inventory, err error) {
	access, err := p.Clouds.Open(ctx, mn.Spec.NodeGroup)
	if err != nil {
		return in, err
	}
	p.cloud, p.revision, p.guestSecrets = access.Cloud, access.Revision, access.GuestSecrets
	in = lifecycle.Inventory{Now: p.Clock.Now(), Owner: p.owner(mn.OwnerName()), ManagedNode: mn, Group: access.Group, CloudProblem: access.Problem}
	if in.Role, err = p.readRole(ctx, mn); err != nil {
		return in, err
	}
	if in.Group != nil {
		in.Stock = p.SoldOut.StockFor(p.requester(mn), in.Group.Status.Offerings, in.Now)
	}
	if p.cloud != nil && !in.Role.Waits() {
		if in.Cloud, err = p.readCloud(ctx, in); err == nil {
			in.Disks, err = p.readDisks(ctx, in)
		}
		if in.CloudProblem = problem.Of(err); err != nil {
			in.Cloud, in.Disks = providers.Observation{}, providers.DiskList{}
		}
	}
	if adoption.PredecessorOf(mn, false) != nil {
		var others v1alpha1.ManagedNodeList
		if err := p.listAll(ctx, &others); err != nil {
			return in, err
		}
		in.Others = others.Items
	}
	in.Nodes, err = p.readNodes(ctx, in)
	return in, err
}

func (p *pass) readCloud(ctx context.Context, in lifecycle.Inventory) (providers.Observation, error) {
	scope := in.Group.Status.Scope
	if record := in.ManagedNode.Status.Machine; record != nil {
		scope = cmp.Or(record.Scope, scope)
	}
	seen, err := p.cloud.Observe(ctx, in.Owner, lifecycle.CreateRecordOf(in.ManagedNode, in.Now))
	return seen, cmp.Or(err, clouds.CheckScope(scope, seen.Scope))
}

// readNodes returns the cache's own Nodes, which must not be changed.
func (p *pass) readNodes(ctx context.Context, in lifecycle.Inventory) (found []corev1.Node, err error) {
	identities, names := lifecycle.NodeKeys(in.ManagedNode, in.Cloud)
	selectors := []client.MatchingFields{{byOwner: in.Owner.String()}, {byLegacyOwner: in.Owner.Name}}
	for _, identity := range identities {
		selectors = append(selectors, client.MatchingFields{byIdentity: identity})
	}
	for i, selector := range selectors {
		opts := []client.ListOption{selector, client.UnsafeDisableDeepCopy}
		if i > 0 {
			opts = append(opts, client.DisableReadYourWritesConsistency) // The first list has waited for our writes.
		}
		var list corev1.NodeList
		if err := p.Client.List(ctx, &list, opts...); err != nil {
			return nil, err
		}
		found = append(found, list.Items...)
	}
	for _, name := range names {
		var node corev1.Node
		if err := p.Client.Get(ctx, client.ObjectKey{Name: name}, &node, client.UnsafeDisableDeepCopy, client.DisableReadYourWritesConsistency); err == nil {
			found = append(found, node)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return found, nil
}

func (p *pass) readDetails(ctx context.Context) (details lifecycle.Details, err error) {
	details = lifecycle.Details{BackingOff: p.backoff() != nil, Rewrite: p.memory.rewrite, AgentOff: p.Agent.Namespace == ""}
	// During an uninstall, the rights for the other reads may be gone already.
	deleted, err := p.readDeletion(ctx, p.o.ManagedNode)
	if details.Uninstalling, details.MoveGrace = deleted.uninstalling, deleted.moveGrace; err != nil || details.Uninstalling {
		return details, err
	}
	for _, name := range p.o.UnknownNames() {
		found, err := p.Clouds.Identify(ctx, p.cloud, p.revision, name)
		details.Lookups = append(details.Lookups, lifecycle.Lookup{Name: name, Reference: found, Err: err})
	}
	if task := p.o.RunningTask(); task != nil {
		if details.Task, err = p.Agent.Observe(ctx, task.Name); err != nil {
			return details, err
		}
	}
	if details.LeaseRenewed, err = p.leaseRenewed(ctx, p.o.NodeToProbe()); err != nil {
		return details, err
	}
	details.ForceDeleteRemovable, err = p.forceDeleteRemovable(ctx)
	return details, err
}

// leaseRenewed ignores whether the Node is Ready: a kubelet that is not Ready still runs its pods.
func (p *pass) leaseRenewed(ctx context.Context, node *corev1.Node) (bool, error) {
	if node == nil {
		return false, nil
	}
	var lease coordinationv1.Lease
	if err := p.Live.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: node.Name}, &lease); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return lease.Spec.RenewTime != nil && p.o.Now.Sub(lease.Spec.RenewTime.Time) < lifecycle.LeaseValidity, nil
}

// readPeers reads the status of the group's other nodes, if an update or a repair is due.
func (p *pass) readPeers(ctx context.Context) error {
	if !p.o.NeedsPeers() {
		return nil
	}
	index := byUnavailable
	if p.o.Unhealthy() {
		index = byGroup
	}
	members, err := p.matching(ctx, index, p.o.Group.Name)
	p.record(func(o *lifecycle.Observation) {
		for i := range members {
			if o.GroupHealth.Count(&members[i]); members[i].Name != o.ManagedNode.Name {
				o.Peers = append(o.Peers, rollout.MemberOf(&members[i]))
			}
		}
	})
	return err
}
