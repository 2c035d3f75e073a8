package lifecycle

import (
	"errors"
	"fmt"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// What users do.

func nodeSpec(text string) step {
	return func(s *scene) { s.Expect(yaml.UnmarshalStrict([]byte("{"+text+"}"), &s.mn.Spec)).To(Succeed()) }
}

func groupSpec(text string) step {
	return func(s *scene) { s.Expect(yaml.UnmarshalStrict([]byte("{"+text+"}"), &s.group.Spec)).To(Succeed()) }
}

func annotate(key, value string) step {
	return func(s *scene) { metav1.SetMetaDataAnnotation(&s.mn.ObjectMeta, key, value) }
}

func approve(s *scene) { annotate(v1alpha1.ApproveUpdateAnnotation, s.observe().Change.ID)(s) }

func deleted(s *scene) { s.mn.DeletionTimestamp = new(metav1.NewTime(s.now)) }

func restored(s *scene) { s.mn.Status = v1alpha1.ManagedNodeStatus{} }

func noGroup(s *scene) {
	s.group, s.cloudProblem = nil, problem.Stalledf(v1alpha1.ReasonGroupNotFound, "no such group")
}

func after(d time.Duration) step { return func(s *scene) { s.now = s.now.Add(d) } }

// What clouds do.

// withFlavors makes a cloud that has fixed sizes, and takes boot data with the create call.
func withFlavors(s *scene) {
	s.kind.Flavors, s.kind.Boot = true, providers.BootWithCreate
	s.group.Status.Offerings = []v1alpha1.Offering{
		{Name: "small", VCPUs: 2, MemorySizeInMb: 4096, Zones: []string{"z"}}, {Name: "big", VCPUs: 4, MemorySizeInMb: 8192, Zones: []string{"z"}},
	}
}

// hosted makes a cloud that joins nodes itself, picks their names and has no power control.
func hosted(s *scene) {
	withFlavors(s)
	s.kind.Boot, s.kind.PowerControl, s.kind.Unsupported = providers.JoinedByCloud, false, map[providers.Feature]string{providers.NodeName: "no"}
}

func appears(power providers.Power) step {
	return func(s *scene) {
		status := s.mn.Status
		s.cloud.Busy, s.cloud.Machines = false, append(s.cloud.Machines, &providers.Machine{
			InstanceUID: status.Machine.InstanceUID, ProviderID: fmt.Sprintf("x://%d-%d", s.created, len(s.cloud.Machines)), Power: power, Flavor: status.MachineType, Zone: status.Zone,
			Size:     v1alpha1.Size{VCPUs: status.Size.VCPUs, MemorySizeInMb: status.Size.MemorySizeInMb, DiskSizeInMb: status.Size.DiskSizeInMb},
			Resizing: v1alpha1.Resizing{Cold: s.kind.PowerControl, Disk: s.kind.PowerControl}, Fault: errors.New("no valid host"),
		})
	}
}

func powerIs(power providers.Power) step { return func(s *scene) { s.machine().Power = power } }

func vanishes(s *scene) {
	s.cloud.Machines = nil
	s.detachAll()
}

func busy(is bool) step { return func(s *scene) { s.cloud.Busy = is } }

func cloudFails(s *scene) {
	s.cloud.Busy, s.cloud.Failure = false, providers.Errorf(providers.Failed, "disk full")
}

func unreachable(s *scene) {
	s.cloudProblem = problem.Of(providers.Errorf(providers.Unavailable, "no answer"))
}

func leaves(resources ...string) step {
	return func(s *scene) { s.cloud.OrphanedResources = resources }
}

// What guests do.

func nodeOf(name, providerID string) corev1.Node {
	return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: providerID}, Status: corev1.NodeStatus{
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}, NodeInfo: corev1.NodeSystemInfo{BootID: "first"},
		Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "10.0.0.5"}},
	}}
}

func registers(s *scene) { s.nodes = append(s.nodes, nodeOf("a", s.machine().ProviderID)) }

func conflictingNode(s *scene) { s.nodes = append(s.nodes, nodeOf("a", "x://other")) }

func nodeReady(is corev1.ConditionStatus) step {
	return func(s *scene) {
		s.nodes[0].Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: is, Message: "says the kubelet", LastHeartbeatTime: metav1.NewTime(s.now)}}
	}
}

func uninitialized(s *scene) {
	s.nodes[0].Spec.Taints = []corev1.Taint{{Key: uninitializedTaint, Effect: corev1.TaintEffectNoSchedule}}
}

func reboots(s *scene) { s.nodes[0].Status.NodeInfo.BootID = "second" }

func kubeletAlive(s *scene) { s.details.LeaseRenewed = true }

func reports(line string) step { return func(s *scene) { s.machine().Report = line } }

func runsPod(s *scene) { s.around.Workload.Pods = []*corev1.Pod{{}} }

func peers(members ...rollout.Member) step { return func(s *scene) { s.around.Peers = members } }

// The stages of a node's life.
var (
	requested = executes(CreateMachine)
	created   = then(requested, appears(providers.Stopped))
	started   = then(created, executes(BootMachine, NoAction))
	joins     = then(registers, executes(SyncNode, RevokeToken, WipeUserData))
	ready     = then(started, joins, executes(NoAction))
	// readyAtOnce is for a cloud that needs no boot step.
	readyAtOnce = then(requested, appears(providers.Running), registers, executes(SyncNode, NoAction))

	stops    = then(executes(CordonNode, ShutDownMachine), powerIs(providers.Stopped))
	retired  = then(stops, executes(DestroyMachine, RetireMachine))
	notReady = nodeReady(corev1.ConditionUnknown)
)
