package managednode

import (
	"cmp"
	"sync"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// memory is what one pass over a node leaves for the next. Losing it in a restart costs only an early retry or a read.
type memory struct {
	// ownerName is the one that the cloud watches for.
	ownerName string
	backoff   *backoff
	// failedPasses counts the passes in a row that had a problem.
	failedPasses int
	rewrite      lifecycle.Rewrite
	// tokenless says that the node is known to have no join token.
	tokenless bool
	// rule describes the spread rule that the cloud was last seen to have, at ruleSeen.
	rule     string
	ruleSeen time.Time
}

// backoff is the last failure to change a machine. Until it ends, status keeps the cause and the cloud is not called again.
type backoff struct {
	problem  *problem.Problem
	until    time.Time
	failures int
	// situation is what the failure applies to. An edit or any progress ends the back-off.
	situation string
	// ofCleanUp says that removing what a failed create call left has failed too. Until then, that does not wait.
	ofCleanUp bool
}

// memories needs no lock for each memory, since passes over one node never overlap.
type memories struct {
	mu     sync.Mutex
	byName map[string]*memory
}

func (m *memories) of(name string) *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byName == nil {
		m.byName = map[string]*memory{}
	}
	m.byName[name] = cmp.Or(m.byName[name], &memory{})
	return m.byName[name]
}

func (m *memories) forget(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byName, name)
}

func (p *pass) remember() {
	p.memory.rewrite = p.o.Rewrite
	if p.memory.failedPasses++; p.o.CloudProblem == nil && p.d.Problem == nil {
		p.memory.failedPasses = 0
	}
}

func (p *pass) situation() string {
	mn, power := p.o.ManagedNode, "absent"
	if m := p.o.Machine; m != nil && m.Power != providers.Broken {
		power = string(m.Power)
	}
	return requested(mn) + p.revision + power
}

// backoff returns the one that still applies, or nil.
func (p *pass) backoff() *backoff {
	if last := p.memory.backoff; last != nil && last.situation == p.situation() {
		return last
	}
	return nil
}

// backOff starts or lengthens the back-off, and returns its length.
func (p *pass) backOff(cause *problem.Problem) time.Duration {
	failures := 1
	if last := p.backoff(); last != nil {
		failures += last.failures
	}
	delay := cause.Backoff(failures)
	p.memory.backoff = &backoff{problem: cause, until: p.o.Now.Add(delay), failures: failures, situation: p.situation()}
	return delay
}

// rememberCloudOutcome remembers what the cloud has just failed to do, or has supplied.
func (p *pass) rememberCloudOutcome() {
	o := p.o
	if o.Failure != nil {
		p.backOff(o.Failure)
		p.rememberShortage(o.FailedChoice, o.Failure)
	}
	// A node's own disk type may be missing in only one zone, and a shortage of spot machines says nothing about others.
	if own := o.ManagedNode.Spec; o.Machine != nil && o.Machine.Power == providers.Running && own.CapacityType != v1alpha1.CapacitySpot && own.DiskType == "" {
		p.SoldOut.Supplied(p.requester(o.ManagedNode), o.Status().MachineType, o.Status().Zone, o.Now)
	}
}

func (p *pass) rememberShortage(choice flavors.Choice, failure *problem.Problem) {
	if failure != nil && failure.SoldOut() && choice.Flavor != "" {
		p.SoldOut.Failed(p.requester(p.o.ManagedNode), choice.Flavor, choice.Zone, failure.Message, p.o.Now)
	}
}

func (p *pass) requester(mn *v1alpha1.ManagedNode) flavors.Requester {
	return flavors.Requester{Group: mn.Spec.NodeGroup, Revision: p.revision, UID: string(mn.UID), Generation: mn.Generation}
}
