package plan

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

type group struct {
	*object
	v1alpha1.NodeGroup
	// before is the group as the cluster has it now.
	before  *v1alpha1.NodeGroup
	orphans sets.Set[string]
	sizes   sizeList
	// failedUpdates names the members that halt its rollout.
	failedUpdates []string
	// repairBudgets remembers whether more members are unhealthy than repair allows.
	repairBudgets map[budgetKey]bool
}

func (g *group) lacks() map[providers.Feature]string {
	lacks := map[providers.Feature]string{}
	for _, u := range g.Status.Unsupported {
		lacks[providers.Feature(u.Feature)] = u.Why
	}
	return lacks
}

func (g *group) hasFlavors() bool { return traitsOf(&g.NodeGroup).flavors }

func (g *group) stock() []v1alpha1.Offering {
	return flavors.List(g.Status.Offerings, g.Spec.Limits.Max)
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
	err := cmp.Or(spec.CheckGroupFeatures(&g.NodeGroup, g.lacks()), spec.CheckPools(&g.NodeGroup))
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
	} else if p := g.problem(); p != nil {
		g.item.note("%s", p.Message)
	}
}

// problem says why the group would make no machine. An edit may mend what its status complains of.
func (g *group) problem() *problem.Problem {
	stalled := meta.FindStatusCondition(g.Status.Conditions, v1alpha1.ConditionStalled)
	switch {
	case g.DeletionTimestamp != nil:
		return problem.Stalledf(v1alpha1.ReasonGroupNotReady, "NodeGroup %s has been deleted and makes no new machines; apply it again", g.Name)
	case g.refused() && g.edited:
		return problem.Stalledf(v1alpha1.ReasonGroupNotReady, "NodeGroup %s is refused; mend it first", g.Name)
	case stalled != nil && !g.edited:
		return problem.Stalledf(v1alpha1.ReasonGroupNotReady, "NodeGroup %s is not ready: %s", g.Name, stalled.Message)
	}
	return nil
}
