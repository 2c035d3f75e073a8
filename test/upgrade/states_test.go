//go:build upgrade

package upgrade

import (
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/guest"
)

const (
	// editedMaxPods is a kubelet setting that no fixture has. In the release it takes a new machine on every provider.
	editedMaxPods = 33
	// unjoinedNode is the node whose replacement never boots.
	unjoinedNode = "failed-replacement"
)

// state is a state other than "up to date" in which the release leaves a node.
type state struct {
	name, outcome string
	node          string
	policy        v1alpha1.UpdatePolicy
	// store brings the node into the state, under the release.
	store func(e *env, node string)
	// restored says that the ManagedNode loses its status at the upgrade.
	restored bool
	// stored matches the node's status right after the upgrade.
	stored types.GomegaMatcher
	// check takes the node further, after all other nodes have been edited.
	check func(e *env, node string)
}

func storedStates(e *env) []state {
	states := []state{{
		name: "a replacement that did not join", outcome: "is not retried",
		node: unjoinedNode, policy: v1alpha1.UpdatePolicyReplace,
		store: storeFailedReplacement, stored: haveFailedOnce(), check: checkNotRetried,
	}, {
		name: "an update that waits for approval", outcome: "runs once approved",
		node: "unapproved", policy: v1alpha1.UpdatePolicyManual,
		store: storeDueUpdate, stored: needUpdate(), check: checkApproval,
	}, {
		name: "an update that InPlace did not allow", outcome: "still needs approval",
		node: "not-in-place", policy: v1alpha1.UpdatePolicyInPlace,
		store: storeDueUpdate, stored: needUpdate(), check: checkApproval,
	}, {
		name: "an update that only the Node records", outcome: "ends when its edit is taken back",
		node: "unapproved-restored", policy: v1alpha1.UpdatePolicyManual, restored: true,
		store: storeDueUpdate, stored: needUpdate(), check: checkRevert,
	}, {
		name: "a used force-delete annotation", outcome: "no longer overrides a budget",
		node: "forced", policy: v1alpha1.UpdatePolicyReplace,
		store: storeForcedUpdate, stored: beUpToDate(), check: checkBudgetBlocks,
	}, {
		name: "an approved update that a budget blocks", outcome: "finishes",
		node: "blocked-approved", policy: v1alpha1.UpdatePolicyManual,
		store: storeBlockedUpdate, stored: beBlockedInFirstUpdate(), check: checkFinishes,
	}, {
		name: "an automatic update that a budget blocks", outcome: "finishes",
		node: "blocked-automatic", policy: v1alpha1.UpdatePolicyReplace,
		store: storeBlockedUpdate, stored: beBlockedInFirstUpdate(), check: checkFinishes,
	}}
	if e.fixture.failResize == nil {
		return states
	}
	// First, since the fault would also hit other nodes' calls.
	return append([]state{{
		name: "a failed resize", outcome: "is not retried",
		node: "failed-resize", policy: v1alpha1.UpdatePolicyReplace,
		store: storeFailedResize, stored: haveFailedOnce(), check: checkNotRetried,
	}}, states...)
}

func haveFailedOnce() types.GomegaMatcher {
	return And(HaveField("Operations", int32(1)), HaveField("Operation", Not(BeNil())), HaveField("Operation.Failure", Not(BeEmpty())))
}

func beBlockedInFirstUpdate() types.GomegaMatcher {
	return And(HaveField("Operations", int32(1)), HaveField("Operation", Not(BeNil())), haveReason(v1alpha1.ReasonDrainBlocked))
}

func (e *env) setMaxPods(node string, pods int32) {
	e.editNode(node, func(spec *v1alpha1.ManagedNodeSpec) { spec.Kubelet.MaxPods = &pods })
}

func (e *env) approve(node string) {
	e.await(node, needUpdate())
	e.annotate(node, v1alpha1.ApproveUpdateAnnotation, e.managedNode(node).Status.Update.ID)
}

func storeFailedResize(e *env, node string) {
	e.eventually(e.unfinishedJoins).Should(BeEmpty())
	defer e.fixture.failResize()()
	e.editNode(node, func(spec *v1alpha1.ManagedNodeSpec) { spec.VCPUs, spec.MemorySizeInMb = 8, 32768 })
	e.await(node, And(haveFailedOnce(), HaveField("Operation.Ended", true), HaveField("Phase", v1alpha1.PhaseReady)))
}

func storeFailedReplacement(e *env, node string) {
	e.fleet.Hold(guest.BeforeBoot)
	// A second hold, released at once, lets later guests boot while this one stays held.
	defer func() { e.fleet.Hold(guest.BeforeBoot)() }()
	e.editGroup(node, func(g *v1alpha1.NodeGroupSpec) {
		g.Timeouts.Join = &v1alpha1.Duration{Duration: metav1.Duration{Duration: 3 * time.Second}}
		g.Kubelet.MaxPods = new(int32(editedMaxPods))
	})
	e.await(node, And(haveFailedOnce(), haveReason(v1alpha1.ReasonJoinTimeout)))
}

func checkNotRetried(e *env, node string) {
	e.awaitReconcile(node)
	e.Expect(e.managedNode(node).Status).To(haveFailedOnce())
}

func storeDueUpdate(e *env, node string) {
	e.setMaxPods(node, editedMaxPods)
	e.await(node, needUpdate())
}

func checkApproval(e *env, node string) {
	old := e.managedNode(node).Status.ProviderID
	e.approve(node)
	e.awaitMaxPods(node, old, editedMaxPods)
}

func checkRevert(e *env, node string) {
	old := e.managedNode(node).Status.ProviderID
	e.editNode(node, func(spec *v1alpha1.ManagedNodeSpec) { spec.Kubelet.MaxPods = nil })
	e.await(node, And(beUpToDate(), HaveField("ProviderID", old)))
}

func storeForcedUpdate(e *env, node string) {
	old := e.managedNode(node).Status.ProviderID
	e.runProtectedPod(node+"-first", node)
	e.annotate(node, v1alpha1.ForceDeleteAnnotation, "true")
	e.setMaxPods(node, editedMaxPods)
	e.awaitReplacement(node, old, editedMaxPods)
	e.deleteBudget(node + "-first")
}

func checkBudgetBlocks(e *env, node string) {
	old := e.managedNode(node).Status.ProviderID
	e.runProtectedPod(node, node)
	e.askForReplacement(node)
	e.await(node, Or(haveReason(v1alpha1.ReasonDrainBlocked), HaveField("ProviderID", Not(Equal(old)))))
	e.Expect(e.managedNode(node).Status.ProviderID).To(Equal(old), "the machine was destroyed in spite of the budget")
	e.Expect(e.pod(node).DeletionTimestamp).To(BeNil())
	e.deleteBudget(node)
	e.awaitReplacement(node, old, editedMaxPods)
}

func storeBlockedUpdate(e *env, node string) {
	e.runProtectedPod(node, node)
	e.setMaxPods(node, editedMaxPods)
	if e.managedNode(node).Spec.UpdatePolicy == v1alpha1.UpdatePolicyManual {
		e.approve(node)
	}
	e.await(node, beBlockedInFirstUpdate())
}

func checkFinishes(e *env, node string) {
	old := e.managedNode(node).Status.ProviderID
	e.Expect(e.pod(node).DeletionTimestamp).To(BeNil())
	e.deleteBudget(node)
	e.awaitReplacement(node, old, editedMaxPods)
	e.Expect(e.managedNode(node).Status.Operations).To(BeEquivalentTo(1), "the update began again")
}
