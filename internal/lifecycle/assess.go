package lifecycle

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// Lookup is the cloud's answer to one name.
type Lookup struct {
	Name      spec.Name
	Reference v1alpha1.Reference
	Err       error
}

// NodeToProbe returns the Node whose kubelet must be silent before its machine counts as gone, or nil.
func (o *Observation) NodeToProbe() *corev1.Node {
	switch {
	case o.LostNode != nil:
		return o.LostNode
	case o.Machine == nil && o.Leaving() && o.Status().Deletion.ShutdownAt == nil:
		return o.ownedNode()
	case o.reclaimed() && !o.Leaving():
		return o.Node
	}
	return nil
}

// UnknownNames returns the images and networks that the cloud must identify before the machine is compared with its spec.
func (o *Observation) UnknownNames() []spec.Name {
	if o.CloudProblem != nil || o.Deleting() || o.Resolved == nil || o.MachineRecord() == nil || o.MachineRecord().Origin == nil {
		return nil
	}
	unrecorded, renamed := drift.UnknownNames(o.ManagedNode, o.Resolved)
	return append(unrecorded, renamed...)
}

// Assess records what has failed in the cloud, how the machine differs from its spec, and how healthy the node is.
func (o *Observation) Assess(details Details) *Observation {
	return o.With(func(o *Observation) {
		if o.Details = details; o.Role.Waits() {
			return
		}
		o.assessLostNode()
		o.assessFailure()
		if o.ManagedNode.Spec.DeletionProtection && o.Deleting() && !o.deletionWaitsForReboot() {
			// Whenever the protection is lifted, the deletion starts afresh.
			o.Status().Deletion = v1alpha1.DeletionRecord{}
		}
		if o.Group == nil || o.Deleting() {
			return
		}
		o.acceptTaints()
		o.trackStopped()
		o.trackGrowth()
		o.assessTask()
		if o.Resolved != nil {
			drift.Migrate(o.ManagedNode, o.Resolved)
			o.recordLookups()
			if o.Change = drift.Compare(o.ManagedNode, o.Resolved, o.Stock.Offerings); o.Change.Accept(o.ManagedNode) {
				o.Change = drift.Compare(o.ManagedNode, o.Resolved, o.Stock.Offerings)
			}
		}
		o.trackUpdated()
		if op := o.Operation(); o.changingOldMachine() && op.Action != v1alpha1.ActionReplace && o.Cloud.Failure != nil {
			op.Failure = cmp.Or(op.Failure, o.Cloud.Failure.Error())
		}
		o.trackHealth()
	})
}

// assessLostNode keeps the record, which alone leads to the Node, until the Node has been removed.
func (o *Observation) assessLostNode() {
	if o.LostNode == nil {
		return
	}
	if !o.createFailed() && o.Cloud.Failure == nil {
		// The cloud no longer says why the machine is gone, so only a silent kubelet proves that it is.
		if o.LeaseRenewed {
			return
		}
		o.Cloud.Failure = providers.Errorf(providers.Failed, "the cloud removed the machine after its Node %s had registered", o.LostNode.Name)
	}
	o.Cloud.OrphanedResources = append(slices.Clip(o.Cloud.OrphanedResources), "Node "+o.LostNode.Name)
}

// assessFailure also drops the record of a failed create call once nothing is left of it.
func (o *Observation) assessFailure() {
	switch failure := o.Cloud.Failure; {
	case o.createFailed(), o.changingOldMachine() && failure == nil:
	case o.failedBeforeBoot():
		o.failCreate(cmp.Or[error](o.Machine.Fault, providers.Errorf(providers.Failed, "the machine failed before it started")))
	case failure != nil && o.MachineRecord() != nil && !o.Provisioned():
		o.failCreate(failure)
	default:
		o.Failure = problem.Of(failure)
	}
	if o.createFailed() && o.CloudProblem == nil && !o.joined() && !o.Cloud.Busy && len(o.Cloud.Machines)+len(o.Cloud.OrphanedResources) == 0 {
		o.dropRecord()
	}
}

// failedBeforeBoot reports whether a machine failed that never ran, and so has nobody's data.
// Of an old create call, only the cloud can know that: the machine may have run while the operator was away.
func (o *Observation) failedBeforeBoot() bool {
	return o.powerIs(providers.Broken) && !o.started() && !o.joined() && o.MachineRecord().RequestedAt != nil &&
		(o.Machine.NeverRan || o.left(o.MachineRecord().RequestedAt, o.Capabilities().AppearsWithin+v1alpha1.DefaultJoinTimeout) > 0)
}

func (o *Observation) failCreate(err error) {
	o.Failure, o.FailedChoice = problem.Of(err), flavors.Choice{Flavor: o.Status().MachineType, Zone: o.Status().Zone}
	o.MachineRecord().Failure, o.MachineRecord().PromisedID = o.Failure.Message, ""
}

// dropRecord forgets a machine of which nothing is left, and frees what it claimed unless it is being replaced.
func (o *Observation) dropRecord() {
	o.forgetMachine()
	status := o.Status()
	if status.Machine = nil; status.Operation == nil {
		status.Size, status.NodeIndex, status.Host = nil, 0, ""
	}
}

// forgetMachine clears all that status says about one machine, and keeps the record of the create call.
func (o *Observation) forgetMachine() {
	status := o.Status()
	status.ProviderID, status.NodeName, status.MachineType, status.Zone, status.Location = "", "", "", "", ""
	status.Deletion, status.GPUs, status.KubernetesVersion = v1alpha1.DeletionRecord{}, v1alpha1.GPUs{}, ""
	if record := o.MachineRecord(); record != nil {
		record.SystemUUID, record.StartedAt, record.JoinedAt, record.PromotedAt = "", nil, nil, nil
		record.Interrupted, record.Gone = false, ""
	}
}

// recordLookups records which objects the machine was built from, and which new names in the spec mean one of them.
func (o *Observation) recordLookups() {
	if len(o.Lookups) == 0 || o.MachineRecord() == nil {
		return
	}
	unrecorded, renamed := drift.UnknownNames(o.ManagedNode, o.Resolved)
	for _, l := range o.Lookups {
		switch {
		case l.Err == nil:
			drift.Learn(o.MachineRecord().Origin, l.Name, l.Reference, slices.Contains(unrecorded, l.Name))
		case providers.KindOf(l.Err) != providers.Invalid && len(renamed) > 0:
			// A name that means no one object is compared as text. An old machine's image may be long gone.
			o.unidentified = problem.Of(l.Err)
		}
	}
}

// acceptTaints has an adopted Node follow allowDeployment from the moment that the two agree.
func (o *Observation) acceptTaints() {
	if found := spec.AdoptedAllowsDeployment(o.ManagedNode); found != nil && *found == o.ManagedNode.Spec.AllowDeployment {
		o.MachineRecord().Origin.Adoption.AllowsDeployment = nil
	}
}

// trackUpdated follows an updated node until it has been Ready for minReady.
func (o *Observation) trackUpdated() {
	status := o.Status()
	if status.Updated == nil || !o.joined() {
		return
	}
	health := rollout.Health{Now: o.Now}
	if d := readiness(o); d.Phase != v1alpha1.PhaseReady {
		health.Problem = conditions.Bound(d.Message)
	} else {
		health.LastTransition = nodes.ReadyCondition(o.Node).LastTransitionTime.Time
	}
	status.Updated, o.minReadyLeft = rollout.Track(o.Group.NodeGroup, *status.Updated, health)
}

// trackHealth records since when a node that has been Ready is not, or has lost its machine, in a group that repairs.
func (o *Observation) trackHealth() {
	if record := &o.Status().Repair; o.Group.Spec.Repair == nil || !o.joined() && !o.gone() || o.nodeReady() || o.wantsStop() || o.MachineRecord().Stopped {
		*record = v1alpha1.RepairRecord{}
	} else if (o.unreadyPhase() == v1alpha1.PhaseNotReady || o.gone()) && !o.changingOldMachine() {
		o.stamp(&record.UnhealthySince)
	}
}
