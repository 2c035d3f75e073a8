package lifecycle

import (
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// resent is a create call that was sent twice, and has made two machines.
var resent = then(withFlavors, answers(providers.OutcomeUnknown, false), after(time.Minute), requested, appears(providers.Running), appears(providers.Running))

func duplicateRegisters(s *scene) {
	s.nodes = append(s.nodes, nodeOf("a-2", s.cloud.Machines[1].ProviderID))
}

func TestSeveralMachines(t *testing.T) {
	joined := then(resent, registers, executes(SyncNode))
	run(t, []row{
		{"a copied tag", then(ready, appears(providers.Running), expect(want{state: StateReady}), condition(v1alpha1.ConditionProvisioned, "Unknown Ambiguous"), deleted), want{state: StateCloudUnreachable, stalled: true}},
		{"neither has joined", resent, want{state: StateJoining}},
		{"the one that joins is the node's", then(resent, expect(want{}), duplicateRegisters, executes(SyncNode), status("ProviderID", Equal("x://1-1"))), want{action: DestroyDuplicate}},
		{"a failed one is not", then(resent, powerIs(providers.Broken), expect(want{state: StateJoining}), status("ProviderID", Equal("x://1-1"))), want{}},
		{"one that has joined too is kept", then(joined, duplicateRegisters, expect(want{}), condition(v1alpha1.ConditionProvisioned, "True Ambiguous")), want{state: StateReady}},
		{"none takes the place of a hidden one", then(joined, func(s *scene) { s.cloud.Machines = s.cloud.Machines[1:] }), want{reason: v1alpha1.ReasonMachineMissing, stalled: true}},
		{"a deletion removes both", then(joined, deleted, stops, executes(DestroyMachine, SwitchToDuplicate)), want{action: ShutDownMachine}},
	})
}

func TestTakingOverAMachine(t *testing.T) {
	foreign := func(s *scene) { s.nodes = append(s.nodes, nodeOf("old", "x://old")) }
	owned := func(s *scene) {
		s.nodes[0].OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ManagedNode", Name: "a"}}
	}
	tagged := func(s *scene) {
		s.cloud.Machines = []*providers.Machine{{
			InstanceUID: "adopted", ProviderID: "x://old", Power: providers.Running, Adopted: true,
			Size: v1alpha1.Size{VCPUs: 2, MemorySizeInMb: 2048, DiskSizeInMb: 10240}, Addresses: []netip.Addr{netip.MustParseAddr("10.0.0.5")},
		}}
	}
	named := then(foreign, nodeSpec("providerID: 'x://old'"))
	allowed := then(named, groupSpec("allowAdoption: true"))
	run(t, []row{
		{"the group does not allow it", named, want{state: StateAdopting, reason: v1alpha1.ReasonCannotAdopt, stalled: true}},
		{"by provider ID", allowed, want{state: StateAdopting, action: AdoptMachine, says: "Node old"}},
		{"while the cloud works on it", then(allowed, busy(true)), want{state: StateAdopting}},
		{"with a wrong spec", then(allowed, nodeSpec("machineType: none")), want{state: StateAdopting, reason: v1alpha1.ReasonInvalidSpec, stalled: true}},
		{"the predecessor's", then(foreign, owned), want{state: StateAdopting, action: AdoptMachine}},
		{"the predecessor's, to destroy it", then(foreign, owned, deleted), want{state: StateAdopting, action: AdoptMachine, phase: v1alpha1.PhaseDeleting, says: "deletionPolicy: Retain"}},
		{
			"it keeps its name and its address", then(groupSpec(pool), allowed, tagged, executes(BindMachine, SyncNode), status("KeptName", Equal("old")), status("Machine.StaticAddresses", ConsistOf("10.0.0.5"))),
			want{state: StateReady, update: "True MatchesSpec"},
		},
		{"a restored object", then(ready, restored), want{state: StateBinding, action: BindMachine}},
		{"whose machine cannot be seen gets no second one", then(ready, restored, vanishes), want{reason: v1alpha1.ReasonNameConflict, stalled: true, says: "make it reachable"}},
		{"its Node says how it was built", then(ready, restored, groupSpec("domain: new.test"), executes(BindMachine)), want{state: StateReady, update: "domain: unset -> new.test"}},
		{
			"without a Node, it is taken to match", then(withFlavors, requested, appears(providers.Running), restored, executes(BindMachine), status("Machine.Origin.Fit.Flavor", Equal("small"))),
			want{state: StateJoining, update: "True MatchesSpec"},
		},
	})
}

func TestACloudThatReusesNodeNames(t *testing.T) {
	lost := then(hosted, requested, busy(false), func(s *scene) {
		s.cloud.PromisedID, s.nodes = "x://lost", []corev1.Node{nodeOf("10.0.0.5", "x://lost")}
	})
	run(t, []row{
		{"the Node of a reclaimed machine goes", then(hosted, readyAtOnce, vanishes), want{action: RemoveStaleNode, reason: v1alpha1.ReasonMachineMissing, stalled: true}},
		{"not while its kubelet is alive", then(hosted, readyAtOnce, vanishes, kubeletAlive), want{reason: v1alpha1.ReasonMachineMissing, stalled: true}},
		{"the Node of a machine that was never seen goes", lost, want{state: StateCreateFailed, action: CollectGarbage, says: "after its Node 10.0.0.5 had registered"}},
		{"nor that one while its kubelet is alive", then(lost, kubeletAlive), want{state: StateCreating}},
	})
}
