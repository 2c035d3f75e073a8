package lifecycle

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

const (
	// freeRewrites is how often a Node is given the same keys before the operator backs off.
	freeRewrites = 4
	// longestRewriteDelay caps that back-off. It starts again once the Node has been left alone for twice as long.
	longestRewriteDelay = 5 * time.Minute
	// conflictOver is how long a Node must keep its keys before the conflict is no longer reported.
	conflictOver = time.Minute
)

// Rewrite counts how often a Node has been given the same keys, because something else keeps changing them.
type Rewrite struct {
	desired nodes.Desired
	count   int
	last    time.Time
	// keys are those that the last write set.
	keys []string
}

// DesiredNode returns the labels, annotations and taints that the Node is to have.
func (o *Observation) DesiredNode() nodes.Desired {
	return spec.DesiredNode(o.ManagedNode, o.Group.NodeGroup, o.Owner.String())
}

// SyncedNode returns a copy of the Node that has them.
func (o *Observation) SyncedNode() *corev1.Node {
	synced := nodes.Apply(o.Node, o.DesiredNode(), o.MachineRecord().Registration)
	if record := o.MachineRecord(); record.Stopped || record.Interrupted {
		return nodes.Cordon(synced)
	}
	return synced
}

// RecordSync records that the Node has been written as synced.
func (o *Observation) RecordSync(synced *corev1.Node) *Observation {
	return o.With(func(next *Observation) {
		// The first write is no rewrite, so a node at rest costs no memory.
		if stored := o.Stored.Status.Machine; stored != nil && stored.JoinedAt != nil {
			next.Rewrite = Rewrite{desired: o.DesiredNode(), count: o.rewrites() + 1, last: o.Now, keys: nodes.DifferingKeys(o.Node, o.SyncedNode())}
		}
		// From here on, the Node itself records which keys are ours. But a cloud may put back a taint that it was given.
		if next.Node = synced; o.Group.Boot != providers.JoinedByCloud {
			next.MachineRecord().Registration = nil
		}
	})
}

// rewrites is zero once the spec has changed, or the Node has been left alone.
func (o *Observation) rewrites() int {
	r := o.Rewrite
	if r.count == 0 || o.Node == nil || o.Group == nil || o.MachineRecord() == nil || o.Now.Sub(r.last) > 2*longestRewriteDelay || !reflect.DeepEqual(r.desired, o.DesiredNode()) {
		return 0
	}
	return r.count
}

func (o *Observation) nodeInSync() bool { return equality.Semantic.DeepEqual(o.Node, o.SyncedNode()) }

// syncNode adds SyncNode to d if that is due. Otherwise d comes back when the back-off or the conflict ends.
func syncNode(o *Observation, d Decision) Decision {
	if o.Node == nil {
		return d
	}
	if o.nodeInSync() {
		if o.keyConflict() != "" {
			return d.Within(o.Rewrite.last.Add(conflictOver).Sub(o.Now))
		}
		return d
	}
	if excess := o.rewrites() - freeRewrites; excess >= 0 {
		if left := o.Rewrite.last.Add(problem.Doubling(time.Second, longestRewriteDelay, excess+1)).Sub(o.Now); left > 0 {
			return d.Within(left)
		}
	}
	return d.do(SyncNode).Within(soon)
}

// keyConflict describes a fight over the Node's keys, or is empty.
func (o *Observation) keyConflict() string {
	if o.rewrites() < freeRewrites || o.nodeInSync() && o.Now.Sub(o.Rewrite.last) >= conflictOver {
		return ""
	}
	return fmt.Sprintf("Something else keeps changing %s on Node %s, so the operator sets it less and less often. Stop the webhook or controller that does this, or remove the key from the spec",
		strings.Join(o.Rewrite.keys, ", "), o.Node.Name)
}
