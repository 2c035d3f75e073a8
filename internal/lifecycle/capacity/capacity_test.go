package capacity

import (
	"fmt"
	"maps"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// cce has the defaults of a CCE node of 2 vCPUs and 4 GiB.
var cce = Cloud{Resolved: true, Region: "west", Defaults: map[string]providers.NodeDefaults{"f2": {
	MaxPods: 20, KubeletDiskInMb: 100 << 10, KubeReserved: providers.Reserved{MilliCPU: 70, MemoryInMb: 600}, SystemReserved: providers.Reserved{MemoryInMb: 500},
}}}

func newGroup(g Gomega, settings string) *spec.Group {
	group := &v1alpha1.NodeGroup{}
	g.Expect(yaml.Unmarshal([]byte(`{metadata: {generation: 1}, spec: {networks: [{network: lan}], machineTypes: [{name: small, diskSizeInMb: 20480}, {name: huge, vcpus: 64}], `+settings+`},
status: {observedGeneration: 1, offerings: [{name: f2, vcpus: 2, memorySizeInMb: 4096, zones: [a]}, {name: f4, vcpus: 4, memorySizeInMb: 4096, zones: [a]}]}}`), group)).To(Succeed())
	return spec.NewGroup(group, func(v1alpha1.Provider) (providers.Description, bool) {
		return providers.Description{Capabilities: providers.Capabilities{Flavors: true}}, true
	})
}

func publish(group *spec.Group, cloud Cloud, samples ...Sample) v1alpha1.NodeGroupStatus {
	Publish(group, group.Status.DeepCopy(), cloud, samples)
	group.Status.ObservedGeneration = group.Generation
	return group.Status
}

func TestEstimates(t *testing.T) {
	for settings, want := range map[string]v1alpha1.Allocatable{
		``: {MilliCPU: 1930, MemorySizeInMb: 2588, EphemeralStorageInMb: 87552, Pods: 20},
		`kubelet: {maxPods: 50, kubeReserved: {memory: 1Gi}, systemReserved: {cpu: 100m, ephemeral-storage: 1Gi}}`: {MilliCPU: 1830, MemorySizeInMb: 2164, EphemeralStorageInMb: 86528, Pods: 50},
		`kubelet: {evictionHard: {memory.available: 25%, nodefs.available: 100%}, kubeReserved: {cpu: 3}}`:         {MemorySizeInMb: 1741, EphemeralStorageInMb: 97280, Pods: 20},
	} {
		g := NewWithT(t)
		status := publish(newGroup(g, settings), cce)
		g.Expect(status.Offerings[0].Allocatable).To(Equal(want), settings)
		g.Expect(status.MachineTypes).To(Equal([]v1alpha1.MachineTypeStatus{{Name: "small", Allocatable: want}}), "no flavor fits the other")
	}
}

func TestTheDiskOfAnAutoscaledNode(t *testing.T) {
	for _, c := range []struct {
		settings    string
		cloud, want int32
	}{
		{``, 0, 0}, {``, 40960, 40960}, {`diskSizeInMb: 30000`, 40960, 0},
		{`limits: {min: {diskSizeInMb: 50000}}`, 40960, 50000}, {`limits: {max: {diskSizeInMb: 30000}}`, 40960, 30000},
		{`limits: {max: {diskSizeInMb: 45000}}, disks: [{name: d, size: 10Gi}]`, 40960, 0},
	} {
		g := NewWithT(t)
		group := newGroup(g, c.settings)
		group.AutoscaledDiskInMb = c.cloud
		g.Expect(publish(group, cce).Autoscaling.DiskSizeInMb).To(BeEquivalentTo(c.want), c.settings)
	}
}

// member returns a Ready node of the machine type small, as the group builds it now.
func member(g Gomega, group *spec.Group, own string) *v1alpha1.ManagedNode {
	mn := &v1alpha1.ManagedNode{}
	g.Expect(yaml.Unmarshal([]byte(`{metadata: {name: a}, spec: {machineType: small, `+own+`}, status: {phase: Ready, conditions: [{type: UpToDate, status: "True"}],
providerID: "vm://1", machineType: f2, size: {vcpus: 2, memorySizeInMb: 4096, diskSizeInMb: 20480}, machine: {}}}`), mn)).To(Succeed())
	resolved, p := spec.Resolve(mn, group)
	g.Expect(p.Err()).To(Succeed())
	mn.Status.Machine.Origin = drift.NewOrigin(resolved)
	return mn
}

func nodeOf(string) *corev1.Node {
	node := &corev1.Node{Spec: corev1.NodeSpec{ProviderID: "vm://1"}, Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("1900m"), corev1.ResourceMemory: resource.MustParse("2000Mi"),
		corev1.ResourcePods: resource.MustParse("16"), corev1.ResourceEphemeralStorage: resource.MustParse("9Gi"),
	}}}
	node.Labels = map[string]string{corev1.LabelFailureDomainBetaRegion: "W"}
	return node
}

func TestANodesFiguresStandUntilTheGroupIsEdited(t *testing.T) {
	g := NewWithT(t)
	group := newGroup(g, "")
	estimated, members := publish(group, cce), []*v1alpha1.ManagedNode{member(g, group, "")}
	measured := publish(group, cce, Samples(group, members, nodeOf)...)
	g.Expect(measured.MachineTypes[0].Allocatable).To(Equal(v1alpha1.Allocatable{MilliCPU: 1900, MemorySizeInMb: 2000, EphemeralStorageInMb: 9216, Pods: 16, Measured: true}))
	g.Expect(measured.Offerings[0].Allocatable).To(And(HaveField("Pods", BeEquivalentTo(16)), HaveField("EphemeralStorageInMb", BeEquivalentTo(9216))), "the kubelet has a disk of its own")
	g.Expect(measured.Offerings[1]).To(Equal(estimated.Offerings[1]))
	g.Expect([]string{estimated.Autoscaling.Region, measured.Autoscaling.Region}).To(Equal([]string{"west", "W"}))

	g.Expect(publish(group, cce)).To(Equal(measured), "with no Node left")
	g.Expect(publish(group, Cloud{})).To(Equal(measured), "while the cloud is down")

	group.Generation, group.Spec.Kubelet.MaxPods = 2, new(int32(30))
	edited := publish(group, cce, Samples(group, members, nodeOf)...)
	g.Expect(edited.MachineTypes[0].Allocatable).To(And(HaveField("Pods", BeEquivalentTo(30)), HaveField("Measured", false)), "the node still says that it is up to date")
	g.Expect(edited.Autoscaling.Region).To(Equal("west"))
}

func TestANodeWithSettingsOfItsOwnIsNoSample(t *testing.T) {
	for _, own := range []string{"kubelet: {maxPods: 16}", "kubelet: {kubeReserved: {memory: 2Gi}}", "networks: [{network: other}]", "labels: [failure-domain.beta.kubernetes.io/region=mine]"} {
		g := NewWithT(t)
		group := newGroup(g, "")
		g.Expect(Samples(group, []*v1alpha1.ManagedNode{member(g, group, own)}, nodeOf)).To(BeEmpty(), own)
	}
}

func sample(diskInMb int32, autoscaled bool, resources corev1.ResourceList) Sample {
	node := nodeOf("")
	maps.Copy(node.Status.Allocatable, resources)
	return Sample{spec.Shape{Flavor: "f2", Size: v1alpha1.Size{VCPUs: 2, MemorySizeInMb: 4096, DiskSizeInMb: diskInMb}}, node, autoscaled}
}

func TestStorageIsMeasuredOnlyOnTheDiskThatANewNodeGets(t *testing.T) {
	for _, c := range []struct {
		asked, minimum, has int32
		measured            bool
	}{{20480, 0, 20480, true}, {20000, 0, 20480, true}, {10240, 20480, 20480, true}, {20480, 0, 102400, false}, {20480, 0, 10240, false}} {
		g := NewWithT(t)
		cloud := Cloud{Resolved: true, Defaults: map[string]providers.NodeDefaults{"f2": {MinDiskInMb: c.minimum}}}
		status := publish(newGroup(g, fmt.Sprint("diskSizeInMb: ", c.asked)), cloud, sample(c.has, true, nil))
		measured := status.Offerings[0].Allocatable.EphemeralStorageInMb == 9216
		g.Expect(measured).To(Equal(c.measured), "%+v", c)
	}
}

func TestWhatAPersonHasTunedIsNotTakenForANewNode(t *testing.T) {
	g := NewWithT(t)
	sliced := corev1.ResourceList{ResourceGPU: resource.MustParse("8"), corev1.ResourcePods: resource.MustParse("99")}
	g.Expect(publish(newGroup(g, ""), cce, sample(10240, true, nil), sample(10240, false, sliced)).Offerings[0].Allocatable).To(
		And(HaveField("GPUs", BeZero()), HaveField("Pods", BeEquivalentTo(16))))
	g.Expect(publish(newGroup(g, ""), cce, sample(10240, true, sliced)).Offerings[0].Allocatable.GPUs).To(BeEquivalentTo(8))

	group := newGroup(g, "")
	g.Expect(Samples(group, []*v1alpha1.ManagedNode{member(g, group, "")}, func(string) *corev1.Node {
		return sample(0, false, corev1.ResourceList{"hugepages-2Mi": resource.MustParse("1Gi")}).node
	})).To(BeEmpty())
}

func TestTheRegionOfACSIDriver(t *testing.T) {
	g := NewWithT(t)
	group, s := newGroup(g, ""), sample(10240, false, nil)
	group.RegionLabels, s.node.Labels = []string{"csi/region"}, map[string]string{"csi/region": "dc"}
	g.Expect(publish(group, Cloud{Resolved: true}, s).Autoscaling).To(And(HaveField("Region", "dc"), HaveField("RegionLabels", group.RegionLabels)))
}

func TestPricesOutlastAProviderThatHasForgottenThem(t *testing.T) {
	g := NewWithT(t)
	group := newGroup(g, "")
	before := group.Status.DeepCopy()
	before.Offerings[0].PricePerHour, before.Offerings[0].SpotPrices = "0.1", []v1alpha1.SpotPrice{{Zone: "a", PerHour: "0.03"}}
	before.Offerings[1].PricePerHour, group.Status.Offerings[1].PricePerHour = "0.2", "0.3"
	Publish(group, before, cce, nil)
	g.Expect(group.Status.Offerings).To(HaveExactElements(And(HaveField("PricePerHour", "0.1"), HaveField("SpotPrices", HaveLen(1))), HaveField("PricePerHour", "0.3")))
}
