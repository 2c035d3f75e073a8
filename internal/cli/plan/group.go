package plan

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/all"
)

type group struct {
	*object
	v1alpha1.NodeGroup
	// applied is the group as the operator will see it, and before as the cluster has it now.
	applied, before *spec.Group
	orphans         sets.Set[string]
	usage           spec.Usage
	health          rollout.Tally
	// secretsInFiles are those of its guests' credentials that the files define.
	secretsInFiles []string
	// failed are the members that halt its rollout.
	failed []rollout.Member
}

// check does as much of the operator's check as needs no cloud.
func (g *group) check(ctx context.Context, joins Bootstrap) {
	if g.refused() {
		return
	}
	messages := g.placeholders()
	if len(messages) > 0 {
		g.item.refuse(v1alpha1.ReasonInvalidSpec, messages...)
		return
	}
	described := spec.NewGroup(&g.NodeGroup, all.Describe)
	err := described.Check()
	if described.Nodeadm {
		err = providers.Combine(err, bootstrap.CheckUserData(&g.NodeGroup, cloudinit.Nodeadm{}))
	} else if g.Spec.Bootstrap != nil {
		err = providers.Combine(err, joins.Check(ctx, &g.NodeGroup))
	}
	var reason string
	for _, p := range problem.All(err) {
		if p.Stalled {
			reason, messages = cmp.Or(reason, p.Reason), append(messages, p.Message)
		} else {
			g.item.note("Its join method was not checked: %s", p.Message)
		}
	}
	if reason != "" {
		g.item.refuse(reason, messages...)
		return
	}
	if g.unchecked() {
		g.item.unknown("credentials, image, placement and networks are checked in the cloud once it is applied")
	} else if p := lifecycle.GroupProblem(g.checked()); p != nil {
		g.item.note("%s", p.Message)
	}
}

// unchecked reports whether the files name something in the cloud that the operator has yet to look up.
func (g *group) unchecked() bool {
	before := beforeApply(g.object, &g.NodeGroup)
	sameNetwork := func(a, b v1alpha1.Network) bool { return a.Network == b.Network }
	return !g.stored || !equality.Semantic.DeepEqual(before.Spec.Provider, g.Spec.Provider) || !slices.EqualFunc(before.Spec.Networks, g.Spec.Networks, sameNetwork)
}

// checked returns the group with the status that the operator's check is expected to give it. An edit may fix what it reports now.
func (g *group) checked() *v1alpha1.NodeGroup {
	out := g.DeepCopy()
	out.Finalizers = []string{v1alpha1.InUseFinalizer}
	c := conditions.Writer{Conditions: &out.Status.Conditions, Generation: out.Generation}
	switch stalled := meta.FindStatusCondition(g.Status.Conditions, v1alpha1.ConditionStalled); {
	case g.refused() && g.edited:
		c.NotReady(true, g.item.Reason, "its manifest is refused. Fix that first")
	case stalled != nil && !g.edited:
		c.NotReady(true, stalled.Reason, stalled.Message)
	default:
		c.Ready(v1alpha1.ReasonResolved, "")
	}
	return out
}
