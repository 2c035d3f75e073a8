package provider

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
	"github.com/managednode/operator/plugins/karpenter/internal/catalog"
)

var ctx = context.Background()

// rig stands in for the API server and the operator. make demo-autoscale has the real ones.
type rig struct {
	Gomega
	*Provider
	class    *api.NodeGroup
	pool     *karpv1.NodePool
	claim    *karpv1.NodeClaim
	clock    *clocktesting.FakeClock
	warnings []string
}

func (r *rig) Publish(all ...events.Event) { r.warnings = append(r.warnings, all[0].Message) }

func newRig(t *testing.T) *rig {
	class := &karpv1.NodeClassReference{Group: api.Group, Kind: "NodeGroup", Name: "lab"}
	r := &rig{
		Gomega: NewWithT(t),
		clock:  clocktesting.NewFakeClock(time.Now()),
		class: &api.NodeGroup{
			ObjectMeta: metav1.ObjectMeta{Name: "lab"},
			Spec:       api.NodeGroupSpec{MachineTypes: []api.MachineType{{Name: "small"}, {Name: "large", Size: api.Size{VCPUs: 8}}}},
			Status: api.NodeGroupStatus{
				Conditions:   []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}},
				MachineTypes: []api.MachineTypeStatus{{Name: "small", Allocatable: api.Allocatable{MilliCPU: 2000, Pods: 110}}, {Name: "large", Allocatable: api.Allocatable{MilliCPU: 8000, Pods: 110}}},
			},
		},
		pool: &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "web"}},
		claim: &karpv1.NodeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: "web-1", UID: "1", CreationTimestamp: metav1.Now(), Labels: map[string]string{karpv1.NodePoolLabelKey: "web"}},
			Spec:       karpv1.NodeClaimSpec{NodeClassRef: class},
		},
	}
	r.pool.Spec.Template.Spec.NodeClassRef = class
	server := fake.NewClientBuilder().WithObjects(r.class, r.pool, r.claim).WithStatusSubresource(r.claim).Build()
	r.Provider = &Provider{Client: server, Events: r, Catalog: &catalog.Catalog{Clock: r.clock}}
	return r
}

// create makes one call, whose wait is cut short.
func (r *rig) create() (*karpv1.NodeClaim, error) {
	brief, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	return r.Create(brief, r.claim)
}

func (r *rig) node() (*api.ManagedNode, error) {
	mn := &api.ManagedNode{}
	return mn, r.Client.Get(ctx, client.ObjectKey{Name: "web-1"}, mn)
}

func (r *rig) edit(edit func(*api.ManagedNode)) {
	mn, err := r.node()
	r.Expect(err).NotTo(HaveOccurred())
	edit(mn)
	r.Expect(r.Client.Update(ctx, mn)).To(Succeed())
}

func (r *rig) createManagedNode() {
	_, err := r.create()
	r.Expect(err).To(MatchError(ContainSubstring("no ID yet")))
}

func (r *rig) launch() {
	r.createManagedNode()
	r.edit(func(mn *api.ManagedNode) { mn.Status.Machine.PromisedID = "vm://1" })
	launched, err := r.create()
	r.Expect(err).NotTo(HaveOccurred())
	r.claim.Status = launched.Status
}

// follow reports whether the claim is left.
func (r *rig) follow() bool {
	_, err := ClaimController{r.Provider}.Reconcile(ctx, r.claim)
	r.Expect(err).NotTo(HaveOccurred())
	return r.Client.Get(ctx, client.ObjectKeyFromObject(r.claim), &karpv1.NodeClaim{}) == nil
}

func (r *rig) available() (names []string) {
	all, err := r.GetInstanceTypes(ctx, r.pool)
	r.Expect(err).NotTo(HaveOccurred())
	for _, it := range all {
		if len(it.Offerings.Available()) > 0 {
			names = append(names, it.Name)
		}
	}
	return names
}

func waitingFor(reason string) func(*api.ManagedNode) {
	return func(mn *api.ManagedNode) {
		mn.Status.Conditions = []metav1.Condition{{Type: "Ready", Reason: reason, Message: "none left"}}
	}
}

func TestAClaimOwnsOneManagedNodeFromLaunchToDeletion(t *testing.T) {
	r := newRig(t)
	r.launch()
	r.Expect(r.node()).To(HaveField("Spec", api.ManagedNodeSpec{
		NodeGroup: "lab", MachineType: "small", UpdatePolicy: "Manual", StartupTaints: []api.Taint{{Key: "karpenter.sh/unregistered", Effect: "NoExecute"}},
	}))
	r.Expect(r.claim.Status.Capacity.Cpu().String()).To(Equal("2"))
	r.Expect(r.Get(ctx, "vm://1")).To(HaveField("Labels", HaveKeyWithValue(corev1.LabelInstanceTypeStable, "small")))
	r.Expect(r.follow()).To(BeTrue())

	r.edit(func(mn *api.ManagedNode) { mn.Finalizers = []string{api.Group + "/machine"} })
	r.Expect(r.Delete(ctx, r.claim)).To(Succeed())
	r.Expect(r.Delete(ctx, r.claim)).To(Succeed(), "the machine is not gone yet")
	r.edit(func(mn *api.ManagedNode) { mn.Finalizers = nil })
	r.Expect(r.Delete(ctx, r.claim)).To(MatchError(cloudprovider.IsNodeClaimNotFoundError, "not found"))
}

func TestAUsersManagedNodeIsLeftAlone(t *testing.T) {
	for name, owners := range map[string][]metav1.OwnerReference{
		"no owner":         nil,
		"an earlier claim": {{APIVersion: claimVersion, Kind: claimKind, Name: "web-1", UID: "0", Controller: new(true)}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			mn := &api.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: "web-1", OwnerReferences: owners}, Status: api.ManagedNodeStatus{ProviderID: "vm://1"}}
			r.Expect(r.Client.Create(ctx, mn)).To(Succeed())
			r.Expect(r.create()).Error().To(MatchError(cloudprovider.IsInsufficientCapacityError, "given up"))
			r.claim.Status.ProviderID = "vm://1"
			r.Expect(r.Delete(ctx, r.claim)).To(MatchError(cloudprovider.IsNodeClaimNotFoundError, "not found"))
			r.Expect(r.node()).To(HaveField("ResourceVersion", mn.ResourceVersion))
		})
	}
}

func TestNothingIsCreatedFromAGroupThatWasNotChecked(t *testing.T) {
	r := newRig(t)
	r.class.Generation++
	r.Expect(r.Client.Update(ctx, r.class)).To(Succeed())
	r.Expect(r.create()).Error().To(MatchError(cloudprovider.IsNodeClassNotReadyError, "not ready"))
	_, err := r.node()
	r.Expect(err).To(MatchError(apierrors.IsNotFound, "not found"))
}

func TestASoldOutOfferingIsGivenUpAndAvoided(t *testing.T) {
	r := newRig(t)
	r.createManagedNode()
	r.edit(waitingFor(api.ReasonSoldOut))
	r.Expect(r.create()).Error().To(MatchError(cloudprovider.IsInsufficientCapacityError, "given up"))
	r.Expect(r.available()).To(ConsistOf("large"))
	r.Expect(r.warnings).To(ConsistOf(ContainSubstring("SoldOut: none left")))
}

func TestAFailureAfterTheLaunchEndsOnlyAClaimWithNoNode(t *testing.T) {
	for name, fail := range map[string]func(*api.ManagedNode){
		"sold out":      waitingFor(api.ReasonSoldOut),
		"created again": func(mn *api.ManagedNode) { mn.Status.Machine.PromisedID = "vm://2" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.launch()
			r.edit(fail)
			r.claim.StatusConditions().SetTrue(karpv1.ConditionTypeRegistered)
			r.Expect(r.follow()).To(BeTrue())
			r.claim.StatusConditions().SetUnknown(karpv1.ConditionTypeRegistered)
			r.Expect(r.follow()).To(BeFalse())
			r.Expect(r.available()).To(ConsistOf("large"))
		})
	}
}

func TestALaunchThatDragsOnIsGivenUpWithItsCause(t *testing.T) {
	for reason, limit := range map[string]time.Duration{"CloudError": delayTimeout, api.ReasonCreating: LaunchTimeout - headStart} {
		r := newRig(t)
		r.createManagedNode()
		r.edit(waitingFor(reason))
		r.clock.Step(limit - 5*time.Second)
		r.createManagedNode()
		r.clock.Step(10 * time.Second)
		r.Expect(r.create()).Error().To(MatchError(cloudprovider.IsInsufficientCapacityError, "given up"))
		r.Expect(r.available()).To(BeEmpty())
		r.Expect(r.warnings).To(ConsistOf(ContainSubstring(reason)))
	}
}

func TestASilentGuestIsGivenUpBeforeKarpenterWould(t *testing.T) {
	r := newRig(t)
	r.launch()
	r.edit(waitingFor("WaitingForNode"))
	r.clock.Step(registrationTimeout - time.Minute)
	r.Expect(r.follow()).To(BeFalse())
	r.Expect(r.available()).To(BeEmpty())
	r.Expect(r.warnings).To(ConsistOf(ContainSubstring("WaitingForNode")))
}

// register returns a way to read the claim's Node.
func (r *rig) register() func() *corev1.Node {
	r.launch()
	r.Expect(r.Client.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "n", Labels: r.claim.Labels, Finalizers: []string{karpv1.TerminationFinalizer}},
		Spec:       corev1.NodeSpec{ProviderID: "vm://1", Taints: []corev1.Taint{karpv1.UnregisteredNoExecuteTaint, {Key: "other"}}},
	})).To(Succeed())
	r.claim.Status.NodeName = "n"
	r.claim.StatusConditions().SetTrue(karpv1.ConditionTypeRegistered)
	r.Expect(r.Client.Status().Update(ctx, r.claim)).To(Succeed())
	return func() *corev1.Node {
		node := &corev1.Node{}
		r.Expect(r.Client.Get(ctx, client.ObjectKey{Name: "n"}, node)).To(Succeed())
		return node
	}
}

func TestARegisteredClaimLearnsOfDriftAndStaysUntainted(t *testing.T) {
	for want, drift := range map[string]func(*api.ManagedNode){
		"abc": func(mn *api.ManagedNode) { mn.Status.Update.ID = "abc" },
		"LimitReached": func(mn *api.ManagedNode) {
			mn.Status.Conditions = []metav1.Condition{{Type: "UpToDate", Reason: "LimitReached"}}
		},
	} {
		r := newRig(t)
		node := r.register()
		r.Expect(r.IsDrifted(ctx, r.claim)).To(BeEmpty())
		r.edit(drift)
		r.Expect(r.follow()).To(BeTrue())
		r.Expect(r.IsDrifted(ctx, r.claim)).To(Equal(GroupChanged))
		r.Expect(r.claim.Annotations).To(HaveKeyWithValue(driftAnnotation, want))
		r.Expect(node().Spec.Taints).To(ConsistOf(HaveField("Key", "other")))
	}
}

func TestAProtectedNodeIsNotDisrupted(t *testing.T) {
	r := newRig(t)
	node := r.register()
	for i, protected := range []bool{true, false} {
		r.edit(func(mn *api.ManagedNode) { mn.Spec.DeletionProtection = protected })
		r.Expect(r.follow()).To(BeTrue())
		r.Expect(node().Annotations[karpv1.DoNotDisruptAnnotationKey]).To(Equal([]string{"true", ""}[i]))
	}
}

func TestANodeThatAUserTakesOverIsReleased(t *testing.T) {
	r := newRig(t)
	node := r.register()
	r.edit(func(mn *api.ManagedNode) { mn.OwnerReferences = nil })
	r.Expect(r.follow()).To(BeFalse())
	r.Expect(node()).To(And(HaveField("Finalizers", BeEmpty()), HaveField("Labels", BeEmpty())))
	r.Expect(r.claim.Status.ProviderID).To(BeEmpty())
}

func TestALostMachineIsNotListed(t *testing.T) {
	r := newRig(t)
	r.launch()
	r.Expect(r.List(ctx)).To(HaveLen(1))
	r.edit(waitingFor(api.ReasonMachineMissing))
	r.Expect(r.List(ctx)).To(BeEmpty())
	r.Expect(r.Get(ctx, "vm://1")).NotTo(BeNil())
}

func TestAPoolMustDeclareItsGroupsTaints(t *testing.T) {
	r := newRig(t)
	r.class.Spec.Taints = []api.Taint{{Key: "dedicated", Value: "db", Effect: "NoSchedule"}}
	r.Expect(r.Client.Update(ctx, r.class)).To(Succeed())
	r.Expect(r.available()).To(BeEmpty())
	r.Expect(r.warnings).To(ConsistOf(HaveSuffix("dedicated=db:NoSchedule; add it to spec.template.spec.taints")))
	r.pool.Spec.Template.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: "db", Effect: corev1.TaintEffectNoSchedule}}
	r.Expect(r.available()).To(HaveLen(2))
}

func TestAnUncheckedGroupIsNotAnEmptyOne(t *testing.T) {
	r := newRig(t)
	r.class.Spec, r.class.Status = api.NodeGroupSpec{}, api.NodeGroupStatus{}
	r.Expect(r.Client.Update(ctx, r.class)).To(Succeed())
	r.Expect(r.GetInstanceTypes(ctx, r.pool)).Error().To(MatchError(ContainSubstring("not ready")))
}

func TestNoTypesAreListedUntilTheOperatorHasDescribedThem(t *testing.T) {
	r := newRig(t)
	r.class.Status.MachineTypes = nil
	r.Expect(r.Client.Update(ctx, r.class)).To(Succeed())
	r.Expect(r.GetInstanceTypes(ctx, r.pool)).Error().To(MatchError(ContainSubstring("has yet to publish")))
}

func TestAPoolThatLabelsItsNodesForACSIDriverKeepsThem(t *testing.T) {
	const zone, region = "topology.csi.vmware.com/k8s-zone", "topology.csi.vmware.com/k8s-region"
	r := newRig(t)
	r.register()
	r.pool.Spec.Template.Labels = map[string]string{zone: "rack", region: "dc"}
	r.claim.Labels[zone], r.claim.Labels[corev1.LabelTopologyZone] = "rack", "default"
	r.Expect(r.follow()).To(BeTrue())
	r.Expect(r.claim.Labels).To(HaveKeyWithValue(corev1.LabelTopologyZone, "rack"))

	all, err := r.GetInstanceTypes(ctx, r.pool)
	r.Expect(err).NotTo(HaveOccurred())
	wants := scheduling.NewLabelRequirements(r.pool.Spec.Template.Labels)
	r.Expect(all[0].Requirements.Intersects(wants)).To(Succeed())
	r.Expect(all[0].Offerings.Available().Compatible(wants)).To(HaveLen(1))
}

func TestAReclaimedSpotNodeIsGivenUpUnlessItIsProtected(t *testing.T) {
	for name, machine := range map[string]api.Machine{"warned": {Interrupted: true}, "gone": {Gone: "reclaimed"}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.register()
			r.edit(func(mn *api.ManagedNode) {
				mn.Spec.CapacityType, mn.Spec.DeletionProtection, mn.Status.Machine = "spot", true, machine
			})
			r.Expect(r.follow()).To(BeTrue())
			r.edit(func(mn *api.ManagedNode) { mn.Spec.DeletionProtection = false })
			r.Expect(r.follow()).To(BeFalse())
		})
	}
}

func TestAZoneThatOnlyNodesHaveIsPricedAndNotLaunchedIn(t *testing.T) {
	r := newRig(t)
	node := r.register()()
	node.Labels[corev1.LabelTopologyZone] = "rack-1"
	r.Expect(r.Client.Update(ctx, node)).To(Succeed())
	all, err := r.GetInstanceTypes(ctx, r.pool)
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(all[0].Offerings).To(HaveExactElements(
		And(HaveField("Zone()", "default"), HaveField("Available", true)), And(HaveField("Zone()", "rack-1"), HaveField("Available", false))))
}
