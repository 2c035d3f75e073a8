package managednode

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/managednode/operator/internal/cluster/nodes"
)

const (
	// freeRewrites is how often a Node is given the same keys before the operator backs off.
	freeRewrites = 4
	// longestRewriteDelay caps that back-off. It starts again once the Node has been left alone for twice as long.
	longestRewriteDelay = 5 * time.Minute
	// conflictOver is how long a Node must keep its keys before the conflict is no longer reported.
	conflictOver = time.Minute
)

// rewrite counts how often a Node has been given the same keys, which something else keeps changing.
type rewrite struct {
	desired nodes.Desired
	count   int
	last    time.Time
	// keys are those that the last write set.
	keys []string
}

// delay returns how long the next write must wait.
func (r rewrite) delay(now time.Time) time.Duration {
	if r.count < freeRewrites {
		return 0
	}
	return r.last.Add(min(time.Second<<min(r.count-freeRewrites, 10), longestRewriteDelay)).Sub(now)
}

// rewrites are kept in memory: after a restart, a few early writes do no harm.
type rewrites struct {
	mu     sync.Mutex
	byName map[string]rewrite
}

// current returns the zero value once the spec has changed, or the Node has been left alone.
func (r *rewrites) current(w *world) rewrite {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, ok := r.byName[w.mn.Name]
	if ok && (w.node == nil || w.group == nil || w.now.Sub(last.last) > 2*longestRewriteDelay || !reflect.DeepEqual(last.desired, desiredNode(w))) {
		delete(r.byName, w.mn.Name)
		return rewrite{}
	}
	return last
}

func (r *rewrites) record(w *world, keys []string) {
	w.rewrite = rewrite{desired: desiredNode(w), count: w.rewrite.count + 1, last: w.now, keys: keys}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byName == nil {
		r.byName = map[string]rewrite{}
	}
	r.byName[w.mn.Name] = w.rewrite
}

func (r *rewrites) forget(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byName, name)
}

// keyConflict describes a fight over the Node's keys, or is empty.
func keyConflict(w *world) string {
	if w.rewrite.count < freeRewrites || w.node == nil || w.record() == nil || nodeInSync(w) && w.now.Sub(w.rewrite.last) >= conflictOver {
		return ""
	}
	return fmt.Sprintf("Something else keeps changing %s on Node %s, so the operator sets it less and less often. Stop the webhook or controller that does this, or remove the key from the spec",
		strings.Join(w.rewrite.keys, ", "), w.node.Name)
}

// decideSync returns true if s now syncs the Node. Otherwise s comes back when the back-off or the conflict ends.
func decideSync(w *world, s step) (step, bool) {
	switch delay := w.rewrite.delay(w.now); {
	case w.node == nil:
	case nodeInSync(w):
		if keyConflict(w) != "" {
			s = s.within(w.rewrite.last.Add(conflictOver).Sub(w.now))
		}
	case delay > 0:
		s = s.within(delay)
	default:
		return s.do(syncNode).within(soon), true
	}
	return s, false
}
