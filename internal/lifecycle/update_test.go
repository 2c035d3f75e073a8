package lifecycle

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

var (
	inPlace   = groupSpec("updatePolicy: InPlace")
	byPolicy  = groupSpec("updatePolicy: Replace")
	newDomain = groupSpec("domain: new.test")
	moreCPUs  = nodeSpec("vcpus: 4")
	begins    = executes(BeginOperation)

	rebooting = then(ready, inPlace, moreCPUs, begins)
	resizing  = then(ready, inPlace, nodeSpec("diskSizeInMb: 20480"), begins)
	replacing = then(ready, byPolicy, newDomain, begins)

	downPeer = peers(rollout.Member{Name: "b", Down: true})
)

func TestWhenAnUpdateBegins(t *testing.T) {
	lookups := func(lookups ...Lookup) step { return func(s *scene) { s.details.Lookups = lookups } }
	network := func(name, id string, err error) Lookup {
		return Lookup{spec.Name{Kind: v1alpha1.ReferenceNetwork, Text: name}, v1alpha1.Reference{ID: id}, err}
	}
	renamed := then(ready, byPolicy, groupSpec("networks: [{network: other}]"))
	waiting := then(ready, inPlace, downPeer, moreCPUs, expect(want{update: "WaitingForTurn"}), notReady, expect(want{phase: v1alpha1.PhaseNotReady}))
	run(t, []row{
		{"by default it waits for approval", then(ready, nodeSpec("vcpus: 6")), want{phase: v1alpha1.PhaseReady, update: "False DiffersFromSpec: The action Reboot is due"}},
		{"and names the difference", then(ready, nodeSpec("vcpus: 6")), want{update: "vcpus: 2 -> 6"}},
		{"a wrong spec does not block a label", then(ready, nodeSpec("machineType: unknown, labels: [still=works]")), want{action: SyncNode, phase: v1alpha1.PhaseReady, update: "False InvalidSpec: spec.machineType"}},
		{"approved", then(ready, moreCPUs, approve), want{action: BeginOperation}},
		{"approved, and edited again", then(ready, moreCPUs, approve, nodeSpec("vcpus: 8")), want{update: "DiffersFromSpec"}},
		{"in place", then(ready, inPlace, moreCPUs), want{action: BeginOperation}},
		{"in place does not replace", then(ready, inPlace, newDomain), want{update: "It destroys these disks: root (10Gi)"}},
		{"a protected node is not replaced", then(nodeSpec("deletionProtection: true"), ready, byPolicy, groupSpec("cloudInit: 'runcmd: [echo secret]'")), want{update: "DiffersFromSpec: The action Replace is due. The machine cannot be replaced, because deletionProtection is set. Revert the edit, or accept it with kubectl managednode update --accept. It destroys these disks: root (10Gi). The differences: cloudInit: changed"}},
		{"not even if approved", then(nodeSpec("deletionProtection: true"), ready, byPolicy, newDomain, approve), want{update: "deletionProtection"}},
		{"a retained node is not replaced by policy", then(nodeSpec("deletionPolicy: Retain"), ready, byPolicy, newDomain), want{update: "The action Replace is due"}},
		{"a stopped machine is not updated by policy", then(ready, inPlace, powerIs(providers.Stopped), moreCPUs), want{stalled: true, update: "DiffersFromSpec"}},
		{"no reboot in the middle of the join", then(started, inPlace, moreCPUs), want{state: StateJoining, update: "The action Reboot is due"}},
		{"but after it", then(started, inPlace, moreCPUs, joins), want{action: BeginOperation}},
		{"not in a group that is not ready", then(ready, byPolicy, newDomain, groupIs(v1alpha1.ReasonInvalidTemplate, true)), want{update: "GroupNotReady"}},

		{"another name of the same network", then(renamed, lookups(network("lan", "7", nil), network("other", "7", nil))), want{action: SyncNode, update: "True MatchesSpec"}},
		{"another network", then(renamed, lookups(network("lan", "7", nil), network("other", "8", nil)), executes(SyncNode)), want{action: BeginOperation}},
		{"a name that the cloud cannot look up now", then(renamed, lookups(network("other", "", providers.Errorf(providers.Unavailable, "later")))), want{update: "CloudUnavailable"}},

		{"another node is down", then(ready, inPlace, downPeer, moreCPUs), want{after: queueRecheck, update: "maxUnavailable of 1: b"}},
		{"another node's update has failed", then(ready, inPlace, peers(rollout.Member{Name: "b", Failed: true}), moreCPUs), want{update: "UpdatesHalted"}},
		{"a node that is down costs no budget", then(ready, inPlace, downPeer, notReady, expect(want{}), moreCPUs), want{action: BeginOperation}},
		{"a short outage of a waiting node is no free update", then(waiting, after(3*time.Minute)), want{update: "WaitingForTurn"}},
		{"a long one is", then(waiting, after(5*time.Minute)), want{action: BeginOperation}},
		{
			"which is canceled if the node comes back",
			then(waiting, after(5*time.Minute), begins, runsPod, executes(CordonNode, EvictPods), nodeReady(corev1.ConditionTrue), executes(CancelOperation)),
			want{phase: v1alpha1.PhaseReady, update: "WaitingForTurn"},
		},
	})
}
