package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/addresses"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// groupGrace is how long a new node waits for its group without being Stalled, since GitOps applies objects in any order.
const groupGrace = time.Minute

func decideWaitingForGroup(o *Observation) Decision {
	d := waiting(o.idlePhase(), o.CloudProblem)
	if left := o.left(&o.ManagedNode.CreationTimestamp, groupGrace); left > 0 && o.MachineRecord() == nil {
		d.Stalled = false
		return d.Within(left)
	}
	return d
}

// idlePhase is the phase of a node that cannot move on.
func (o *Observation) idlePhase() v1alpha1.Phase {
	switch {
	case o.MachineRecord() == nil:
		return v1alpha1.PhasePending
	case o.joined():
		return v1alpha1.PhaseNotReady
	}
	return v1alpha1.PhaseProvisioning
}

func decideAdopt(o *Observation) Decision {
	if o.Deleting() {
		d := adopt(o, v1alpha1.PhaseDeleting, nil)
		d.Message += retainHint
		return d
	}
	return adopt(o, v1alpha1.PhasePending, o.SpecProblem)
}

func adopt(o *Observation, phase v1alpha1.Phase, specProblem *problem.Problem) Decision {
	if o.AdoptionProblem != nil {
		return waiting(phase, o.AdoptionProblem).Within(Recheck)
	}
	if p := cmp.Or(o.CloudProblem, specProblem); p != nil {
		return waiting(phase, p)
	}
	d := progress(phase, v1alpha1.ReasonAdopting, "Adopting the machine of Node %s", o.NodeToAdopt.Name).Within(Recheck)
	if o.Cloud.Busy {
		return d
	}
	return d.do(AdoptMachine)
}

func decideBind(*Observation) Decision {
	return progress(v1alpha1.PhaseProvisioning, v1alpha1.ReasonMachineExists, "Found a machine with this node's ownership tag, and taking it back").do(BindMachine).Within(soon)
}

func decideCreate(o *Observation) Decision { return keepToken(o, create(o)) }

func create(o *Observation) Decision {
	creating := progress(v1alpha1.PhaseProvisioning, v1alpha1.ReasonCreating, "Creating the machine")
	switch refusal := cmp.Or(GroupProblem(o.Group.NodeGroup), o.SpecProblem); {
	case o.CloudProblem != nil:
		return waiting(o.idlePhase(), o.CloudProblem)
	case o.Cloud.Busy:
		return creating.Within(Recheck)
	case refusal != nil:
		return waiting(v1alpha1.PhasePending, refusal)
	case o.joinSkew() != nil:
		return waiting(v1alpha1.PhasePending, o.joinSkew()).Within(Recheck)
	case o.ConflictingNode != nil:
		return nameTaken(o, v1alpha1.PhasePending)
	case o.joinBlocker() != nil:
		return waiting(v1alpha1.PhasePending, o.joinBlocker()).Within(quorumPoll)
	case o.Resolved.NeedsAllocation():
		return creating.do(AllocateAddresses).Within(soon)
	}
	if _, p := o.Choose(); cmp.Or(o.DiskProblem(), p) != nil {
		return waiting(v1alpha1.PhasePending, cmp.Or(o.DiskProblem(), p)).Within(Recheck)
	}
	if d, due := o.prepareDisks(); due {
		return d
	}
	return creating.do(CreateMachine).Within(Recheck)
}

// decideCreating sends the create call again if it has left no trace for long enough.
func decideCreating(o *Observation) Decision {
	switch left := o.left(o.MachineRecord().RequestedAt, o.Capabilities().ResendAfter); {
	case o.CloudProblem == nil && o.Provisioned():
		return keepToken(o, machineMissing(o, v1alpha1.PhaseProvisioning))
	case o.CloudProblem == nil && !o.Cloud.Busy && left > 0:
		return keepToken(o, progress(v1alpha1.PhaseProvisioning, v1alpha1.ReasonOutcomeUnknown,
			"The create call got no answer. If no machine appears, the call is sent again").Within(left))
	}
	return decideCreate(o)
}

func decideCreateFailed(o *Observation) Decision {
	d := progress(v1alpha1.PhaseProvisioning, v1alpha1.ReasonCleaningUp, "Cleaning up after a failed create call, before trying again. It failed with: %s", o.MachineRecord().Failure).Within(Recheck)
	switch {
	case o.CloudProblem != nil:
		d = waiting(v1alpha1.PhaseProvisioning, o.CloudProblem)
	case o.Cloud.Busy:
	case o.Machine != nil:
		d = d.do(DiscardMachine)
	default:
		d = d.do(CollectGarbage)
	}
	return keepToken(o, d)
}

func nameTaken(o *Observation, phase v1alpha1.Phase) Decision {
	if o.ownedNode() == o.ConflictingNode {
		return stalled(phase, v1alpha1.ReasonNameConflict,
			"Node %s was this ManagedNode's, and its machine cannot be found. If the machine exists, make it reachable. Otherwise delete the Node", o.ConflictingNode.Name).Within(Recheck)
	}
	return stalled(phase, v1alpha1.ReasonNameConflict,
		"Node %s belongs to another machine. Delete that Node, or create this ManagedNode under another name", o.ConflictingNode.Name)
}

// GroupProblem says why no machine may be created in the group now.
func GroupProblem(group *v1alpha1.NodeGroup) *problem.Problem {
	ready := meta.FindStatusCondition(group.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case group.DeletionTimestamp != nil:
		return problem.Stalledf(v1alpha1.ReasonGroupNotReady, "NodeGroup %s has been deleted, so no machine can be created. Apply it again", group.Name)
	case ready == nil || ready.ObservedGeneration != group.Generation || !slices.Contains(group.Finalizers, v1alpha1.InUseFinalizer):
		return problem.Transientf(v1alpha1.ReasonGroupNotReady, "Waiting for NodeGroup %s to be checked", group.Name)
	case ready.Status != metav1.ConditionTrue:
		p := problem.Transientf(v1alpha1.ReasonGroupNotReady, "NodeGroup %s is not ready: %s", group.Name, ready.Message)
		p.Stalled = meta.IsStatusConditionTrue(group.Status.Conditions, v1alpha1.ConditionStalled)
		return p
	}
	return nil
}

// Choose returns the size, flavor and zone of a new machine. Blank disks are given up if their zone has no flavor left.
func (o *Observation) Choose() (flavors.Choice, *problem.Problem) {
	if choice, p := o.choose(true); p == nil {
		return choice, nil
	}
	return o.choose(false)
}

func (o *Observation) choose(withBlankDisks bool) (_ flavors.Choice, p *problem.Problem) {
	asked := flavors.Choice(o.Resolved.Requirements)
	if asked.Zone, p = o.zoneOfDisks(withBlankDisks); p != nil {
		return asked, p
	}
	if !o.Group.Flavors {
		if asked.Zone != "" && !slices.Contains(o.Group.Zones, asked.Zone) {
			return asked, problem.Stalledf(v1alpha1.ReasonInvalidPlacement, "spec.zone: NodeGroup %s has no zone %q. Add it there%s", o.Group.Name, asked.Zone, problem.OrChoose(o.Group.Zones))
		}
		return asked, nil
	}
	asked.Zone = cmp.Or(asked.Zone, o.Resolved.ZoneOfAddresses())
	choice, p := flavors.Choose(o.Stock.Offerings, flavors.Requirements(asked))
	if p != nil && !p.Stalled && o.Stock.Cause != "" {
		p.Message += ". The last create call failed with: " + o.Stock.Cause
	}
	return choice, p
}

// Allocate claims the addresses that the node is to have from its group's pools.
func (o *Observation) Allocate(allocator addresses.Allocator) (*Observation, *problem.Problem) {
	allocated, p := allocator.Allocate(o.Resolved)
	if p != nil {
		return o, p
	}
	next := o.With(func(o *Observation) {
		// What a running machine has stays the node's until another is created.
		kept := slices.DeleteFunc(o.Status().PoolAddresses, func(a v1alpha1.PoolAddress) bool { return o.MachineRecord() == nil || slices.Contains(allocated, a) })
		o.Status().PoolAddresses = slices.Concat(kept, allocated)
		o.resolve()
	})
	if next.SpecProblem != nil {
		return o, next.SpecProblem
	}
	return next, nil
}

// RecordCreate records a create call that is about to be sent.
func (o *Observation) RecordCreate(choice flavors.Choice, instanceUID, providerState string, now time.Time) *Observation {
	return o.With(func(o *Observation) {
		record := &v1alpha1.MachineRecord{
			InstanceUID: instanceUID, Scope: o.Cloud.Scope, ProviderState: providerState, Resent: o.MachineRecord() != nil,
			RequestedAt: new(metav1.NewTime(now).Rfc3339Copy()), Origin: drift.NewOrigin(o.Resolved), StaticAddresses: o.Resolved.StaticAddresses(),
		}
		status := o.Status()
		status.Machine, status.Size, status.MachineType, status.Zone = record, ActualSize(choice.Size), choice.Flavor, choice.Zone
		status.GPUs = v1alpha1.GPUs{}
		if o.recordGPUs(); !o.Group.KeepsDisks() {
			status.Disks = o.Resolved.Fields.MachineDisks()
		}
		if o.Group.Flavors {
			record.Origin.Fit = v1alpha1.Fit{Asked: o.Resolved.Size, Flavor: choice.Flavor, Given: choice.Size}
		}
		// A replacement is built from the spec as it is now. What failed for another spec no longer counts.
		if op := status.Operation; op != nil && op.Goal != o.goal() {
			op.Goal, op.Failure = o.goal(), ""
		}
		// What the pools gave for another spec is free again.
		status.PoolAddresses = slices.DeleteFunc(status.PoolAddresses, func(has v1alpha1.PoolAddress) bool {
			return !slices.ContainsFunc(o.Resolved.PoolClaims, func(c spec.PoolClaim) bool { return c.Address.String() == has.Address })
		})
		if taints := o.DesiredNode().Taints; o.Group.Boot == providers.JoinedByCloud && len(taints) > 0 {
			record.Registration = new(nodes.Desired{Taints: taints}.Keys())
		}
	})
}

// RecordCreateResult records the cloud's answer. If the call can have left nothing behind, a refusal drops the record at once.
func (o *Observation) RecordCreateResult(result providers.CreateResult, err error, leavesResources bool) *Observation {
	return o.With(func(o *Observation) {
		switch record := o.MachineRecord(); {
		case err == nil:
			record.Handle, record.PromisedID, record.Origin.ImageID = result.Handle, result.ProviderID, result.ImageID
		case providers.KindOf(err) == providers.OutcomeUnknown, record.Resent:
			// The record stays, since this call or the first may yet yield a machine.
		case leavesResources:
			o.failCreate(err)
		default:
			o.dropRecord()
		}
	})
}

// CreateRequest describes the machine to create, except for its boot data. newUID is for a request that repeats no earlier one.
func (o *Observation) CreateRequest(choice flavors.Choice, newUID string) providers.CreateRequest {
	req := providers.CreateRequest{
		Owner: o.Owner, InstanceUID: newUID, Name: spec.NodeName(o.ManagedNode), Size: choice.Size, Flavor: choice.Flavor, Zone: choice.Zone,
		DiskType: o.Resolved.DiskType, NICs: o.Resolved.NICs, Declared: o.Resolved.StaticAddresses(),
		Disks: o.plannedDisks(), GPUs: choice.GPUs, Host: o.Status().Host, Spread: o.ManagedNode.Spec.Spread,
		CapacityType: o.Resolved.CapacityType, NetworkPlan: o.Resolved.NetworkPlan,
	}
	if record := o.MachineRecord(); record != nil {
		req.InstanceUID, req.ProviderState = record.InstanceUID, record.ProviderState
	}
	if o.Group.Boot == providers.JoinedByCloud {
		req.Join = providers.Join{Kubelet: o.Resolved.Kubelet, Script: cloudinit.HostedScript(o.Resolved.Interfaces, o.Resolved.GuestDisks(o.Status()))}
		for _, t := range spec.RegistrationTaints(o.ManagedNode, o.Group.NodeGroup) {
			req.Join.Taints = append(req.Join.Taints, v1alpha1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
		}
	}
	return req
}
