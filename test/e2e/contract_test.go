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

// taskCloud is the least that a provider can be: it answers a create call with a
// task id alone, takes boot data only with the create call, and has room for one machine.
type taskCloud struct {
	boot providers.BootMode

	mu       sync.Mutex
	wake     func(providers.Owner)
	request  *providers.CreateRequest
	userData []byte
	machines []*providers.Machine
}

func (c *taskCloud) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	if c.request != nil {
		c.wake(c.request.Owner)
	}
}

func (c *taskCloud) factory() providers.Factory {
	return providers.Factory{
		Describe: func(v1alpha1.Provider) (providers.Description, bool) {
			return providers.Description{Capabilities: providers.Capabilities{Boot: c.boot, ResendAfter: time.Hour, AppearsWithin: time.Hour}}, true
		},
		New: func(opts providers.Options) providers.Provider {
			c.change(func() { c.wake = opts.Notify })
			return c
		},
	}
}

func (*taskCloud) Close(string)           {}
func (*taskCloud) Forget(providers.Owner) {}
func (*taskCloud) Shutdown()              {}

func (c *taskCloud) Open(string, v1alpha1.Provider, map[string]providers.Secret) (providers.Cloud, error) {
	return c, nil
}

func (*taskCloud) Check(context.Context, []string) (providers.GroupInfo, error) {
	return providers.GroupInfo{Scope: "project"}, nil
}

func (*taskCloud) Identify(_ context.Context, _ v1alpha1.ReferenceKind, name string) (v1alpha1.Reference, error) {
	return v1alpha1.Reference{ID: name}, nil
}

func (*taskCloud) List(context.Context, string, []string) ([]providers.Owner, error) { return nil, nil }

func (c *taskCloud) Observe(_ context.Context, _ providers.Owner, record *providers.CreateRecord) (providers.Observation, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return providers.Observation{Scope: "project", Machines: c.machines, Busy: record != nil && record.Handle == "task-1" && c.machines == nil}, nil
}

func (c *taskCloud) Create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (_ providers.CreateResult, err error) {
	var data providers.BootData
	if err = commit(ctx, ""); err == nil && req.Boot != nil {
		data, err = req.Boot(providers.BootFacts{})
	}
	if err == nil {
		c.change(func() { c.request, c.userData = &req, data.UserData })
	}
	return providers.CreateResult{Handle: "task-1"}, err
}

func (c *taskCloud) setPower(power providers.Power) {
	c.change(func() {
		c.machines = []*providers.Machine{{InstanceUID: c.request.InstanceUID, ProviderID: "server-1", Size: c.request.Size, Power: power}}
	})
}

func (c *taskCloud) Delete(context.Context, *providers.Machine) error {
	c.change(func() { c.machines = nil })
	return nil
}

var _ = DescribeTable("The provider contract fits a cloud that returns only a task id", func(boot providers.BootMode, wantTokens int, nodeName string) {
	cloud := &taskCloud{boot: boot}
	create(newGroup())
	startOperator(func(o *controllers.Options) { o.Providers = []providers.Factory{cloud.factory()} })
	mn := create(newNode("a", "labels: [tier=db]"))
	Eventually(latest(mn)).Should(HaveField("Status.Machine", And(Not(BeNil()), HaveField("Handle", "task-1"))))
	cloud.setPower(providers.Running)
	Expect(secrets.Match(cloud.userData)).To(Equal(boot == providers.BootWithCreate), "whether the create call had a token")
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
	Entry("and takes user data with the create call", providers.BootWithCreate, 1, "a"),
	Entry("and joins the node itself, under a name that it picks", providers.JoinedByCloud, 0, "192.168.0.17"),
)
