package plan

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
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
	// failed are the members that halt its rollout.
	failed []rollout.Member
}

// check does as much of the operator's check as needs no cloud.
func (g *group) check(ctx context.Context, bootstrap Bootstrap) {
	if g.refused() {
		return
	}
	if messages := g.placeholders(); len(messages) > 0 {
		g.item.refuse(v1alpha1.ReasonInvalidSpec, messages...)
		return
	}
	err := spec.NewGroup(&g.NodeGroup, all.Describe).Check()
	if err == nil && g.Spec.Bootstrap != nil {
		err = bootstrap.Check(ctx, &g.NodeGroup)
	}
	switch p := problem.Of(err); {
	case p == nil:
	case p.Stalled:
		g.item.refuse(p.Reason, p.Message)
		return
	default:
		g.item.note("Its way of joining was not checked: %s", p.Message)
	}
	if !g.stored {
		g.item.note("Credentials, image, placement and networks are checked in the cloud once it is applied")
	} else if p := lifecycle.GroupProblem(g.checked()); p != nil {
		g.item.note("%s", p.Message)
	}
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
