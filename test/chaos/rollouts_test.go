//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

const (
	maxUnavailable = 3
	// lastPatch is a patch version that no edit has asked for before the last rollout.
	lastPatch = 9
	// decisionTime is the real time by which a status write may follow the operator's look at the other nodes.
	decisionTime = 2 * time.Second
)

// rollOut edits the version of a group, which upgrades each node that has no version of its own.
func (u *user) rollOut(ctx context.Context, group *v1alpha1.NodeGroup, patch int) {
	version := v1alpha1.KubernetesVersion(fmt.Sprint(clusterMinor, ".", patch))
	if group.Spec.Bootstrap == nil {
		return
	}
	edit := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"kubernetesVersion": %q}}`, version))
	persist(ctx, func() error {
		return u.k8s.Patch(ctx, &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: group.Name}}, edit)
	})
	group.Spec.KubernetesVersion = version
	u.journal.edits.add(string(rollOut), 1)
	u.journal.note("USER %s %s: %s", rollOut, group.Name, version)
}

// upgradeAll gives all nodes a new version at once. Among the faults, a group seldom has more Ready nodes with an update due than it may take down.
func (r *run) upgradeAll(ctx context.Context) {
	r.journal.note("STAGE upgrading every node")
	for _, c := range r.monitor.clouds {
		r.user.rollOut(ctx, c.group(), lastPatch)
	}
	for _, s := range r.user.slots {
		if s.spec != nil && s.spec.KubernetesVersion != "" {
			s.spec.KubernetesVersion, s.dirty = "", true
		}
	}
	r.await(ctx, r.unsettled)
}

// availability follows the ManagedNodes, by name, in the order in which the API server has stored their versions.
type availability map[string]sighting

type sighting struct {
	*v1alpha1.ManagedNode
	// downSince is zero while it is Ready, is stopped on purpose or has no machine.
	downSince time.Time
}

// disruption returns the operation that takes a node out of service for an update or a repair, or nil.
func disruption(mn *v1alpha1.ManagedNode) *v1alpha1.Operation {
	op := mn.Status.Operation
	if op == nil || op.Ended || !slices.Contains([]v1alpha1.UpdateAction{v1alpha1.ActionUpgrade, v1alpha1.ActionReboot, v1alpha1.ActionReplace}, op.Action) {
		return nil
	}
	return op
}

// see reports whether mn has just begun to take a healthy node out of service, and whether its group could not afford that.
func (a availability) see(mn *v1alpha1.ManagedNode, now time.Time) (began bool, found []violation) {
	was, is := a[mn.Name], sighting{ManagedNode: mn}
	if phase := mn.Status.Phase; mn.Status.Machine != nil && phase != v1alpha1.PhaseReady && phase != v1alpha1.PhaseStopped {
		if is.downSince = was.downSince; is.downSince.IsZero() {
			is.downSince = now
		}
	}
	a[mn.Name] = is
	// The operator may know that the Node is down before the status says so.
	if op := disruption(mn); op == nil || op.OverBudget || op.Repair || was.ManagedNode == nil || was.Status.Phase != v1alpha1.PhaseReady || disruption(was.ManagedNode) != nil {
		return false, nil
	}
	down := map[string]bool{}
	for _, other := range a {
		if other.Spec.NodeGroup == mn.Spec.NodeGroup && other.OwnerName() != mn.OwnerName() &&
			(disruption(other.ManagedNode) != nil || !other.downSince.IsZero() && now.Sub(other.downSince) > decisionTime) {
			down[other.OwnerName()] = true
		}
	}
	if len(down) >= maxUnavailable {
		found = []violation{{fewDown, fmt.Sprintf("the %s of %s began while %v were unavailable", mn.Status.Operation.Action, mn.Name, slices.Sorted(maps.Keys(down)))}}
	}
	return true, found
}

func TestRuleOnAvailability(t *testing.T) {
	node := func(name, group string, phase v1alpha1.Phase, action v1alpha1.UpdateAction) *v1alpha1.ManagedNode {
		mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ManagedNodeSpec{NodeGroup: group}}
		if mn.Status.Phase, mn.Status.Machine = phase, (&v1alpha1.MachineRecord{}); action != "" {
			mn.Status.Operation = &v1alpha1.Operation{Action: action}
		}
		return mn
	}
	for _, tt := range []struct {
		third   *v1alpha1.ManagedNode
		mention string
	}{
		{node("c", "lab", v1alpha1.PhaseUpdating, v1alpha1.ActionUpgrade), "[a b c]"},
		{node("c", "lab", v1alpha1.PhaseJoining, ""), "[a b c]"},
		{node("c", "lab", v1alpha1.PhaseReady, v1alpha1.ActionReconfigure), ""},
		{node("c", "lab", v1alpha1.PhaseStopped, ""), ""},
		{node("c", "other", v1alpha1.PhaseNotReady, ""), ""},
	} {
		a, start := availability{}, time.Now()
		for _, mn := range []*v1alpha1.ManagedNode{
			node("a", "lab", v1alpha1.PhaseUpdating, v1alpha1.ActionReboot), node("b", "lab", v1alpha1.PhaseNotReady, ""), tt.third, node("d", "lab", v1alpha1.PhaseReady, ""),
		} {
			a.see(mn, start)
		}
		_, found := a.see(node("d", "lab", v1alpha1.PhaseUpdating, v1alpha1.ActionReplace), start.Add(time.Minute))
		expect(t, found, fewDown, tt.mention)
	}
}
