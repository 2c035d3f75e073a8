package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/guestreport"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

const (
	// taskPoll is how often a task is read. Pods and Jobs are not watched.
	taskPoll = time.Second
	// taskStartsWithin is how long the agent's pod may fail to start. reportedWithin is how long a Node may take to show what a task has done.
	taskStartsWithin = 5 * time.Minute
	reportedWithin   = 5 * time.Minute
	// rollbackGrace follows the task's own timeout, so that the node can roll back and say so.
	rollbackGrace = 5 * time.Minute
)

// TaskReport is what the agent's Job shows.
type TaskReport struct {
	// NoJob says that the task is stored, and has no Job.
	NoJob bool
	// CreatedAt is when the Job was created, by the operator's clock. It is nil if that is not known.
	CreatedAt *metav1.Time
	// NeverRan says that it is certain that nothing has run on the node yet.
	NeverRan bool
	Step     string
	// Outcome is empty while the task runs.
	Outcome v1alpha1.TaskOutcome
	// Message is why it has failed, or what it waits for.
	Message string
}

// RunningTask returns the task whose end has not been seen, or nil.
func (o *Observation) RunningTask() *v1alpha1.Task {
	if op := o.Operation(); o.changingOldMachine() && op.Task != nil && op.Task.Outcome == "" {
		return op.Task
	}
	return nil
}

// NeedsAgent reports whether a part cannot begin without the agent. A resize does what it can in the cloud, and leaves the rest pending.
func (o *Observation) NeedsAgent(part *drift.Part) bool {
	switch part.Action {
	case v1alpha1.ActionReconfigure, v1alpha1.ActionUpgrade:
		return true
	case v1alpha1.ActionResize:
		return !part.InCloud
	case v1alpha1.ActionReboot:
		return changesMount(part.Fields, o.builtFields())
	}
	return false
}

func changesMount(fields []string, built spec.Fields) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return built[spec.AreaOf(field)+".mountPath"] != "" })
}

// disturbs reports whether a change in the guest could interrupt a control plane.
func disturbs(action v1alpha1.UpdateAction, fields []string) bool {
	return action != v1alpha1.ActionReconfigure || !slices.Equal(fields, []string{spec.FieldSSHKeys})
}

// agentProblem says why the agent cannot run on the node now.
func (o *Observation) agentProblem() *problem.Problem {
	switch {
	case o.AgentOff:
		return problem.Stalledf(v1alpha1.ReasonAgentOff, "The change needs the agent, which is turned off. Set agent.enabled in the chart, or ask for a new machine with kubectl managednode replace")
	case !o.powerIs(providers.Running) || o.Node == nil || nodes.ReadyCondition(o.Node).Status == corev1.ConditionUnknown:
		return problem.Transientf(v1alpha1.ReasonNodeNotReady, "The change needs a running kubelet. Bring the node back, or ask for a new machine with kubectl managednode replace")
	}
	return nil
}

// guestWorkLeft is for a Resize or a Reboot.
func (o *Observation) guestWorkLeft() bool {
	op := o.Operation()
	if op.Action == v1alpha1.ActionResize {
		return len(op.Fields) > 0 || o.MachineRecord().Growth != nil
	}
	return changesMount(op.Fields, o.builtFields())
}

// forgetRawDisks ends the differences of raw disks that are gone. The guest needs no change for that.
func (o *Observation) forgetRawDisks() {
	if op := o.Operation(); op.Task == nil && o.Resolved != nil {
		gone := slices.DeleteFunc(slices.Clone(op.Fields), func(field string) bool {
			return !strings.HasSuffix(field, ".device") || o.Resolved.Fields[field] != "" || changesMount([]string{field}, o.builtFields())
		})
		drift.Apply(o.MachineRecord().Origin, gone, &v1alpha1.Task{})
	}
}

// Edit returns what the operation's task is to change.
func (o *Observation) Edit() cloudinit.Edit {
	op := o.Operation()
	e := o.Resolved.Edit(o.Status(), op.Fields)
	switch op.Action {
	case v1alpha1.ActionUpgrade:
		e.Upgrade = &cloudinit.Upgrade{First: o.kubeadmIsBehind()}
	case v1alpha1.ActionResize:
		e.Growth = o.growth()
	}
	return e
}

// TaskName is the same for as long as the operation and the spec are.
func (o *Observation) TaskName() string {
	mn := o.ManagedNode
	return strings.TrimRight(mn.Name[:min(len(mn.Name), 40)], "-.") + "-" + spec.Digest(string(mn.UID), strconv.Itoa(int(mn.Status.Operations)), o.goal(), o.Group.Credentials)
}

// RecordTask records a task that has been stored, and is about to be started.
func (o *Observation) RecordTask(task cloudinit.Task) *Observation {
	return o.With(func(o *Observation) {
		op, values := o.Operation(), spec.Fields{}
		op.Task = &v1alpha1.Task{Name: task.ID}
		for _, step := range task.Steps {
			op.Task.Steps = append(op.Task.Steps, step.Name)
		}
		for _, field := range op.Fields {
			switch values.Put(field, o.Resolved.Fields[field]); field {
			case spec.FieldCredentials:
				values.Put(field, o.Group.Credentials)
			case spec.FieldSSHKeys:
				op.Task.SSHKeys = o.Resolved.KeyIDs()
			}
		}
		op.Task.Settings = values.List()
		o.stamp(&op.Task.StartedAt)
	})
}

// TaskOverdue reports whether the running task has had all of its time.
func (o *Observation) TaskOverdue() bool {
	return o.left(o.Operation().Task.StartedAt, o.Group.JoinTimeout()+rollbackGrace) <= 0
}

// RecordNoJob gives up a task whose Job cannot be created. It may have had one that someone has deleted, so its outcome is unknown.
func (o *Observation) RecordNoJob(err error) *Observation {
	return o.With(func(o *Observation) {
		o.Task = TaskReport{Outcome: v1alpha1.TaskUnknown, Message: err.Error()}
		o.recordReport()
	})
}

// assessTask records how the task has ended, and what the guest has because of it.
func (o *Observation) assessTask() {
	if o.RunningTask() != nil {
		o.recordReport()
	}
	op := o.Operation()
	if !o.changingOldMachine() || op.Task == nil || op.Task.Outcome != v1alpha1.TaskSucceeded || op.Failure != "" || op.Action == v1alpha1.ActionReboot {
		return
	}
	switch missing := o.unreported(); {
	case missing == "" && op.Action == v1alpha1.ActionResize:
		o.MachineRecord().Growth = nil
	case missing != "" && o.left(op.Task.EndedAt, reportedWithin) <= 0:
		op.Failure = "The agent has made the change, but " + missing + ". Look at the kubelet's log and flags"
		drift.MarkUnconfirmed(o.MachineRecord().Origin, op.Fields)
	}
}

func (o *Observation) recordReport() {
	op, report := o.Operation(), o.Task
	task := op.Task
	task.Step, task.Outcome = cmp.Or(report.Step, task.Step), report.Outcome
	// After a crash, the Job may be created long after the task was recorded.
	if task.StartedAt.Before(report.CreatedAt) {
		task.StartedAt = report.CreatedAt
	}
	aboutToStart := report.NoJob && o.Node != nil
	switch why := guestreport.Mask(report.Message); {
	case report.Outcome == v1alpha1.TaskSucceeded:
		drift.Apply(o.MachineRecord().Origin, op.Fields, task)
	case report.Outcome != "":
		op.Failure = conditions.Bound("The agent could not make the change: " + why)
	case report.NeverRan && task.Step == "" && o.left(task.StartedAt, taskStartsWithin) <= 0:
		task.Outcome, op.Failure = v1alpha1.TaskRolledBack, conditions.Bound("The agent has not started: "+why)
	case o.TaskOverdue() && !aboutToStart:
		task.Outcome, op.Failure = v1alpha1.TaskUnknown, "The agent has not reported the end of its task. On the node, run journalctl --unit managednode-agent"
	case o.CloudProblem == nil && o.Machine == nil:
		task.Outcome, op.Failure = v1alpha1.TaskUnknown, "The machine has gone missing while the agent was changing it"
	default:
		return
	}
	if o.stamp(&task.EndedAt); task.Outcome == v1alpha1.TaskUnknown {
		drift.MarkUnconfirmed(o.MachineRecord().Origin, op.Fields)
	}
}

// unreported says what the Node does not show yet of a task that has succeeded, or is empty.
func (o *Observation) unreported() string {
	op, values := o.Operation(), spec.ParseFields(o.Operation().Task.Settings)
	if o.Node == nil {
		return "its Node is gone"
	}
	pods, version := o.Node.Status.Capacity.Pods().String(), o.Node.Status.NodeInfo.KubeletVersion
	wantedPods, _ := strconv.ParseInt(values["kubelet.maxPods"], 10, 64) // It is zero unless the task has set it.
	switch {
	case wantedPods > 0 && wantedPods != o.Node.Status.Capacity.Pods().Value():
		return "the Node's capacity is " + pods + " pods"
	case op.Action == v1alpha1.ActionResize:
		return o.unreportedGrowth()
	case op.Action != v1alpha1.ActionUpgrade:
	case !spec.IsVersion(version, values[spec.FieldVersion]):
		return "the Node reports " + version
	case !o.nodeReady():
		return "the Node is not Ready"
	}
	return ""
}

func decideTask(o *Observation) Decision {
	op, task := o.Operation(), o.Operation().Task
	doing := func(format string, args ...any) Decision {
		return progress(v1alpha1.PhaseUpdating, v1alpha1.ReasonUpdating, format, args...)
	}
	switch p := cmp.Or(o.SpecProblem, o.agentProblem()); {
	case op.Failure != "":
		return doing("Ending the update").do(EndOperation).Within(soon)
	case task == nil && p != nil:
		return stalled(v1alpha1.PhaseUpdating, v1alpha1.ReasonUpdateFailed, "%s", p.Message).do(FailOperation).Within(soon)
	case task == nil, task.Outcome == "" && o.Task.NoJob && o.Node != nil:
		return doing("Starting the agent").do(StartTask).Within(taskPoll / 4)
	case task.Outcome == "":
		return doing("%s", o.describeTask()).Within(taskPoll)
	case o.unreported() != "":
		return doing("The agent has made the change, but %s", o.unreported()).Within(o.left(task.EndedAt, reportedWithin)).Within(Recheck)
	case o.ControlPlane.Member != nil && !o.ControlPlane.Member.Healthy && disturbs(op.Action, op.Fields):
		if o.left(task.EndedAt, reportedWithin) <= 0 {
			return stalled(v1alpha1.PhaseUpdating, v1alpha1.ReasonUpdateFailed, "The node's etcd member has not come back after the change").do(FailOperation).Within(soon)
		}
		return doing("Waiting for the node's etcd member").Within(etcdPoll)
	}
	return doing("Ending the update").do(EndOperation).Within(soon)
}

func (o *Observation) describeTask() string {
	task := o.Operation().Task
	message := "Waiting for the agent to start"
	if task.Step != "" {
		message = fmt.Sprintf("The agent is at step %d of %d: %s", slices.Index(task.Steps, task.Step)+1, len(task.Steps), task.Step)
	}
	if o.Task.Message != "" {
		message += ". " + guestreport.Mask(o.Task.Message)
	}
	return message
}
