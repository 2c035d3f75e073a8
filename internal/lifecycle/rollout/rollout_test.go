package rollout

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
)

func reasonOf(p *problem.Problem) string {
	if p == nil {
		return ""
	}
	return p.Reason
}

func TestBudget(t *testing.T) {
	const goes, waits, halts = "", v1alpha1.ReasonWaitingForTurn, v1alpha1.ReasonUpdatesHalted
	var (
		ready    = Member{Name: "ready"}
		down     = Member{Name: "down", Down: true}
		updating = Member{Name: "updating", Down: true, Updating: true}
		updated  = Member{Name: "updated", Updated: true}
		failed   = Member{Name: "failed", Failed: true}
		crashed  = Member{Name: "crashed", Down: true, Updated: true, Failed: true}
	)
	for _, c := range []struct {
		name           string
		maxUnavailable int32
		self           Member
		peers          []Member
		update, repair string
	}{
		{"all are available", 0, ready, []Member{ready}, goes, goes},
		{"another is being updated", 0, ready, []Member{updating}, waits, waits},
		{"another is down", 1, ready, []Member{down}, waits, goes},
		{"another has not been Ready for minReady", 1, ready, []Member{updated}, waits, goes},
		{"there is room beside one that is down", 2, ready, []Member{down}, goes, goes},
		{"each cause counts", 3, ready, []Member{down, updating, updated}, waits, goes},
		{"a node that is down costs nothing", 1, down, []Member{down, updating}, goes, waits},
		{"a node within its own minReady still serves", 1, updated, []Member{down}, waits, goes},
		{"a failed update halts in spite of room", 5, ready, []Member{failed}, halts, halts},
		{"a failure within minReady halts", 5, ready, []Member{crashed}, halts, halts},
		{"a halt spares those that are down for another reason", 5, down, []Member{crashed}, halts, halts},
		{"failed nodes do not wait for each other", 1, crashed, []Member{crashed, updating}, goes, goes},
		{"a failed node that is Ready needs room", 1, failed, []Member{down}, waits, goes},
		{"a replacement starts over during a halt", 1, updating, []Member{crashed}, goes, goes},
	} {
		group := &v1alpha1.NodeGroup{Spec: v1alpha1.NodeGroupSpec{MaxUnavailable: c.maxUnavailable}}
		if update, repair := reasonOf(MayUpdate(group, c.self, c.peers)), reasonOf(MayRepair(group, c.self, c.peers)); update != c.update || repair != c.repair {
			t.Errorf("%s: an update gets %q and a repair %q, not %q and %q", c.name, update, repair, c.update, c.repair)
		}
	}
}

func TestTheMessageNamesThoseThatAreDown(t *testing.T) {
	peers := []Member{{Name: "d", Down: true}, {Name: "c", Down: true}, {Name: "b", Down: true}, {Name: "a", Down: true, Updating: true}, {Name: "e", Down: true},
		{Name: "f", Down: true}, {Name: "g", Down: true}}
	NewWithT(t).Expect(MayUpdate(&v1alpha1.NodeGroup{}, Member{}, peers)).To(MatchError(ContainSubstring("of 1: b, c, d, e, f and 1 more.")))
}

func TestMemberOf(t *testing.T) {
	const ready = v1alpha1.PhaseReady
	machine := &v1alpha1.MachineRecord{}
	for _, c := range []struct {
		status  v1alpha1.ManagedNodeStatus
		want    Member
		matters bool
	}{
		{v1alpha1.ManagedNodeStatus{Phase: ready, Machine: machine}, Member{}, false},
		{v1alpha1.ManagedNodeStatus{Phase: v1alpha1.PhaseFailed}, Member{}, false},
		{v1alpha1.ManagedNodeStatus{Phase: v1alpha1.PhaseJoining, Machine: machine}, Member{Down: true}, true},
		{v1alpha1.ManagedNodeStatus{Phase: ready, Operation: &v1alpha1.Operation{}}, Member{Updating: true}, true},
		{v1alpha1.ManagedNodeStatus{Phase: ready, Operation: &v1alpha1.Operation{Failure: "x", Ended: true}}, Member{Failed: true}, true},
		{v1alpha1.ManagedNodeStatus{Phase: ready, Machine: machine, Updated: &v1alpha1.Updated{Failure: "x"}}, Member{Updated: true, Failed: true}, true},
	} {
		NewWithT(t).Expect(MemberOf(&v1alpha1.ManagedNode{Status: c.status})).To(And(Equal(c.want), HaveField("Matters()", c.matters)))
	}
	deleted := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}, Status: v1alpha1.ManagedNodeStatus{Phase: ready, Machine: machine}}
	NewWithT(t).Expect(MemberOf(deleted).Down).To(BeTrue())
}

func TestTrack(t *testing.T) {
	g, group := NewWithT(t), &v1alpha1.NodeGroup{}
	at := func(seconds int64) time.Time { return time.Unix(1_000_000+seconds, 0) }
	updated := &v1alpha1.Updated{}
	for _, step := range []struct {
		health Health
		left   time.Duration
		failed bool
	}{
		{Health{Now: at(0)}, time.Minute, false},
		{Health{Now: at(20), LastTransition: at(500)}, 40 * time.Second, false}, // The kubelet's clock is ahead.
		{Health{Now: at(70), LastTransition: at(50)}, 40 * time.Second, false},
		{Health{Now: at(80), Problem: "kubelet stopped"}, 0, true},
		{Health{Now: at(900), Problem: "something else"}, 0, true},
		{Health{Now: at(1000)}, time.Minute, true},
	} {
		var left time.Duration
		updated, left = Track(group, *updated, step.health)
		g.Expect(left).To(Equal(step.left))
		failed := updated.Failure != ""
		g.Expect(failed).To(Equal(step.failed))
	}
	g.Expect(updated.Failure).To(HaveSuffix("kubelet stopped"))
	updated, _ = Track(group, *updated, Health{Now: at(1060)})
	g.Expect(updated).To(BeNil())

	group.Spec.Rollout.MinReady = &metav1.Duration{}
	updated, _ = Track(group, v1alpha1.Updated{}, Health{Now: at(0)})
	g.Expect(updated).To(BeNil())
}
