package managednode

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/drain"
	"github.com/managednode/operator/internal/cluster/jointoken"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/all"
)

// stubCloud answers each call with err, and notes the node's stored status at that moment.
type stubCloud struct {
	providers.Cloud
	f     *fixture
	err   error
	calls []string
	// statusAtCall is what a successor would find if the operator died during the last call.
	statusAtCall v1alpha1.ManagedNodeStatus
}

func (c *stubCloud) call(name string) error {
	c.calls, c.statusAtCall = append(c.calls, name), c.f.stored().Status
	return c.err
}

func (c *stubCloud) Create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (providers.CreateResult, error) {
	if req.DryRun {
		return providers.CreateResult{}, c.call("dry run")
	}
	if err := commit(ctx, "state"); err != nil {
		return providers.CreateResult{}, err
	}
	return providers.CreateResult{Handle: "task"}, c.call("create")
}

func (c *stubCloud) Delete(context.Context, *providers.Machine) error { return c.call("delete") }

func (c *stubCloud) SetPower(_ context.Context, _ *providers.Machine, action providers.PowerAction) error {
	return c.call(string(action))
}

func (c *stubCloud) Resize(context.Context, *providers.Machine, v1alpha1.Size, string) error {
	return c.call("resize")
}

func (c *stubCloud) Adopt(_ context.Context, req providers.AdoptRequest) error {
	return c.call("adopt " + req.ProviderID + " " + req.Name)
}

// fixture is a pass over the node a, with a fake API server and a stub for the cloud.
type fixture struct {
	*WithT
	*pass
	t      *testing.T
	cloud  *stubCloud
	events *events.FakeRecorder
}

type builderIndexer struct{ *fake.ClientBuilder }

func (b builderIndexer) IndexField(_ context.Context, obj client.Object, field string, values client.IndexerFunc) error {
	b.WithIndex(obj, field, values)
	return nil
}

// newFixture stores the objects, and observes mn. If its status has a machine, that runs, and has a Node.
func newFixture(t *testing.T, mn *v1alpha1.ManagedNode, others ...client.Object) *fixture {
	f := &fixture{WithT: NewWithT(t), t: t, events: events.NewFakeRecorder(10)}
	group := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "lab", Finalizers: []string{v1alpha1.InUseFinalizer}}}
	group.Spec.Provider.VSphere, group.Status.Conditions = &v1alpha1.VSphere{}, []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}
	in := lifecycle.Inventory{Now: time.Now(), Owner: providers.Owner{Name: mn.Name}, ManagedNode: mn, Group: spec.NewGroup(group, all.Describe)}
	if mn.Status.ProviderID != "" {
		in.Cloud.Machines = []*providers.Machine{{InstanceUID: "uid", ProviderID: mn.Status.ProviderID, Power: providers.Running, ProviderState: "disk 7"}}
		others = append(others, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: mn.Name}, Spec: corev1.NodeSpec{ProviderID: mn.Status.ProviderID}})
	}

	scheme := runtime.NewScheme()
	f.Expect(errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))).To(Succeed())
	builder := fake.NewClientBuilder().WithScheme(scheme).WithObjects(append(others, mn, group)...).WithStatusSubresource(mn, group).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(client.Object) []string { return []string{mn.Name} })
	f.Expect(addIndexes(t.Context(), builderIndexer{builder})).To(Succeed())
	k8s := builder.Build()

	f.cloud = &stubCloud{f: f}
	f.pass = &pass{cloud: f.cloud, memory: &memory{}, Reconciler: &Reconciler{
		Client: k8s, Live: k8s, Events: f.events, Clock: clock.RealClock{}, SoldOut: &flavors.SoldOut{}, Drainer: drain.Drainer{Client: k8s}, Tokens: jointoken.Store{Client: k8s},
	}}
	var err error
	in.Nodes, err = f.readNodes(t.Context(), in)
	f.Expect(err).NotTo(HaveOccurred())
	f.o = lifecycle.Match(in).Assess(lifecycle.Details{})
	return f
}

func pending(name string) *v1alpha1.ManagedNode {
	return &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: []string{v1alpha1.MachineFinalizer}}, Spec: v1alpha1.ManagedNodeSpec{NodeGroup: "lab"}}
}

// running has a machine, on which op is at work unless it is empty.
func running(name string, op v1alpha1.UpdateAction) *v1alpha1.ManagedNode {
	mn := pending(name)
	mn.Status = v1alpha1.ManagedNodeStatus{ProviderID: "x://" + name, NodeIndex: 1, Machine: &v1alpha1.MachineRecord{InstanceUID: "uid"}}
	if op != "" {
		mn.Status.Operation = &v1alpha1.Operation{Action: op, InstanceUID: "uid"}
	}
	return mn
}

func (f *fixture) do(action lifecycle.Action) error { return actions[action](f.pass, f.t.Context()) }

func (f *fixture) stored() *v1alpha1.ManagedNode {
	mn := &v1alpha1.ManagedNode{}
	f.Expect(f.Client.Get(f.t.Context(), client.ObjectKey{Name: "a"}, mn)).To(Succeed())
	return mn
}

func (f *fixture) nodes() []corev1.Node {
	var list corev1.NodeList
	f.Expect(f.Client.List(f.t.Context(), &list)).To(Succeed())
	return list.Items
}

// editMeanwhile changes the stored object after the pass has read it.
func (f *fixture) editMeanwhile() {
	mn := f.stored()
	mn.Spec.VCPUs = 8
	f.Expect(f.Client.Update(f.t.Context(), mn)).To(Succeed())
}

func cloudError(kind providers.Kind) error { return providers.Errorf(kind, "says the cloud") }
