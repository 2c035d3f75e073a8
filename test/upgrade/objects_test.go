//go:build upgrade

package upgrade

import (
	"fmt"
	"maps"
	"slices"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apitypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
)

// strict makes a field that the installed CRD lacks an error. The API server would otherwise drop it.
const strict = client.FieldValidation(metav1.FieldValidationStrict)

func (e *env) create(obj client.Object) {
	e.t.Helper()
	e.Expect(e.cluster.Client.Create(e.t.Context(), obj, strict)).To(Succeed())
}

func (e *env) get(name string, obj client.Object) {
	e.t.Helper()
	e.Expect(e.cluster.Client.Get(e.t.Context(), client.ObjectKey{Namespace: obj.GetNamespace(), Name: name}, obj)).To(Succeed())
}

func (e *env) list(list client.ObjectList, options ...client.ListOption) {
	e.t.Helper()
	e.Expect(e.cluster.Client.List(e.t.Context(), list, options...)).To(Succeed())
}

// patch sends only what change has changed, so that the rest stays as the release stored it.
func (e *env) patch(obj client.Object, change func()) {
	e.t.Helper()
	original, _ := obj.DeepCopyObject().(client.Object) // A copy has the type of its original.
	change()
	e.Expect(e.cluster.Client.Patch(e.t.Context(), obj, client.MergeFrom(original), strict)).To(Succeed())
}

func (e *env) managedNode(name string) *v1alpha1.ManagedNode {
	mn := &v1alpha1.ManagedNode{}
	e.get(name, mn)
	return mn
}

func (e *env) managedNodes() []v1alpha1.ManagedNode {
	var list v1alpha1.ManagedNodeList
	e.list(&list)
	return list.Items
}

func (e *env) group(name string) *v1alpha1.NodeGroup {
	group := &v1alpha1.NodeGroup{}
	e.get(name, group)
	return group
}

func (e *env) groups() []v1alpha1.NodeGroup {
	var list v1alpha1.NodeGroupList
	e.list(&list)
	return list.Items
}

// node returns the Node of a ManagedNode, or an empty one if it has none.
func (e *env) node(mn *v1alpha1.ManagedNode) *corev1.Node {
	node := &corev1.Node{}
	if name := mn.Status.NodeName; name != "" {
		e.Expect(client.IgnoreNotFound(e.cluster.Client.Get(e.t.Context(), client.ObjectKey{Name: name}, node))).To(Succeed())
	}
	return node
}

func (e *env) createGroup(g group) {
	obj := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: g.name}, Spec: v1alpha1.NodeGroupSpec{
		Provider: *g.provider.DeepCopy(), UpdatePolicy: v1alpha1.UpdatePolicyReplace,
	}}
	e.Expect(yaml.UnmarshalStrict([]byte(g.spec), &obj.Spec)).To(Succeed())
	e.create(obj)
	for _, name := range slices.Sorted(maps.Keys(g.nodes)) {
		mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ManagedNodeSpec{NodeGroup: g.name}}
		e.Expect(yaml.UnmarshalStrict([]byte(g.nodes[name]), &mn.Spec)).To(Succeed())
		e.create(mn)
	}
}

func (e *env) editGroup(name string, change func(*v1alpha1.NodeGroupSpec)) {
	e.t.Helper()
	group := e.group(name)
	e.patch(group, func() { change(&group.Spec) })
}

func (e *env) editNode(name string, change func(*v1alpha1.ManagedNodeSpec)) {
	e.t.Helper()
	mn := e.managedNode(name)
	e.patch(mn, func() { change(&mn.Spec) })
}

func (e *env) annotate(name, key, value string) {
	mn := e.managedNode(name)
	e.patch(mn, func() { metav1.SetMetaDataAnnotation(&mn.ObjectMeta, key, value) })
}

// restoreWithoutStatus replaces a ManagedNode with a copy from a backup. No manager may be running.
func (e *env) restoreWithoutStatus(name string) {
	mn := e.managedNode(name)
	e.Expect(e.cluster.Client.Patch(e.t.Context(), mn, client.RawPatch(apitypes.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))).To(Succeed())
	e.Expect(e.cluster.Client.Delete(e.t.Context(), mn)).To(Succeed())
	e.create(&v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: mn.Spec})
}

// runProtectedPod runs a pod on a node, with a disruption budget that forbids its eviction.
func (e *env) runProtectedPod(name, on string) {
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{"app": name}}
	e.create(&corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		NodeName: e.managedNode(on).Status.NodeName, Containers: []corev1.Container{{Name: "app", Image: "images.test/app"}},
	}})
	e.create(&policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
	}})
	e.eventually(func() corev1.PodPhase { return e.pod(name).Status.Phase }).Should(Equal(corev1.PodRunning))
}

func (e *env) pod(name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault}}
	e.get(name, pod)
	return pod
}

func (e *env) deleteBudget(name string) {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}}
	e.Expect(e.cluster.Client.Delete(e.t.Context(), budget)).To(Succeed())
}

// await waits until a ManagedNode's status describes its current spec, and matches.
func (e *env) await(name string, matcher types.GomegaMatcher) {
	e.t.Helper()
	e.eventually(func() (v1alpha1.ManagedNodeStatus, error) {
		select {
		case <-e.manager.process.Exited:
			return v1alpha1.ManagedNodeStatus{}, StopTrying("the manager has exited")
		default:
		}
		mn := e.managedNode(name)
		if mn.Status.ObservedGeneration != mn.Generation {
			return mn.Status, fmt.Errorf("generation %d has not been observed", mn.Generation)
		}
		return mn.Status, nil
	}).Should(matcher, "ManagedNode "+name)
}

// awaitReplacement waits until a node is up to date on another machine, whose kubelet has the given maxPods.
func (e *env) awaitReplacement(name, oldProviderID string, maxPods int32) {
	e.t.Helper()
	e.await(name, And(beUpToDate(), HaveField("ProviderID", Not(Equal(oldProviderID)))))
	e.Expect(e.node(e.managedNode(name)).Status.Capacity.Pods().Value()).To(BeEquivalentTo(maxPods))
}

func haveCondition(kind string) types.GomegaMatcher {
	return HaveField("Conditions", ContainElement(And(HaveField("Type", kind), HaveField("Status", metav1.ConditionTrue))))
}

func haveReason(reason string) types.GomegaMatcher {
	return HaveField("Conditions", ContainElement(HaveField("Reason", reason)))
}

func beUpToDate() types.GomegaMatcher {
	return And(
		haveCondition(v1alpha1.ConditionReady), haveCondition(v1alpha1.ConditionUpToDate),
		HaveField("Update", BeNil()), HaveField("Operation", BeNil()),
	)
}

// needUpdate matches a Ready node whose update is due and has not begun.
func needUpdate() types.GomegaMatcher {
	return And(
		haveCondition(v1alpha1.ConditionReady), HaveField("Operation", BeNil()),
		HaveField("Update", Not(BeNil())), HaveField("Update.Action", BeElementOf(v1alpha1.ActionReplace, v1alpha1.ActionReconfigure)),
	)
}

// awaitMaxPods waits until a node's kubelet has a new maxPods. Only a cloud that manages the kubelet needs another machine for that.
func (e *env) awaitMaxPods(name, oldProviderID string, maxPods int32) {
	e.t.Helper()
	if e.group(e.managedNode(name).Spec.NodeGroup).Spec.Bootstrap == nil {
		e.awaitReplacement(name, oldProviderID, maxPods)
		return
	}
	e.eventually(func() int64 { return e.node(e.managedNode(name)).Status.Capacity.Pods().Value() }).Should(BeEquivalentTo(maxPods))
	e.await(name, And(beUpToDate(), HaveField("ProviderID", oldProviderID)))
}

func (e *env) askForReplacement(name string) {
	e.annotate(name, v1alpha1.ReplaceAnnotation, e.managedNode(name).Status.Machine.InstanceUID)
}
