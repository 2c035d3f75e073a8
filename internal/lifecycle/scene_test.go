package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/move"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
	"github.com/managednode/operator/providers"
)

// scene is a node, its group, its cloud and its cluster, all in memory.
type scene struct {
	*WithT
	now   time.Time
	mn    *v1alpha1.ManagedNode
	group *v1alpha1.NodeGroup
	kind  providers.Description
	// cloud counts while there is no cloudProblem.
	cloud        providers.Observation
	disks        providers.DiskList
	cloudProblem *problem.Problem
	nodes        []corev1.Node
	// others are the cluster's other ManagedNodes.
	others  []v1alpha1.ManagedNode
	details Details
	around  Surroundings
	// created and disksMade count the machines and the disks that have been requested.
	created, disksMade int
	// ruleSeen is the spread group whose rule was last found as it should be.
	ruleSeen string
	event    *Event
	// task is the last one that was started.
	task cloudinit.Task
}

// step is something that a user, the cloud or the operator does.
type step func(*scene)

func then(steps ...step) step {
	return func(s *scene) {
		for _, next := range steps {
			next(s)
		}
	}
}

// want is a decision. Fields that are left out are not checked, except action and stalled.
type want struct {
	state   State
	action  Action
	reason  string
	stalled bool
	phase   v1alpha1.Phase
	after   time.Duration
	// says is part of status.message, and update of "reason: message" of the condition UpToDate.
	says, update string
}

type row struct {
	name  string
	given step
	want  want
}

func run(t *testing.T, rows []row) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) { then(r.given, expect(r.want))(newScene(t)) })
	}
}

func newScene(t *testing.T) *scene {
	s := &scene{
		WithT: NewWithT(t), now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
		kind: providers.Description{Capabilities: providers.Capabilities{
			Boot: providers.BootAfterCreate, PowerControl: true, ReportCommand: "report", ResendAfter: time.Minute, AppearsWithin: 10 * time.Minute,
		}},
		mn: &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: v1alpha1.ManagedNodeSpec{NodeGroup: "lab"}},
		group: &v1alpha1.NodeGroup{
			ObjectMeta: metav1.ObjectMeta{Name: "lab", Finalizers: []string{v1alpha1.InUseFinalizer}},
			Status:     v1alpha1.NodeGroupStatus{Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}},
		},
	}
	s.mn.CreationTimestamp.Time = s.now
	groupSpec("networks: [{network: lan}]")(s)
	return s
}

// observe reads as the controller does: nothing that lifecycle has not asked for.
func (s *scene) observe() *Observation {
	in := Inventory{
		Now: s.now, Owner: providers.Owner{Cluster: "c", Name: s.mn.OwnerName()}, ManagedNode: s.mn, CloudProblem: s.cloudProblem, Role: move.RoleOf(s.mn, s.others),
		Group: spec.NewGroup(s.group, func(v1alpha1.Provider) (providers.Description, bool) { return s.kind, true }),
	}
	if s.cloudProblem == nil {
		in.Cloud, in.Stock.Offerings = s.cloud, s.group.Status.Offerings
	}
	if s.cloudProblem == nil && in.DiskQuery() != nil {
		in.Disks = s.disks
		in.Disks.Disks = slices.Clone(s.disks.Disks)
	}
	identities, names := NodeKeys(s.mn, in.Cloud)
	in.Nodes = slices.DeleteFunc(slices.Clone(s.nodes), func(n corev1.Node) bool {
		return !slices.Contains(identities, nodes.Identity(&n)) && !slices.Contains(names, n.Name) && nodes.LegacyOwner(&n) != s.mn.Name && n.Annotations[v1alpha1.OwnerAnnotation] != in.Owner.String()
	})
	o, details := Match(in), s.details
	details.LeaseRenewed = details.LeaseRenewed && o.NodeToProbe() != nil
	details.Lookups = slices.DeleteFunc(slices.Clone(details.Lookups), func(l Lookup) bool { return !slices.Contains(o.UnknownNames(), l.Name) })
	o = o.Assess(details).With(func(o *Observation) {
		o.Token, o.CertificateRequests = s.around.Token, s.around.CertificateRequests
		if s.mn.Spec.Spread != nil {
			o.SpreadMembers = s.around.SpreadMembers
		}
		if rule := o.SpreadRule(); rule != nil && !rule.Leave && rule.Group == s.ruleSeen {
			o.RuleValidFor = RuleRecheck
		}
		if o.NeedsVersions() {
			o.Versions = s.around.Versions
		}
		if o.NeedsPeers() {
			o.Peers, o.GroupHealth = s.around.Peers, s.around.GroupHealth
		}
		if o.NeedsWorkload() {
			o.Workload, o.OperatorCanMove = s.around.Workload, s.around.OperatorCanMove
		}
	})
	if plane := s.around.ControlPlane; o.NeedsControlPlane() {
		if !o.MayNeedNewMachine() {
			plane.Unfit = nil
		}
		return o.WithControlPlane(plane)
	}
	return o
}

// pass decides, lets execute act on the decision, and stores the outcome.
func (s *scene) pass(execute func(*Observation, Decision) (*Observation, Decision)) Decision {
	stored := s.mn.DeepCopy()
	observed := s.observe()
	status := observed.Status().DeepCopy()
	o, d := execute(observed, Decide(observed))
	o = o.RecordOutcome(d, "")
	s.Expect(s.mn).To(Equal(stored), "the stored object was changed")
	s.Expect(observed.Status()).To(Equal(status), "the observation was changed")
	s.mn.Status, s.details.Rewrite, s.event = *o.Status(), o.Rewrite, EventFor(o, d, stored.Status)
	return d
}

// expect makes a pass whose action has no effect yet.
func expect(w want) step {
	return func(s *scene) {
		d := s.pass(func(o *Observation, d Decision) (*Observation, Decision) { return o, d })
		status := s.mn.Status
		got := want{state: d.State, action: d.Action, reason: d.Reason, stalled: d.Stalled, phase: status.Phase, after: d.RequeueAfter}
		s.Expect(got).To(Equal(want{
			state: cmp.Or(w.state, got.state), action: w.action, reason: cmp.Or(w.reason, got.reason), stalled: w.stalled, phase: cmp.Or(w.phase, got.phase), after: cmp.Or(w.after, got.after),
		}), status.Message)
		s.Expect(status.Message).To(ContainSubstring(w.says))
		if w.update != "" {
			condition(v1alpha1.ConditionUpToDate, w.update)(s)
		}
	}
}

// condition checks that "status reason: message" has the text.
func condition(kind, text string) step {
	return func(s *scene) {
		s.Expect(s.mn.Status.Conditions).To(ContainElement(WithTransform(func(c metav1.Condition) bool {
			return c.Type == kind && strings.Contains(fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message), text)
		}, BeTrue())), "%s: %s", kind, text)
	}
}

func status(field string, matcher OmegaMatcher) step {
	return func(s *scene) { s.Expect(s.mn.Status).To(HaveField(field, matcher)) }
}

// executes expects the actions in turn, and lets each succeed.
func executes(actions ...Action) step {
	return func(s *scene) {
		for _, action := range actions {
			s.pass(func(o *Observation, d Decision) (*Observation, Decision) {
				s.Expect(d.Action).To(Equal(action), "%s: %s", d.State, d.Message)
				s.actInCloud(o, action)
				s.actInCluster(o, action)
				return s.record(s.actOnDisk(o, d), d), d
			})
		}
	}
}

func (s *scene) machine() *providers.Machine { return s.cloud.Machines[0] }

func (s *scene) actInCloud(o *Observation, action Action) {
	switch action {
	case CreateMachine:
		s.cloud.Busy, s.created = true, s.created+1
	case BootMachine:
		s.machine().Power, s.machine().UserDataID = providers.Running, "token"
		s.around.Token = &Token{Serial: "token", RenewAt: s.now.Add(5 * time.Minute)}
	case WipeUserData:
		s.machine().UserDataID, s.machine().Wiped = "", true
	case ResizeMachine:
		s.machine().Size, s.machine().Flavor = o.Operation().Target.Given, o.Operation().Target.Flavor
	case PowerOnMachine:
		s.machine().Power = providers.Running
	case PowerOffMachine:
		s.machine().Power = providers.Stopped
	case DestroyMachine, DiscardMachine:
		s.detachAll()
		s.cloud.Machines = slices.DeleteFunc(slices.Clone(s.cloud.Machines), func(m *providers.Machine) bool { return m == o.Machine })
	}
}

func (s *scene) actInCluster(o *Observation, action Action) {
	switch action {
	case SyncNode:
		s.nodes[0] = *o.SyncedNode()
	case CordonNode:
		s.nodes[0] = *nodes.Cordon(o.Node)
	case EndOperation, CancelOperation:
		if action == CancelOperation || o.Operation().Action != v1alpha1.ActionStop {
			s.nodes[0] = *nodes.Uncordon(o.Node)
		}
	case RetireMachine, SwitchToDuplicate:
		s.nodes = nil
	case RevokeToken:
		s.around.Token = nil
	}
}

var records = map[Action]func(*Observation) *Observation{
	CordonNode: (*Observation).RecordCordon, AwaitVolumes: (*Observation).RecordDrained, MarkResumed: (*Observation).RecordResumed,
	CancelOperation: (*Observation).RecordCancel, RetireMachine: (*Observation).RecordRetired,
	ClaimOwnerName: (*Observation).RecordOwnerClaim, MarkOff: (*Observation).RecordOff, SwitchToDuplicate: (*Observation).RecordSwitch, ClaimDisks: (*Observation).RecordDiskClaim,
}

func (s *scene) record(o *Observation, d Decision) *Observation {
	claim := func(o *Observation) { o.Status().NodeIndex, o.Status().ControlPlaneTurn = 1, s.mn.Spec.ControlPlane }
	switch d.Action {
	case AllocateAddresses:
		o, _ = o.Allocate(addresses.NewAllocator(s.mn, nil, nil, nil))
	case CreateMachine:
		choice, _ := o.Choose()
		req := o.CreateRequest(choice, fmt.Sprint("uid-", s.created))
		return o.RecordCreate(choice, req.InstanceUID, "", s.now).With(claim).RecordCreateResult(providers.CreateResult{Handle: "task"}, nil, false)
	case BindMachine, TakeTurn:
		return o.With(claim)
	case BootMachine:
		if o.EditedBeforeBoot() {
			o = o.RecordEdit()
		}
		return o.RecordBootData()
	case UpdateSpreadRule:
		if rule := o.SpreadRule(); !rule.Leave {
			s.ruleSeen = rule.Group
			return o.RecordRule(rule.Group)
		}
		return o.RecordRule("")
	case SyncNode:
		return o.RecordSync(s.nodes[0].DeepCopy())
	case BeginOperation:
		return o.RecordBegin(d)
	case StartTask:
		if o.Operation().Task != nil {
			s.details.Task = TaskReport{CreatedAt: new(metav1.NewTime(o.Now))}
			return o
		}
		var err error
		s.task, err = cloudinit.NewTask(o.Edit(), o.Resolved.Guest(s.mn), cloudinit.Kubeadm{Version: cloudinit.OldestKubeadm})
		s.Expect(err).NotTo(HaveOccurred())
		s.task.ID, s.details.Task = o.TaskName(), TaskReport{}
		return o.RecordTask(s.task)
	case RestartMachine:
		return o.RecordRestart(nil)
	case FailOperation:
		return o.RecordFailure(d.Message)
	case EndOperation:
		return o.RecordEnd(d)
	case ResizeMachine:
		o, _ = o.RecordResize(nil)
	case ShutDownMachine, DestroyMachine:
		if s.mn.IsChanging() {
			o = o.RecordCommitted(true)
		}
		return o.RecordShutdown()
	}
	if record := records[d.Action]; record != nil {
		return record(o)
	}
	return o
}
