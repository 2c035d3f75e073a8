package managednode

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/drain"
	"github.com/managednode/operator/internal/cluster/jointoken"
	"github.com/managednode/operator/internal/lifecycle/admission"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/lifecycle/guestreport"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// world is all that one pass knows.
type world struct {
	now   time.Time
	owner providers.Owner
	// mn has the status that this pass will write; stored is the object as the API server has it.
	mn, stored *v1alpha1.ManagedNode

	// group is nil if it does not exist. revision covers its spec and Secrets.
	group    *v1alpha1.NodeGroup
	revision string
	// spec is nil if there is no group, or there is a specProblem.
	resolved    *spec.Resolved
	specProblem *problem.Problem
	// stock is what the group can order now, on a cloud that has flavours.
	stock flavors.Stock

	// seen is empty if there is a cloudProblem. cloud is nil if it could not even be opened.
	cloud        providers.Cloud
	seen         providers.Observation
	cloudProblem *problem.Problem
	// current is the one of seen.Machines that is this node's, or nil. twins are the others.
	current *providers.Machine
	twins   []twin
	setback *setback
	// streak is how many passes in a row have had trouble.
	streak int

	// node is the machine's Node. namesake has the wanted name or this owner's annotation, and is not known to be the machine's.
	node, namesake *corev1.Node
	rewrite        rewrite
	token          *jointoken.Token

	// report is what the guest says of its join. requests are its kubelet's pending requests for a serving certificate.
	report   guestreport.Report
	requests []servingRequest

	plane    plane
	heritage heritage

	// change is how the machine differs from spec, or nil. unidentified is why the cloud cannot say what a new name in spec means.
	change       *drift.Change
	unidentified *problem.Problem
	// peers are the group's other nodes that can hold an operation back. They are read only if one is due.
	peers []rollout.Member
	// minReadyLeft is how long an updated node must still stay Ready.
	minReadyLeft time.Duration
	// dropsOverride says that a force-delete annotation has been used, and is the operator's to remove.
	dropsOverride bool
	// unhealthy counts the group's nodes that are so. Both are read only for an ailing node.
	unhealthy, allowedUnhealthy int

	// kubeletAlive is read only where the machine is gone.
	kubeletAlive bool

	// The rest is read only while the machine is leaving.
	uninstalling bool
	workload     drain.Workload
	// selfCanMove says that another Node would take the operator's pod.
	selfCanMove bool
}

func (w *world) machine() *providers.Machine { return w.current }

// record is nil while no machine can exist that this object ordered or has seen.
func (w *world) record() *v1alpha1.MachineRecord { return w.mn.Status.Machine }

func (w *world) deleting() bool { return w.mn.DeletionTimestamp != nil }

func (w *world) paused() bool { return admission.Paused(w.mn) }

// fulfilled reports whether a machine has been seen.
func (w *world) fulfilled() bool { return w.record() != nil && w.mn.Status.ProviderID != "" }

// failed reports whether the order has failed, and what it left is yet to be removed.
func (w *world) failed() bool { return w.record() != nil && w.record().Failure != "" }

func (w *world) joined() bool { return w.record() != nil && w.record().JoinedAt != nil }

// markedNode returns the machine's Node, or else a Node that was this owner's before the object lost its status.
func (w *world) markedNode() *corev1.Node {
	if w.node == nil && w.record() == nil && w.namesake != nil && w.namesake.Annotations[v1alpha1.OwnerAnnotation] == w.owner.String() {
		return w.namesake
	}
	return w.node
}

// booter is nil for a cloud that takes no boot data after the create.
func (w *world) booter() providers.Bootstrapper {
	b, _ := w.cloud.(providers.Bootstrapper)
	return b
}

func (w *world) hasFlavors() bool {
	_, ok := w.cloud.(providers.Catalog)
	return ok
}

func (w *world) traits() providers.Traits {
	if w.cloud == nil {
		return providers.Traits{}
	}
	return w.cloud.Traits()
}

// choice is what to order for a valid spec.
func (w *world) choice() (flavors.Choice, *problem.Problem) {
	if !w.hasFlavors() {
		return flavors.Choice(w.resolved.Requirements), nil
	}
	choice, p := flavors.Choose(w.stock.Offerings, w.resolved.Requirements)
	if p != nil && !p.Stalled && w.stock.Cause != "" {
		p.Message += ". The last order failed with: " + w.stock.Cause
	}
	return choice, p
}

func (w *world) requester() flavors.Requester {
	return flavors.Requester{Group: w.mn.Spec.NodeGroup, Revision: w.revision, UID: string(w.mn.UID), Generation: w.mn.Generation}
}

func (w *world) timeouts() v1alpha1.Timeouts {
	if w.group == nil {
		return v1alpha1.Timeouts{}
	}
	return w.group.Spec.Timeouts
}

// left returns how much of limit remains. All of it does until there is a start.
func (w *world) left(start *metav1.Time, limit time.Duration) time.Duration {
	if start == nil {
		return limit
	}
	return start.Add(limit).Sub(w.now)
}

// joinTimeLeft is all of the timeout until the machine has started.
func (w *world) joinTimeLeft() time.Duration {
	timeout := w.timeouts().Join.Or(v1alpha1.DefaultJoinTimeout)
	if w.record() == nil {
		return timeout
	}
	return w.left(w.record().StartedAt, timeout)
}

// stamp sets a time once, at the precision with which it is stored.
func stamp(t **metav1.Time, now time.Time) {
	if *t == nil {
		*t = new(metav1.NewTime(now).Rfc3339Copy())
	}
}
