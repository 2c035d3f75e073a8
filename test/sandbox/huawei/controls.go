package huawei

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// Quirks are the points on which the real cloud's behavior is not known, or varies. A provider must be right either way.
type Quirks struct {
	// RefusesDuplicateNames answers 409 to a name that another node has.
	RefusesDuplicateNames bool
	// SuffixesNames adds a dash and five random characters to the name of a new node.
	SuffixesNames bool
	// KeepsLabels gives metadata.labels back.
	KeepsLabels bool
	// OmitsUID leaves only the job's ID in the answer to a create.
	OmitsUID bool
	// ListDelay keeps a new node out of lists for so long. It can be read by its UID at once.
	ListDelay time.Duration
	// SellsOutLate accepts a create call for what is sold out, and fails its job.
	SellsOutLate bool
	// ForgetsJobs answers 404 for a job that has ended.
	ForgetsJobs bool
	// ShowsErrorAsDeleting is CCE's compatibility mode.
	ShowsErrorAsDeleting bool
	// RefusesDeleteWhileInstalling and RefusesRepeatedDelete answer 403.
	RefusesDeleteWhileInstalling, RefusesRepeatedDelete bool
	// ListsUnknownClusters gives an empty list of nodes, in place of 404.
	ListsUnknownClusters bool
	// RefusesSlashInTags refuses a tag whose key has one.
	RefusesSlashInTags bool
	// HidesUnknownProducts refuses a price call without saying which flavor BSS does not know.
	HidesUnknownProducts bool
	// CamelCaseErrors writes errorCode and errorMessage in place of error_code and error_msg.
	CamelCaseErrors bool
}

// SetQuirks replaces the quirks. At first there are none.
func (s *Server) SetQuirks(q Quirks) { s.locked(func() { s.quirks = q }) }

// SetTurbo makes the cluster a Turbo one, or a standard one as at first.
func (s *Server) SetTurbo(turbo bool) { s.locked(func() { s.turbo = turbo }) }

// SetClusterGone has CCE deny that the cluster exists.
func (s *Server) SetClusterGone(gone bool) { s.locked(func() { s.noSuch = gone }) }

// SetPageSize caps a page of nodes.
func (s *Server) SetPageSize(n int) { s.locked(func() { s.pageSize = n }) }

// SetBuildTime implements iaas.Cloud. The guest starts halfway through.
func (s *Server) SetBuildTime(d time.Duration) { s.locked(func() { s.buildTime = d }) }

// SetStopTime sets how long a guest runs on after its node has turned Deleting. The default is no time; Freeze prolongs it.
func (s *Server) SetStopTime(d time.Duration) { s.locked(func() { s.stopTime = d }) }

// SetDeleteTime sets how long a node stays Deleting after its guest has stopped. The default is no time.
func (s *Server) SetDeleteTime(d time.Duration) { s.locked(func() { s.deleteTime = d }) }

// Stage answers the next authenticated requests of a kind with these replies, one each.
func (s *Server) Stage(kind iaas.Call, replies ...Reply) {
	s.locked(func() { s.replies[kind] = append(s.replies[kind], replies...) })
}

// Unstage takes back the replies of a kind that no request has met yet.
func (s *Server) Unstage(kind iaas.Call) { s.locked(func() { delete(s.replies, kind) }) }

// LoseReply implements iaas.Cloud.
func (s *Server) LoseReply() { s.Stage(iaas.Create, Reply{Performed: true, Drop: true}) }

// Hide implements iaas.Cloud. Jobs can still be read.
func (s *Server) Hide() (show func()) {
	s.locked(func() { s.hidden++ })
	return sync.OnceFunc(func() { s.locked(func() { s.hidden-- }) })
}

// Freeze keeps every node in its phase, but for what a request changes, until thaw is called.
func (s *Server) Freeze() (thaw func()) {
	s.locked(func() { s.frozen++ })
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.frozen--
		for _, step := range s.thawed {
			s.after(0, step)
		}
		s.thawed = nil
	})
}

// SellOut implements iaas.Cloud.
func (s *Server) SellOut(flavor, zone string) {
	s.locked(func() { s.soldOut[placement{flavor, zone}] = true })
}

// Refuse implements iaas.Cloud.
func (s *Server) Refuse(r iaas.Refusal) { s.locked(func() { s.refusal = r }) }

// FailNext implements iaas.Cloud.
func (s *Server) FailNext(failures ...iaas.Failure) {
	s.locked(func() { s.failures = append(s.failures, failures...) })
}

// SpareNext takes back the failures of FailNext that no create call has met yet, and reports whether there were any.
func (s *Server) SpareNext() (spared bool) {
	s.locked(func() { spared, s.failures = len(s.failures) > 0, nil })
	return spared
}

// Break implements iaas.Cloud.
func (s *Server) Break(id string) {
	s.edit(id, func(n *node) {
		n.phase = "Error"
		if n.job.phase == "Running" {
			n.job.phase, n.job.reason = "Failed", FailureReason
		}
		s.halt(n)
	})
}

// SetPhase gives a machine any phase, known or not. Its guest goes on.
func (s *Server) SetPhase(id, phase string) { s.edit(id, func(n *node) { n.phase = phase }) }

// Rename renames a machine's node, as a person can in the console.
func (s *Server) Rename(id, name string) {
	s.edit(id, func(n *node) { n.name, n.machine.Name = name, name })
}

// Destroy deletes a machine's node, as a person can in the console.
func (s *Server) Destroy(id string) { s.edit(id, s.destroy) }

// StallNextInstallation keeps the next node that starts its guest in the phase Installing.
func (s *Server) StallNextInstallation() { s.locked(func() { s.stallNext = true }) }

// Reclaim takes a machine away at once, as CCE does with a node whose installation times out. Its Node stays.
// The guest is left running, so that a test decides when its kubelet falls silent.
func (s *Server) Reclaim(id string) {
	s.edit(id, func(n *node) {
		if n.phase = "Error"; n.job.phase == "Running" {
			n.job.phase, n.job.reason = "Failed", FailureReason
		}
		s.remove(n)
	})
}

func (s *Server) edit(id string, f func(*node)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.nodes, func(n *node) bool { return n.machine.ID == id }); i >= 0 {
		f(s.nodes[i])
	}
}

// AddForeignNode adds a node that someone else has made. It has no guest, and is no leftover.
func (s *Server) AddForeignNode(name string) {
	s.locked(func() {
		n := &node{uid: uuid.NewString(), name: name, phase: "Active", job: &job{}, foreign: true}
		n.machine = iaas.Machine{ID: uuid.NewString(), Name: name}
		s.nodes = append(s.nodes, n)
	})
}

// Describe returns all that a client can change of a machine, or nothing if it is gone.
func (s *Server) Describe(id string) (text string) {
	s.edit(id, func(n *node) { text = fmt.Sprintf("node %s in phase %s", n.name, n.phase) })
	return text
}

// Machines implements iaas.Cloud. A machine's ID is its server's, and Join.ProviderID is CCE's UID.
func (s *Server) Machines() (machines []iaas.Machine) {
	s.locked(func() {
		for _, n := range s.nodes {
			machines = append(machines, n.machine)
		}
	})
	return machines
}

// Leftovers implements iaas.Cloud. Disks and ports last as long as their node.
func (s *Server) Leftovers() (names []string) {
	s.locked(func() {
		for _, n := range s.nodes {
			if !n.foreign {
				names = append(names, fmt.Sprintf("node %s with %d disks and %d ports", n.name, 1+len(n.requested.Spec.DataVolumes), len(n.machine.NICs)))
			}
		}
	})
	return names
}

// Count implements iaas.Cloud. It leaves out the Pod Identity agent.
func (s *Server) Count(kind iaas.Call) (n int) {
	s.locked(func() { n = s.counts[kind] })
	return n
}

// CreateRequests returns the bodies of the creates that have reached CCE, oldest first.
func (s *Server) CreateRequests() (bodies [][]byte) {
	s.locked(func() { bodies = slices.Clone(s.creates) })
	return bodies
}

// DataDisks implements iaas.Cloud. CCE makes only disks that go with their node.
func (s *Server) DataDisks() []iaas.DataDisk { return nil }
