//go:build upgrade

// Package upgrade creates nodes with a released operator, and then hands them to the operator in this checkout.
package upgrade

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
)

var managerBinary = flag.String("manager", filepath.Join(sandbox.Root(), "bin", "manager"), "The absolute path of the manager to upgrade to.")

func TestUpgrade(t *testing.T) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	if os.Getenv("RELEASES") == "" {
		t.Fatal("RELEASES is not set; run this through make test-upgrade")
	}
	for release := range strings.SplitSeq(os.Getenv("RELEASES"), "\n") {
		t.Run(filepath.Base(release), func(t *testing.T) {
			for provider, newFixture := range map[string]func(*env) fixture{
				sandbox.VSphere: vsphereFixture, sandbox.Bizfly: bizflyFixture, sandbox.Huawei: huaweiFixture,
			} {
				// Each has its own cluster, because the simulated clouds hand out the same addresses.
				t.Run(provider, func(t *testing.T) {
					t.Parallel()
					e := newEnv(t, provider)
					e.fixture = newFixture(e)
					upgradeFrom(e, release)
				})
			}
		})
	}
}

func upgradeFrom(e *env, release string) {
	states := storedStates(e)
	e.require("the release creates nodes", func(e *env) {
		e.install(filepath.Join(release, "config"))
		e.startManager(filepath.Join(release, "bin", "manager"))
		createNodes(e, states)
	})
	for _, s := range states {
		e.require("the release stores "+s.name, func(e *env) { s.store(e, s.node) })
	}
	e.require("the upgrade touches nothing", func(e *env) { switchOver(e, states) })

	for _, group := range e.groups() {
		e.editGroup(group.Name, func(g *v1alpha1.NodeGroupSpec) { g.Rollout.MinReady = &metav1.Duration{} })
	}
	for _, edit := range e.fixture.equivalentEdits {
		e.run("no update follows "+edit.name, func(e *env) { checkEquivalentEdit(e, edit) })
	}
	for _, edit := range e.fixture.realEdits {
		e.run("an update is due after "+edit.name, func(e *env) { checkRealEdit(e, edit) })
	}
	if len(e.group(pooledGroup).Spec.SSHAuthorizedKeys) > 0 {
		e.run("an SSH key is changed in place", checkKeyRotation)
	}
	e.run("an edit reaches the nodes, and they can be replaced", checkReplacement)
	for _, s := range states {
		e.run(s.name+" "+s.outcome, func(e *env) { s.check(e, s.node) })
	}
	e.run("deleting leaves nothing", checkDeletion)
	e.Expect(string(e.manager.log.Contents())).NotTo(MatchRegexp(`is forbidden|Sandbox\.|panic`), "the operator lacks a permission, or crashed")
}

func createNodes(e *env, states []state) {
	for _, secret := range sandbox.Secrets(e.cloud) {
		e.create(secret)
	}
	for _, g := range e.fixture.groups {
		e.createGroup(g)
	}
	// Each state has its own group, because a failed or running update blocks the others in its group.
	for _, s := range states {
		g := e.fixture.basicGroup
		g.name, g.nodes = s.node, map[string]string{s.node: "updatePolicy: " + string(s.policy)}
		e.createGroup(g)
	}
	for _, mn := range e.managedNodes() {
		e.await(mn.Name, beUpToDate())
	}
	for _, edit := range e.fixture.releaseEdits {
		edit.apply(e)
	}
}

// switchOver follows the upgrade steps in docs/guides/install.md.
func switchOver(e *env, states []state) {
	e.eventually(e.unfinishedJoins).Should(BeEmpty())
	e.Expect(e.manager.process.Stop()).To(Succeed())
	before := e.snapshot()

	e.install(filepath.Join(sandbox.Root(), "config"))
	e.restoreWithoutStatus(restoredNode)
	for _, s := range states {
		if s.restored {
			e.restoreWithoutStatus(s.node)
		}
	}
	e.expectNoUpdate(func() {
		e.startManager(*managerBinary)
		e.await(restoredNode, beUpToDate())
	})
	for _, s := range states {
		e.awaitReconcile(s.node)
		e.await(s.node, s.stored)
	}
	e.expectUntouched(before)
}

func checkEquivalentEdit(e *env, edit edit) {
	before := e.snapshot()
	e.expectNoUpdate(func() { edit.apply(e) })
	e.expectUntouched(before)
}

// checkRealEdit takes its edit back, so that the next one also meets the machines that the release made.
func checkRealEdit(e *env, edit edit) {
	before, original := e.snapshot(), e.group(pooledGroup).Spec
	defer func() {
		e.editGroup(pooledGroup, func(g *v1alpha1.NodeGroupSpec) { *g = original })
		e.await(pooledNode, beUpToDate())
		e.await(restoredNode, beUpToDate())
		e.expectUntouched(before)
	}()
	e.editGroup(pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.UpdatePolicy = v1alpha1.UpdatePolicyManual })
	edit.apply(e)
	e.await(pooledNode, needUpdate())
	e.await(restoredNode, needUpdate())
}

func checkKeyRotation(e *env) {
	const next = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl carol@example.test"
	before, keys := e.snapshot(), e.group(pooledGroup).Spec.SSHAuthorizedKeys
	keysOf := func(name string) []string { return e.fleet.StateOfNode(e.managedNode(name).Status.NodeName).SSHKeys }
	e.Expect(keysOf(pooledNode)).To(ConsistOf(keys))
	e.editGroup(pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.SSHAuthorizedKeys = []string{keys[0], next} })
	for _, name := range []string{pooledNode, restoredNode} {
		e.eventually(func() []string { return keysOf(name) }).Should(ConsistOf(keys[0], next))
		e.await(name, And(beUpToDate(), HaveField("ProviderID", before.Nodes[name].ProviderID)))
	}
	e.Expect(e.snapshot().Machines).To(Equal(before.Machines))
}

func checkReplacement(e *env) {
	before := e.snapshot()
	e.editGroup(pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Kubelet.MaxPods = new(int32(editedMaxPods)) })
	for _, name := range []string{pooledNode, restoredNode} {
		e.awaitMaxPods(name, before.Nodes[name].ProviderID, editedMaxPods)
		old := e.managedNode(name).Status.ProviderID
		e.askForReplacement(name)
		e.awaitReplacement(name, old, editedMaxPods)
		e.Expect(e.managedNode(name).Status.Addresses[0]).To(Equal(before.Nodes[name].Addresses[0]), "the address from the pool")
	}
	after := e.snapshot()
	e.Expect(after.Machines).To(HaveLen(len(before.Machines)))
	for _, s := range []snapshot{before, after} {
		delete(s.Nodes, pooledNode)
		delete(s.Nodes, restoredNode)
	}
	e.Expect(after.Nodes).To(BeComparableTo(before.Nodes), "the nodes of other groups")
}

func checkDeletion(e *env) {
	e.Expect(e.cluster.Client.DeleteAllOf(e.t.Context(), &v1alpha1.ManagedNode{})).To(Succeed())
	e.Expect(e.cluster.Client.DeleteAllOf(e.t.Context(), &v1alpha1.NodeGroup{})).To(Succeed())
	e.eventually(func() int { return len(e.managedNodes()) + len(e.groups()) }).Should(BeZero())
	e.Expect(e.cloud.Leftovers()).To(BeEmpty())
	var nodes corev1.NodeList
	e.list(&nodes)
	e.Expect(nodes.Items).To(BeEmpty())
}
