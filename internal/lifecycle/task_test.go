package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/lifecycle/skew"
)

func agentReports(report TaskReport) step { return func(s *scene) { s.details.Task = report } }

func podIsPending(s *scene) { s.details.Task.NeverRan = true }

func agentOff(s *scene) { s.details.AgentOff = true }

func taskHas(steps ...string) step { return status("Operation.Task.Steps", Equal(steps)) }

func capacity(name corev1.ResourceName, quantity string) step {
	return func(s *scene) {
		if s.nodes[0].Status.Capacity == nil {
			s.nodes[0].Status.Capacity = corev1.ResourceList{}
		}
		s.nodes[0].Status.Capacity[name] = resource.MustParse(quantity)
	}
}

func kubeletIs(version string) step {
	return func(s *scene) { s.nodes[0].Status.NodeInfo.KubeletVersion = version }
}

// gives annotates the node with the ID of one part of its update.
func gives(annotation string, action v1alpha1.UpdateAction) step {
	return func(s *scene) { annotate(annotation, s.observe().Change.Part(action).ID)(s) }
}

var (
	withKubeadm = groupSpec("bootstrap: {kubeadm: {}}")
	newKey      = groupSpec("sshAuthorizedKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMqXgRLKG73K+sIxs5oj3E2nhu/4FHxOcrmAd4Wv7ki7]")
	newDNS      = groupSpec("dns: {nameservers: [10.0.0.53]}")
	morePods    = nodeSpec("kubelet: {maxPods: 200}")
	succeeds    = agentReports(TaskReport{Outcome: v1alpha1.TaskSucceeded})
	rollsBack   = agentReports(TaskReport{Outcome: v1alpha1.TaskRolledBack, Message: "no route, token=hunter2"})
	// agentWorks runs a task to the end of its operation.
	agentWorks = then(executes(StartTask), succeeds, executes(EndOperation))
)

func TestReconfigure(t *testing.T) {
	var (
		running = then(ready, inPlace, newDNS, begins, executes(StartTask))
		failed  = then(running, rollsBack, executes(EndOperation))
		silent  = then(running, after(35*time.Minute), executes(EndOperation))
		noDNS   = groupSpec("dns: {nameservers: []}")
		pods    = then(withKubeadm, ready, capacity(corev1.ResourcePods, "110"), inPlace, morePods, begins, executes(StartTask), succeeds)
		rotated = then(func(s *scene) { s.group.Status.GuestCredentials = "a" }, groupSpec("guest: {proxy: {url: 'http://p:1', credentialsSecret: p}}"), ready,
			func(s *scene) { s.group.Status.GuestCredentials = "b" })
	)
	run(t, []row{
		{"it waits for approval", then(ready, newKey), want{update: "The action Reconfigure is due"}},
		{"it does not drain", then(ready, inPlace, runsPod, newKey, begins), want{state: StateConfiguring, action: StartTask, phase: v1alpha1.PhaseUpdating}},
		{"only what differs is touched", then(ready, inPlace, newKey, begins, executes(StartTask), taskHas("ssh-keys")), want{says: "Waiting for the agent"}},
		{"status has the step", then(running, taskHas("network", "check"), agentReports(TaskReport{Step: "check"})), want{says: "step 2 of 2: check", after: taskPoll}},
		{"the Node gets the new origin", then(running, succeeds, executes(EndOperation, SyncNode), restored, executes(BindMachine)), want{update: "True MatchesSpec"}},
		{"an edit does not cancel a task", then(running, noDNS), want{state: StateConfiguring}},
		{"it is the next update", then(running, noDNS, succeeds, executes(EndOperation, SyncNode)), want{action: BeginOperation, update: "10.0.0.53 -> unset"}},
		{"a Job that is made late has its full time to start", then(running, agentReports(TaskReport{NoJob: true}), after(time.Hour), executes(StartTask),
			podIsPending, after(4*time.Minute)), want{says: "Waiting for the agent to start"}},
		{"and no more", then(running, agentReports(TaskReport{NoJob: true}), after(time.Hour), executes(StartTask),
			podIsPending, after(5*time.Minute), executes(EndOperation)), want{update: "has not started"}},
		{"a Job that is missing is made again", then(running, agentReports(TaskReport{NoJob: true})), want{action: StartTask}},
		{"the Node must show maxPods", pods, want{says: "capacity is 110 pods"}},
		{"which ends it", then(pods, capacity(corev1.ResourcePods, "200"), executes(EndOperation, SyncNode)), want{update: "True MatchesSpec"}},
		{"or it fails", then(pods, expect(want{}), after(5*time.Minute), executes(EndOperation, SyncNode)), want{update: "kubelet.maxPods: unconfirmed"}},

		{"a rollback is reported, masked, and not repeated", failed, want{state: StateReady, update: "UpdateFailed: The action Reconfigure is due. The last attempt has failed: The agent could not make the change: no route, token=***"}},
		{"it halts the rollout", then(failed, func(s *scene) { s.Expect(rollout.MemberOf(s.mn).Failed).To(BeTrue()) }), want{}},
		{"another operation does not lift that", then(failed, annotate(v1alpha1.RebootAnnotation, "first"), begins, func(s *scene) { s.Expect(rollout.MemberOf(s.mn).Failed).To(BeTrue()) },
			stops, executes(MarkOff, PowerOnMachine, MarkResumed), reboots, executes(EndOperation)), want{update: "The last attempt has failed"}},
		{"until the edit is taken back", then(failed, noDNS), want{action: CancelOperation}},
		{"an unknown outcome is not taken for a rollback", then(silent, noDNS, executes(SyncNode)), want{action: BeginOperation, update: "dns.nameservers: unconfirmed"}},
		{"an image that cannot be pulled", then(running, agentReports(TaskReport{NeverRan: true, Message: "no such image"}), after(5*time.Minute), executes(EndOperation)), want{update: "has not started: no such image"}},

		{"a pending Replace does not hold it back", then(ready, inPlace, newDomain, newKey, begins, agentWorks, executes(SyncNode)), want{update: "The action Replace is due"}},
		{"nor does a blocked one", then(ready, byPolicy, newDomain, newKey, groupIs(v1alpha1.ReasonInvalidTemplate, true), begins), want{action: StartTask}},
		{"a permitted one does it all", then(ready, byPolicy, newDomain, newKey, begins), want{action: CordonNode}},
		{"one part is approved by itself", then(ready, newDomain, newKey, gives(v1alpha1.ApproveUpdateAnnotation, v1alpha1.ActionReconfigure), begins, agentWorks, executes(SyncNode)), want{update: "Replace is due"}},
		{"one approval covers several parts", then(ready, moreCPUs, newKey, approve, begins, agentWorks, executes(SyncNode), begins), want{action: CordonNode}},
		{"an approval is used once", then(ready, newDNS, approve, begins, agentWorks, executes(SyncNode), noDNS, inPlace, begins, agentWorks, executes(SyncNode), groupSpec("updatePolicy: Manual"), newDNS), want{update: "DiffersFromSpec"}},
		{"without the agent nothing is replaced", then(ready, byPolicy, agentOff, newKey), want{update: "AgentOff"}},
		{"which shows before an approval too", then(ready, agentOff, newKey), want{update: "AgentOff"}},
		{"it needs a kubelet", then(ready, inPlace, notReady, newKey), want{update: "needs a running kubelet"}},
		{"a machine that has not joined cannot run the agent", then(started, newDNS), want{update: "The action Replace is due"}},
		{"an unknown kubelet cannot be configured", then(ready, morePods), want{update: "The action Replace is due"}},
		{"a new password has the words that the Karpenter plugin looks for", then(rotated, executes(NoAction), status("Update.Differences", ConsistOf("guest.credentials: changed"))), want{}},
		{"a new password", then(rotated, byPolicy, begins, executes(StartTask), taskHas("proxy", "check"), succeeds, executes(EndOperation, SyncNode)), want{update: "True MatchesSpec"}},
	})
}

func TestAcceptingADifference(t *testing.T) {
	accepted := then(ready, newDomain, gives(v1alpha1.AcceptUpdateAnnotation, v1alpha1.ActionReplace), executes(SyncNode))
	run(t, []row{
		{"the node is up to date under every policy", then(accepted, byPolicy), want{update: "True MatchesSpec: The machine matches its spec and its group, apart from what has been accepted: domain: unset -> new.test"}},
		{"after a restore too", then(accepted, annotate(v1alpha1.AcceptUpdateAnnotation, ""), restored, executes(BindMachine)), want{update: "True MatchesSpec"}},
		{"another value is a difference again", then(accepted, groupSpec("domain: newer.test")), want{update: "domain: unset -> newer.test"}},
		{"so is another text behind a digest", then(ready, groupSpec("cloudInit: 'a: 1'"), gives(v1alpha1.AcceptUpdateAnnotation, v1alpha1.ActionReplace), executes(SyncNode), groupSpec("cloudInit: 'a: 2'")), want{update: "cloudInit: changed"}},
		{"a milder part cannot be accepted", then(ready, newKey, gives(v1alpha1.AcceptUpdateAnnotation, v1alpha1.ActionReconfigure)), want{update: "Reconfigure is due"}},
	})
}

func TestAResizeFinishesInTheGuest(t *testing.T) {
	var (
		hotAdd = func(s *scene) { s.machine().Resizing.HotVCPUs, s.machine().Resizing.HotMemorySizeInMb = 8, 8192 }
		added  = then(ready, hotAdd, capacity(corev1.ResourceCPU, "2"), capacity(corev1.ResourceMemory, "1900Mi"), inPlace, nodeSpec("vcpus: 4, memorySizeInMb: 4096"), begins,
			executes(ResizeMachine, StartTask), taskHas("grow", "check"), succeeds)
		halfDone = then(agentOff, resizing, executes(ResizeMachine, EndOperation))
	)
	run(t, []row{
		{"the Node must show the CPUs", added, want{says: "2 CPUs", update: "Updating"}},
		{"and the memory", then(added, capacity(corev1.ResourceCPU, "4")), want{says: "1900Mi of memory"}},
		{"then it is up to date", then(added, capacity(corev1.ResourceCPU, "4"), capacity(corev1.ResourceMemory, "3900Mi"), executes(EndOperation)), want{update: "True MatchesSpec"}},
		{"a failure in the guest is not forgotten", then(resizing, executes(ResizeMachine, StartTask), rollsBack, executes(EndOperation)), want{update: "UpdateFailed: The action Resize is due"}},
		{"without the agent it stays due", halfDone, want{update: "AgentOff: The action Resize is due"}},
		{"until a reboot", then(halfDone, reboots), want{update: "True MatchesSpec"}},
		{"or until the agent is on", then(halfDone, func(s *scene) { s.details.AgentOff = false }, begins, agentWorks), want{update: "True MatchesSpec"}},
	})
}

func TestUpgrade(t *testing.T) {
	cluster := func(version string) step {
		return func(s *scene) { s.around.Versions = skew.NewCluster(version, nil, nil) }
	}
	var (
		old       = then(withKubeadm, cluster("v1.34.3"), ready, kubeletIs("v1.33.4"), inPlace)
		draining  = then(old, groupSpec("kubernetesVersion: v1.34.3"), runsPod, begins, executes(CordonNode))
		drained   = then(draining, func(s *scene) { s.around.Workload.Pods = nil })
		installed = then(drained, executes(StartTask), taskHas("install", "kubeadm-upgrade", "restart", "check"), succeeds)
		cordoned  = func(is bool) step { return func(s *scene) { s.Expect(s.nodes[0].Spec.Unschedulable).To(Equal(is)) } }
	)
	run(t, []row{
		{"the version that it has", then(old, nodeSpec("kubernetesVersion: 1.33.4")), want{update: "True MatchesSpec"}},
		{"it drains first", draining, want{state: StateDraining, action: EvictPods}},
		{"and can be taken back until then", then(draining, groupSpec("kubernetesVersion: ''")), want{action: CancelOperation}},
		{"it stays cordoned until the Node reports the version", then(installed, executes(NoAction), cordoned(true)), want{says: "reports v1.33.4"}},
		{"and is Ready", then(installed, kubeletIs("v1.34.3"), nodeReady(corev1.ConditionFalse)), want{says: "not Ready"}},
		{"then it ends", then(installed, kubeletIs("v1.34.3"), executes(EndOperation, SyncNode), cordoned(false)), want{update: "True MatchesSpec"}},
		{"a rollback uncordons", then(drained, executes(StartTask), rollsBack, executes(EndOperation), cordoned(false)), want{update: "UpdateFailed"}},
		{"skew is refused before the drain", then(old, nodeSpec("kubernetesVersion: 1.35.0")), want{update: "VersionSkew"}},
		{"and before an approval", then(old, nodeSpec("kubernetesVersion: 1.35.0, updatePolicy: Manual")), want{update: "VersionSkew"}},
		{"and before a replacement", then(old, byPolicy, newDomain, nodeSpec("kubernetesVersion: 1.35.0")), want{update: "VersionSkew"}},
		{"and before a new machine", then(withKubeadm, cluster("v1.34.3"), nodeSpec("kubernetesVersion: 1.35.0")), want{reason: v1alpha1.ReasonVersionSkew, stalled: true}},
		{"a cloud that manages the kubelet", then(hosted, nodeSpec("kubernetesVersion: 1.34.3")), want{reason: v1alpha1.ReasonUnsupported, stalled: true, says: "spec.kubernetesVersion"}},
	})
}
