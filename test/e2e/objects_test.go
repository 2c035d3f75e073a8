package e2e

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

const (
	ready   = v1alpha1.ConditionReady
	stalled = v1alpha1.ConditionStalled
)

func create[T client.Object](obj T) T {
	GinkgoHelper()
	Expect(k8s.Create(ctx, obj)).To(Succeed())
	return obj
}

func deleteAll(objects ...client.Object) {
	GinkgoHelper()
	for _, obj := range objects {
		Expect(k8s.Delete(ctx, obj)).To(Succeed())
	}
}

type object[T any] interface {
	*T
	client.Object
}

// latest returns a function that reads obj again.
func latest[T any, P object[T]](obj P) func() (P, error) {
	return func() (P, error) {
		fresh := P(new(T))
		return fresh, k8s.Get(ctx, client.ObjectKeyFromObject(obj), fresh)
	}
}

func get[T any, P object[T]](obj P) P {
	GinkgoHelper()
	return must(latest(obj)())
}

func edit[T any, P object[T]](obj P, change func(P)) {
	GinkgoHelper()
	Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		fresh := get(obj)
		change(fresh)
		return k8s.Update(ctx, fresh)
	})).To(Succeed())
}

func gone[T any, P object[T]](obj P) func() bool {
	return func() bool {
		_, err := latest(obj)()
		return apierrors.IsNotFound(err)
	}
}

// newGroup returns a group named lab on the spec's vCenter, with YAML laid over its spec.
func newGroup(spec ...string) *v1alpha1.NodeGroup {
	GinkgoHelper()
	group := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "lab"}, Spec: v1alpha1.NodeGroupSpec{
		Provider: v1alpha1.Provider{VSphere: vc.Spec()},
		Networks: []v1alpha1.Network{{Network: vcenter.StandardNetwork}},
	}}
	Expect(yaml.UnmarshalStrict([]byte(strings.Join(spec, "\n")), &group.Spec)).To(Succeed())
	if group.Spec.Bootstrap == nil {
		group.Spec.Bootstrap = &v1alpha1.Bootstrap{Kubeadm: &v1alpha1.Kubeadm{}}
	}
	return group
}

// newNode returns a ManagedNode in the group lab, with YAML laid over its spec.
func newNode(name string, spec ...string) *v1alpha1.ManagedNode {
	GinkgoHelper()
	mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ManagedNodeSpec{NodeGroup: "lab"}}
	Expect(yaml.UnmarshalStrict([]byte(strings.Join(spec, "\n")), &mn.Spec)).To(Succeed())
	return mn
}

func createNodes(prefix string, n int, spec ...string) (nodes []*v1alpha1.ManagedNode) {
	GinkgoHelper()
	for i := range n {
		nodes = append(nodes, create(newNode(fmt.Sprintf("%s-%03d", prefix, i), spec...)))
	}
	return nodes
}

// nodeOf names the Node that mn asks for.
func nodeOf(mn *v1alpha1.ManagedNode) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: mn.Name}}
}

func haveCondition(kind string, status metav1.ConditionStatus, reason string, mentions ...string) types.GomegaMatcher {
	fields := []types.GomegaMatcher{HaveField("Type", kind), HaveField("Status", status), HaveField("Reason", reason)}
	for _, text := range mentions {
		fields = append(fields, HaveField("Message", ContainSubstring(text)))
	}
	return HaveField("Status.Conditions", ContainElement(And(fields...)))
}

func beReady() types.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", ready), HaveField("Status", metav1.ConditionTrue))))
}

func waitFor(reason string, mentions ...string) types.GomegaMatcher {
	return haveCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, reason, mentions...)
}

func beStalled(reason string, mentions ...string) types.GomegaMatcher {
	return haveCondition(stalled, metav1.ConditionTrue, reason, mentions...)
}

// settle waits until the nodes are Ready and rid of their secrets, and the operator is at rest.
func settle(nodes ...*v1alpha1.ManagedNode) {
	GinkgoHelper()
	for _, mn := range nodes {
		Eventually(latest(mn), 20*time.Second+time.Duration(len(nodes))*2*time.Second).Should(beReady())
	}
	for _, mn := range nodes {
		Eventually(func() string { return vmOf(mn).ExtraConfig["guestinfo.userdata"] }).Should(BeEmpty())
	}
}

// readyNode creates a ManagedNode and settles it.
func readyNode(name string, spec ...string) *v1alpha1.ManagedNode {
	GinkgoHelper()
	mn := create(newNode(name, spec...))
	settle(mn)
	return get(mn)
}

func vmOf(mn *v1alpha1.ManagedNode) vcenter.VM {
	GinkgoHelper()
	vms := vc.VMs()
	i := slices.IndexFunc(vms, func(vm vcenter.VM) bool { return vm.ExtraConfig["managednode.name"] == mn.Name })
	Expect(i).To(BeNumerically(">=", 0), "no VM of "+mn.Name)
	return vms[i]
}

func guestOf(mn *v1alpha1.ManagedNode) guest.State { return fleet.State(guestID(vmOf(mn))) }

func calls(methods ...string) func() int { return func() int { return vc.Count(methods...) } }

// eventsOf returns a function that reads the Events of obj, oldest first, each as "reason: message".
func eventsOf(obj client.Object) func() []string {
	return func() (found []string) {
		var list corev1.EventList
		Expect(k8s.List(ctx, &list, client.MatchingFields{"involvedObject.name": obj.GetName()})).To(Succeed())
		slices.SortFunc(list.Items, func(a, b corev1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
		for _, e := range list.Items {
			found = append(found, e.Reason+": "+e.Message)
		}
		return found
	}
}

func tokens() []corev1.Secret {
	var list corev1.SecretList
	Expect(k8s.List(ctx, &list, client.InNamespace(metav1.NamespaceSystem), client.MatchingFields{"type": string(corev1.SecretTypeBootstrapToken)})).To(Succeed())
	return list.Items
}

// tick moves the clock on, and removes expired tokens as the controller manager would.
func tick(d time.Duration) {
	clock.Advance(d)
	for _, token := range tokens() {
		if must(time.Parse(time.RFC3339, string(token.Data["expiration"]))).Before(clock.Now()) {
			remove(&token)
		}
	}
}

// overTime returns read, with the clock moving on by step before each reading.
func overTime[T any](step time.Duration, read func() T) func() T {
	return func() T {
		tick(step)
		return read()
	}
}

func current[T any, P object[T]](obj P) func() P { return func() P { return get(obj) } }

// pass lets d go by, in steps small enough for the operator to act in between.
func pass(d, step time.Duration) {
	GinkgoHelper()
	end := clock.Now().Add(d)
	Eventually(overTime(step, clock.Now), time.Minute).Should(BeTemporally(">=", end))
}

func duration(d time.Duration) *v1alpha1.Duration {
	return &v1alpha1.Duration{Duration: metav1.Duration{Duration: d}}
}

// closedPort returns the URL of a loopback port that was ours a moment ago.
func closedPort() string {
	server := httptest.NewTLSServer(nil)
	server.Close()
	return server.URL
}
