package nodegroup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/cluster/jointoken"
	"github.com/managednode/operator/internal/lifecycle/capacity"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// checkInterval is how long a good result stands. A cloud's inventory is not watched.
const checkInterval = 10 * time.Minute

const maxProblems = 50

// check is the result of resolving a group. It is kept, so that members who come and go cost the cloud nothing.
type check struct {
	revision string
	expires  time.Time
	// problems keep the group from being Ready, and warnings do not.
	problems, warnings []*problem.Problem
	failures           int
	// scope is the installation that answered. The group is bound to it only once it has resolved there.
	scope          string
	cloud          capacity.Cloud
	orphans        orphans
	offerings      []v1alpha1.Offering
	images         []v1alpha1.Image
	subnets        []v1alpha1.Subnet
	securityGroups []string
	apiServer      string
}

func (r *Reconciler) check(ctx context.Context, access clouds.Access, before map[string]member) check {
	name := access.Group.Name
	r.mu.Lock()
	last := r.checks[name]
	r.mu.Unlock()
	if last.revision == access.Revision && r.Clock.Now().Before(last.expires) {
		return last
	}

	status := &access.Group.Status
	next := check{
		revision: access.Revision, orphans: orphans{names: status.Orphans, written: true},
		offerings: status.Offerings, images: status.Images, subnets: status.Subnets, securityGroups: status.SecurityGroups, apiServer: status.APIServer,
	}
	next.problems = problem.All(r.resolve(ctx, access, before, &next))
	lasts := checkInterval
	if len(next.problems) > 0 {
		if next.failures = 1; last.revision == next.revision {
			next.failures += last.failures
		}
		lasts = next.problems[0].Backoff(next.failures)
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
	r.revisions.Delete(name)
	r.disks.forget(name)
	r.SoldOut.Forget(name)
}

// resolve goes on after a mistake, so that one check finds them all.
func (r *Reconciler) resolve(ctx context.Context, access clouds.Access, before map[string]member, result *check) error {
	group := access.Group
	if group.DecodeError != "" || len(group.Secrets) == 0 && access.Cloud == nil {
		return access.Problem.Err()
	}
	static := group.Check()
	inCloud := access.Problem.Err()
	if access.Cloud != nil {
		inCloud = r.checkCloud(ctx, access, result)
	}
	if err := providers.Combine(static, inCloud, checkGuestSecrets(access), r.checkJoin(ctx, group)); err != nil {
		return err
	}
	found, err := r.findOrphans(ctx, access, before)
	if err == nil {
		result.orphans = found
	}
	return err
}

func (r *Reconciler) checkCloud(ctx context.Context, access clouds.Access, result *check) error {
	group := access.Group
	var networks []string
	for _, n := range group.Spec.Networks {
		networks = append(networks, n.Network)
	}
	info, err := access.Cloud.Check(ctx, networks)
	// Another installation explains any other error.
	if wrong := clouds.CheckScope(group.Status.Scope, info.Scope); wrong != nil && info.Scope != "" {
		return wrong
	}
	// Retained disks are listed even while the group has a mistake.
	if result.scope, result.warnings = info.Scope, problem.All(info.Warnings); err != nil {
		return err
	}
	result.cloud = capacity.Cloud{Resolved: true, Defaults: info.NodeDefaults}
	if len(validation.IsValidLabelValue(info.Region)) == 0 {
		result.cloud.Region = info.Region
	}
	result.images, result.subnets, result.securityGroups = r.images(group, info.Images), info.Subnets, info.SecurityGroups
	if result.apiServer = info.APIServer; group.Flavors {
		result.offerings = flavors.List(info.Offerings, group.Spec.Limits.Max)
	}
	if len(result.offerings) == flavors.MaxListed {
		result.warnings = append(result.warnings, problem.Stalledf(v1alpha1.ReasonInvalidSpec,
			"Nodes can use only the %d smallest flavors. For a larger one, allow fewer in spec.provider", flavors.MaxListed))
	}
	return nil
}

// images keeps what is known of a zone that has not answered, and since when an image has had its name.
func (r *Reconciler) images(group *spec.Group, ids map[providers.ImageKey]string) []v1alpha1.Image {
	name := group.Image().Value
	images := slices.DeleteFunc(slices.Clone(group.Status.Images), func(image v1alpha1.Image) bool {
		id, answered := ids[providers.ImageKey{Zone: image.Zone, Variant: image.Variant}]
		return image.Name != name || answered && id != image.ID || !answered && !slices.Contains(group.Zones, image.Zone)
	})
	for _, key := range slices.SortedFunc(maps.Keys(ids), func(a, b providers.ImageKey) int { return cmp.Compare(a.Zone+a.Variant, b.Zone+b.Variant) }) {
		if !slices.ContainsFunc(images, func(image v1alpha1.Image) bool { return image.Zone == key.Zone && image.Variant == key.Variant }) {
			images = append(images, v1alpha1.Image{Name: name, Zone: key.Zone, Variant: key.Variant, ID: ids[key], Since: metav1.NewTime(r.Clock.Now()).Rfc3339Copy()})
		}
	}
	return images
}

func checkGuestSecrets(access clouds.Access) error {
	guest, err := access.Group.GuestSettings(access.GuestSecrets)
	if err != nil {
		return err
	}
	if err := cloudinit.CheckSecretUserData(guest.SecretUserData); err != nil {
		return problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.cloudInitSecret: %v", err)
	}
	return nil
}

func (r *Reconciler) checkJoin(ctx context.Context, group *spec.Group) error {
	if group.Boot == providers.JoinedByCloud {
		return nil
	} else if group.Nodeadm {
		return bootstrap.CheckUserData(group.NodeGroup, cloudinit.Nodeadm{})
	}
	// Without the right to tokens, a machine would be made that cannot join.
	_, err := jointoken.Store{Client: r.Bootstrap.Client}.Get(ctx, providers.Owner{})
	return providers.Combine(r.Bootstrap.Check(ctx, group.NodeGroup), err)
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
	status.ObservedGeneration, status.Nodes, status.Images = group.Generation, members, result.images
	status.Subnets, status.SecurityGroups, status.APIServer = result.subnets, result.securityGroups, result.apiServer
	if status.Scope == "" && result.cloud.Resolved {
		status.Scope = result.scope
	}
	r.setOrphans(group, all)

	// A condition whose time was undecodable cannot be written back.
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c metav1.Condition) bool { return c.LastTransitionTime.IsZero() })
	c := conditions.Writer{Conditions: &status.Conditions, Generation: group.Generation, Now: r.Clock.Now()}
	problems := slices.DeleteFunc(slices.Clone(result.problems), (*problem.Problem).Queued)
	switch {
	case len(result.problems) == 0:
		c.Ready(v1alpha1.ReasonResolved, "Credentials, image, placement, networks and the join method all resolve")
	case len(problems) > 1:
		c.NotReady(problems[0].Stalled, problems[0].Reason, fmt.Sprintf("%s. Further problems: %d. To see them all, run: kubectl managednode check %s", problems[0].Message, len(problems)-1, group.Name))
	case len(problems) == 1:
		c.NotReady(problems[0].Stalled, problems[0].Reason, problems[0].Message)
	case meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady) == nil:
		c.NotReady(false, result.problems[0].Reason, result.problems[0].Message)
	default:
		return // A busy cloud says nothing new about the group.
	}
	status.Problems = nil
	for i, p := range slices.Concat(problems, result.warnings) {
		if i < maxProblems {
			status.Problems = append(status.Problems, v1alpha1.Problem{Reason: p.Reason, Message: conditions.Bound(p.Message), Warning: i >= len(problems)})
		}
	}
}
