//go:build upgrade

package upgrade

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
)

// probeAnnotation is an annotation for Nodes that the test changes to see that a reconcile has happened.
const probeAnnotation = "upgrade.test/probe"

// snapshot is what changes if a machine is touched.
type snapshot struct {
	// MutatingCalls counts the calls that the cloud has received, by name.
	MutatingCalls map[string]int
	Machines      []string
	Nodes         map[string]identity
}

type identity struct {
	ProviderID, NodeName string
	Addresses            []string
	NodeUID              types.UID
	BootID               string
	Cordoned             bool
}

func (e *env) snapshot() snapshot {
	s := snapshot{MutatingCalls: e.fixture.mutatingCalls(), Nodes: map[string]identity{}}
	for _, m := range e.cloud.Machines() {
		s.Machines = append(s.Machines, fmt.Sprintf("%s (%s) with %d vCPUs and %d MiB", m.Name, m.ID, m.CPUs, m.MemoryMiB))
	}
	for _, mn := range e.managedNodes() {
		node := e.node(&mn)
		s.Nodes[mn.Name] = identity{
			ProviderID: mn.Status.ProviderID, NodeName: mn.Status.NodeName, Addresses: mn.Status.Addresses,
			NodeUID: node.UID, BootID: node.Status.NodeInfo.BootID, Cordoned: node.Spec.Unschedulable,
		}
	}
	return s
}

func (e *env) expectUntouched(before snapshot) {
	e.t.Helper()
	e.Expect(e.snapshot()).To(BeComparableTo(before))
}

// unfinishedJoins lists the tokens and user data that the operator has yet to remove.
func (e *env) unfinishedJoins() (left []string) {
	var tokens corev1.SecretList
	e.list(&tokens, client.InNamespace(metav1.NamespaceSystem), client.MatchingFields{"type": string(corev1.SecretTypeBootstrapToken)})
	for _, token := range tokens.Items {
		left = append(left, token.Name)
	}
	if vc, ok := e.cloud.(sandbox.VCenter); ok {
		for _, vm := range vc.VMs() {
			if vm.ExtraConfig["guestinfo.userdata"] != "" && vm.Name != unjoinedNode {
				left = append(left, "the user data of "+vm.Name)
			}
		}
	}
	return left
}

// expectNoUpdate fails if a node of the fixture's groups reports an update, however briefly, because of action.
func (e *env) expectNoUpdate(action func()) {
	e.t.Helper()
	var list v1alpha1.ManagedNodeList
	e.list(&list)
	watcher, err := e.cluster.Client.Watch(e.t.Context(), &list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}})
	e.Expect(err).NotTo(HaveOccurred())
	reported := make(chan []string, 1)
	go func() {
		var updates []string
		for event := range watcher.ResultChan() {
			if mn, ok := event.Object.(*v1alpha1.ManagedNode); ok && mn.Status.Update != nil && slices.Contains(e.fixture.nodeNames(), mn.Name) {
				updates = append(updates, mn.Name+": "+strings.Join(mn.Status.Update.Differences, "; "))
			}
		}
		slices.Sort(updates)
		reported <- slices.Compact(updates)
	}()
	// Deferred, because the differences also explain a wait that has failed.
	defer func() {
		watcher.Stop()
		if updates := <-reported; len(updates) > 0 {
			e.t.Errorf("updates were due:\n%s", strings.Join(updates, "\n"))
		}
	}()

	action()
	e.awaitGroups()
	e.awaitReconcile(e.fixture.nodeNames()...)
	for _, name := range e.fixture.nodeNames() {
		e.await(name, beUpToDate())
	}
}

// awaitGroups waits until the nodes of the fixture's groups have been reconciled with those groups as they are now.
func (e *env) awaitGroups() {
	value := rand.String(8)
	for _, g := range e.fixture.groups {
		e.editGroup(g.name, func(spec *v1alpha1.NodeGroupSpec) {
			spec.Annotations = []v1alpha1.Annotation{v1alpha1.Annotation(probeAnnotation + "-group=" + value)}
		})
	}
	for _, g := range e.fixture.groups {
		e.eventually(func(assert Gomega) {
			group := e.group(g.name)
			assert.Expect(group.Status).To(And(HaveField("ObservedGeneration", group.Generation), haveCondition(v1alpha1.ConditionReady)))
		}).Should(Succeed())
	}
	for _, name := range e.fixture.nodeNames() {
		e.eventually(func() map[string]string { return e.node(e.managedNode(name)).Annotations }).
			Should(HaveKeyWithValue(probeAnnotation+"-group", value), "the Node of "+name)
	}
}

// awaitReconcile waits until the running manager has written the status of each node.
func (e *env) awaitReconcile(names ...string) {
	for _, name := range names {
		e.editNode(name, func(spec *v1alpha1.ManagedNodeSpec) {
			spec.Annotations = []v1alpha1.Annotation{v1alpha1.Annotation(probeAnnotation + "=" + rand.String(8))}
		})
	}
	for _, name := range names {
		e.await(name, HaveField("Conditions", Not(BeEmpty())))
	}
}
