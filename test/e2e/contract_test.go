package e2e

import (
	"context"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers"
	"github.com/managednode/operator/providers"
)

// taskCloud is the least that a provider can be: it answers an order with a
// task id alone, takes boot data only with the order, and has room for one machine.
type taskCloud struct {
	joinsNodes bool

	mu       sync.Mutex
	wake     providers.Listener
	order    *providers.CreateRequest
	userData []byte
	machines []*providers.Machine
}

func (c *taskCloud) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	if c.order != nil {
		c.wake(c.order.Owner)
	}
}

func (*taskCloud) Serves(v1alpha1.Provider) bool          { return true }
func (*taskCloud) SecretNames(v1alpha1.Provider) []string { return nil }
func (*taskCloud) Close(string)                           {}
func (*taskCloud) Forget(providers.Owner)                 {}
func (*taskCloud) Shutdown()                              {}
func (c *taskCloud) Listen(l providers.Listener)          { c.change(func() { c.wake = l }) }

func (c *taskCloud) Open(string, v1alpha1.Provider, map[string]providers.Secret) (providers.Cloud, error) {
	return c, nil
}

func (c *taskCloud) Traits() providers.Traits {
	return providers.Traits{JoinsNodes: c.joinsNodes, ResendAfter: time.Hour, AppearsWithin: time.Hour}
}

func (*taskCloud) Check(context.Context, []string) (string, error) { return "project", nil }

func (*taskCloud) List(context.Context, string, []string) ([]providers.Owner, error) { return nil, nil }

func (c *taskCloud) Observe(_ context.Context, _ providers.Owner, order *providers.CreateRecord) (providers.Observation, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return providers.Observation{Scope: "project", Machines: c.machines, Busy: order != nil && order.Handle == "task-1" && c.machines == nil}, nil
}

func (c *taskCloud) Create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (_ string, err error) {
	var data providers.BootData
	if err = commit(ctx, ""); err == nil && req.Boot != nil {
		data, err = req.Boot(nil)
	}
	if err == nil {
		c.change(func() { c.order, c.userData = &req, data.UserData })
	}
	return "task-1", err
}

func (c *taskCloud) setPower(power providers.Power) {
	c.change(func() {
		c.machines = []*providers.Machine{{InstanceUID: c.order.InstanceUID, ProviderID: "server-1", Size: c.order.Size, Power: power}}
	})
}

func (c *taskCloud) Delete(context.Context, *providers.Machine) error {
	c.change(func() { c.machines = nil })
	return nil
}

var _ = DescribeTable("The provider contract fits a cloud that returns only a task id", func(joinsNodes bool, wantTokens int, nodeName string) {
	cloud := &taskCloud{joinsNodes: joinsNodes}
	create(newGroup())
	startOperator(func(o *controllers.Options) { o.Providers = []providers.Provider{cloud} })
	mn := create(newNode("a", "labels: [tier=db]"))
	Eventually(latest(mn)).Should(HaveField("Status.Machine", And(Not(BeNil()), HaveField("Handle", "task-1"))))
	cloud.setPower(providers.Running)
	Expect(secrets.Match(cloud.userData)).To(Equal(!joinsNodes), "whether the order held a token")
	Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonWaitingForNode))
	Expect(tokens()).To(HaveLen(wantTokens))

	node := create(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName}, Spec: corev1.NodeSpec{ProviderID: "server-1"},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	})
	Eventually(latest(mn)).Should(And(beReady(), HaveField("Status.NodeName", nodeName)))
	Expect(get(node).Labels).To(HaveKeyWithValue("tier", "db"))
	Eventually(tokens).Should(BeEmpty())

	deleteAll(mn)
	Eventually(gone(mn)).Should(BeTrue())
	Expect(gone(node)()).To(BeTrue())
	Expect(cloud.Observe(ctx, providers.Owner{}, nil)).To(HaveField("Machines", BeEmpty()))
},
	Entry("and takes user data with the order", false, 1, "a"),
	Entry("and joins the node itself, under a name that it picks", true, 0, "192.168.0.17"),
)
