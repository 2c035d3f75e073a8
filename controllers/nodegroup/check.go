package nodegroup

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/internal/cluster/jointoken"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// checkInterval is how long a good result stands. A cloud's inventory is not watched.
const checkInterval = 10 * time.Minute

// check is the result of resolving a group. It is kept, so that members who come and go cost the cloud nothing.
type check struct {
	revision string
	expires  time.Time
	problem  *problem.Problem
	failures int
	// scope is the installation that answered. The group is bound to it only once it has resolved there.
	scope     string
	resolved  bool
	orphans   orphans
	offerings []v1alpha1.Offering
}

func (r *Reconciler) check(ctx context.Context, access clouds.Access, before map[string]member) check {
	name := access.Group.Name
	r.mu.Lock()
	last := r.checks[name]
	r.mu.Unlock()
	if last.revision == access.Revision && r.Clock.Now().Before(last.expires) {
		return last
	}

	next := check{revision: access.Revision, problem: access.Problem, orphans: orphans{names: access.Group.Status.Orphans, written: true}, offerings: access.Group.Status.Offerings}
	if next.problem == nil {
		next.problem = problem.Of(r.resolve(ctx, access, before, &next))
	}
	lasts := checkInterval
	if next.problem != nil {
		if next.failures = 1; last.revision == next.revision {
			next.failures += last.failures
		}
		lasts = next.problem.Backoff(next.failures)
	}
	next.expires = r.Clock.Now().Add(lasts)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.checks == nil {
		r.checks = map[string]check{}
	}
	r.checks[name] = next
	return next
}

func (r *Reconciler) forget(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.checks, name)
	r.disks.forget(name)
	r.SoldOut.Forget(name)
}

func (r *Reconciler) resolve(ctx context.Context, access clouds.Access, before map[string]member, result *check) error {
	group := access.Group
	if err := group.Check(); err != nil {
		return err
	}
	var networks []string
	for _, n := range group.Spec.Networks {
		networks = append(networks, n.Network)
	}
	info, err := access.Cloud.Check(ctx, networks)
	// Another installation explains any other error, so it is named first.
	if wrong := clouds.CheckScope(group.Status.Scope, info.Scope); wrong != nil && info.Scope != "" {
		return wrong
	}
	// Retained disks are listed even while the group has a mistake.
	if result.scope = info.Scope; err != nil {
		return err
	}
	result.resolved = true
	guest, err := group.GuestSettings(access.GuestSecrets)
	if err != nil {
		return err
	}
	if err := cloudinit.CheckSecretUserData(guest.SecretUserData); err != nil {
		return problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.cloudInitSecret: %v", err)
	}
	if group.Boot != providers.JoinedByCloud {
		if err := r.Bootstrap.Check(ctx, group.NodeGroup); err != nil {
			return err
		}
		// Without the right to tokens, a machine would be made that cannot join.
		if _, err := (jointoken.Store{Client: r.Bootstrap.Client}).Get(ctx, providers.Owner{}); err != nil {
			return err
		}
	}
	if group.Flavors {
		result.offerings = flavors.List(info.Offerings, group.Spec.Limits.Max)
	}
	found, err := r.findOrphans(ctx, access, before)
	if err == nil {
		result.orphans = found
	}
	return err
}

// unsupported publishes what a cloud does not support, for the autoscalers.
func unsupported(features map[providers.Feature]string) (list []v1alpha1.Unsupported) {
	for _, feature := range slices.Sorted(maps.Keys(features)) {
		list = append(list, v1alpha1.Unsupported{Feature: string(feature), Why: features[feature]})
	}
	return list
}

func (r *Reconciler) setStatus(group *v1alpha1.NodeGroup, members int32, result check, all map[string]member) {
	status := &group.Status
	status.ObservedGeneration, status.Nodes = group.Generation, members
	if status.Scope == "" && result.resolved {
		status.Scope = result.scope
	}
	r.setOrphans(group, all)

	// A condition whose time was undecodable cannot be written back.
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c metav1.Condition) bool { return c.LastTransitionTime.IsZero() })
	c := conditions.Writer{Conditions: &status.Conditions, Generation: group.Generation, Now: r.Clock.Now()}
	switch p := result.problem; {
	case p == nil:
		c.Ready(v1alpha1.ReasonResolved, "Credentials, image, placement, networks and the way to join all resolve")
	case p.Queued() && meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady) != nil:
		// A busy cloud says nothing new about the group.
	default:
		c.NotReady(p.Stalled, p.Reason, p.Message)
	}
}
