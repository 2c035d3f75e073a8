// Package lifecycle decides what happens to a ManagedNode. It does no I/O.
//
// Match and Assess turn what has been read into an Observation. StateOf names the node's State, and Decide
// turns that into one Action. The controller and plan both call these functions.
//
// No function changes an Observation. One that records something returns a changed copy.
package lifecycle

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/guestreport"
	"github.com/managednode/operator/internal/lifecycle/move"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/lifecycle/skew"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// Inventory is what is read first: the objects, and what the cloud has for the node.
type Inventory struct {
	Now         time.Time
	Owner       providers.Owner
	ManagedNode *v1alpha1.ManagedNode
	// Role says whether the node may act on the machine of its Owner. While it waits, the cloud is not read.
	Role move.Role
	// Group is nil if it does not exist.
	Group *spec.Group
	// Stock is the flavors that the node can have now.
	Stock flavors.Stock
	// Cloud and Disks are empty if there is a CloudProblem. Disks is the answer to DiskQuery.
	Cloud        providers.Observation
	Disks        providers.DiskList
	CloudProblem *problem.Problem
	// Nodes has at least those that NodeKeys names, and those that name this ManagedNode as their owner.
	Nodes []corev1.Node
	// Others has the ManagedNodes that may claim the same Node from kubernetes-vmware-autoscaler.
	Others []v1alpha1.ManagedNode
}

// Observation is all that is known about one node at one moment. Its ManagedNode has the status that is to be written.
type Observation struct {
	Inventory
	// Stored is the ManagedNode as the API server has it.
	Stored *v1alpha1.ManagedNode

	Matched
	Details
	Assessed
	Surroundings
}

// Matched is what Match finds in an Inventory.
type Matched struct {
	// Resolved is nil if there is no group, or there is a SpecProblem.
	Resolved    *spec.Resolved
	SpecProblem *problem.Problem
	// Machine is the node's own, or nil. Duplicates come from a create call that was sent twice.
	Machine    *providers.Machine
	Duplicates []Duplicate
	// Node is the machine's. ConflictingNode has its name or its owner annotation, and is not known to be the machine's.
	Node, ConflictingNode *corev1.Node
	// LostNode belongs to a machine that the cloud removed before it had finished building it.
	LostNode *corev1.Node
	// NodeToAdopt is the Node of a machine that someone else created. AdoptionProblem says why there is none.
	NodeToAdopt     *corev1.Node
	AdoptionProblem *problem.Problem
	// Report is what the guest says about its join.
	Report guestreport.Report
}

// Details are facts that cost a read of their own, and that Assess needs. They are read after Match.
type Details struct {
	// Uninstalling says that the ManagedNode was deleted along with the operator.
	Uninstalling bool
	// MoveGrace is how long the deletion waits for a successor.
	MoveGrace time.Duration
	// LeaseRenewed says that the kubelet of the Node that NodeToProbe names is alive.
	LeaseRenewed bool
	// Lookups are the cloud's answers to UnknownNames.
	Lookups []Lookup
	// BackingOff says that an earlier change to the machine has failed.
	BackingOff bool
	// ForceDeleteRemovable says that a used force-delete annotation does not come from a manifest.
	ForceDeleteRemovable bool
	Rewrite              Rewrite
	// Task is how the RunningTask stands.
	Task TaskReport
	// AgentOff says that nothing can be run on a node.
	AgentOff bool
}

// Surroundings are read last, and only as far as the Needs methods ask for them.
type Surroundings struct {
	Token *Token
	// Peers are the group's other nodes that can hold back an operation.
	Peers        []rollout.Member
	GroupHealth  rollout.Tally
	ControlPlane ControlPlane
	// CertificateRequests has, for each pending request of the kubelet, why it is not approved, or nil.
	CertificateRequests []*problem.Problem
	Workload            Workload
	// OperatorCanMove says that another Node would take the operator's pod.
	OperatorCanMove bool
	SpreadMembers   []SpreadMember
	Versions        skew.Cluster
	// RuleValidFor is how much longer the cloud counts as having the SpreadRule.
	RuleValidFor time.Duration
}

// Assessed is what Assess concludes.
type Assessed struct {
	// Failure is what the cloud has just reported as failed, and FailedChoice what had been requested, if a create call failed.
	Failure      *problem.Problem
	FailedChoice flavors.Choice
	// Change is how the machine differs from its spec, or nil.
	Change *drift.Change
	// unidentified is why the cloud cannot say what a new name in the spec means.
	unidentified *problem.Problem
	// minReadyLeft is how long an updated node must still stay Ready.
	minReadyLeft time.Duration
}

// Duplicate is a further machine with the node's ownership tag.
type Duplicate struct {
	*providers.Machine
	HasNode bool
}

// Token is what is known of the node's join token without its secret.
type Token struct {
	Serial  string
	RenewAt time.Time
}

// With returns a copy of o that change has been applied to. change may edit the copy's status.
func (o *Observation) With(change func(*Observation)) *Observation {
	next, mn := *o, *o.ManagedNode
	mn.Status = *mn.Status.DeepCopy()
	next.ManagedNode = &mn
	change(&next)
	return &next
}

// Status returns the status that is to be written.
func (o *Observation) Status() *v1alpha1.ManagedNodeStatus { return &o.ManagedNode.Status }

// MachineRecord is nil while no machine can exist that this object has requested or seen.
func (o *Observation) MachineRecord() *v1alpha1.MachineRecord { return o.Status().Machine }

// Operation is the update or repair that is under way or has failed, or nil.
func (o *Observation) Operation() *v1alpha1.Operation { return o.Status().Operation }

// Deleting reports whether the ManagedNode is being deleted.
func (o *Observation) Deleting() bool { return o.ManagedNode.DeletionTimestamp != nil }

// Leaving reports whether the machine is being taken out of service, for good or for a while. Pods and etcd are read only then.
func (o *Observation) Leaving() bool { return o.Deleting() || o.changingOldMachine() }

// Provisioned reports whether a machine has been seen.
func (o *Observation) Provisioned() bool {
	return o.MachineRecord() != nil && o.Status().ProviderID != ""
}

// Capabilities are those of the group's cloud, or none if there is no group.
func (o *Observation) Capabilities() providers.Capabilities {
	if o.Group == nil {
		return providers.Capabilities{}
	}
	return o.Group.Capabilities
}

// changingOldMachine is false for the second half of a replacement, which goes through the states of a new node.
func (o *Observation) changingOldMachine() bool { return o.ManagedNode.IsChanging() }

// createFailed reports whether the create call has failed, and what it left has yet to be removed.
func (o *Observation) createFailed() bool {
	return o.MachineRecord() != nil && o.MachineRecord().Failure != ""
}

func (o *Observation) started() bool {
	return o.MachineRecord() != nil && o.MachineRecord().StartedAt != nil
}

func (o *Observation) joined() bool {
	return o.MachineRecord() != nil && o.MachineRecord().JoinedAt != nil
}

func (o *Observation) nodeReady() bool { return o.Node != nil && nodes.IsReady(o.Node) }

func (o *Observation) powerIs(power providers.Power) bool {
	return o.Machine != nil && o.Machine.Power == power
}

func (o *Observation) bootsAfterCreate() bool {
	return o.Capabilities().Boot == providers.BootAfterCreate
}

// ownedNode returns the machine's Node, or else a Node that was this owner's before the object lost its status.
func (o *Observation) ownedNode() *corev1.Node {
	if other := o.ConflictingNode; o.MachineRecord() == nil && other != nil && other.Annotations[v1alpha1.OwnerAnnotation] == o.Owner.String() {
		return other
	}
	return o.Node
}

// left returns how much of limit remains. All of it does until there is a start.
func (o *Observation) left(start *metav1.Time, limit time.Duration) time.Duration {
	if start == nil {
		return limit
	}
	return start.Add(limit).Sub(o.Now)
}

// joinTimeLeft is all of the timeout until the machine has started.
func (o *Observation) joinTimeLeft() time.Duration {
	if o.MachineRecord() == nil {
		return o.Group.JoinTimeout()
	}
	return o.left(o.MachineRecord().StartedAt, o.Group.JoinTimeout())
}

// stamp sets a time once, at the precision with which it is stored.
func (o *Observation) stamp(t **metav1.Time) {
	if *t == nil {
		*t = new(metav1.NewTime(o.Now).Rfc3339Copy())
	}
}
