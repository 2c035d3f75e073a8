package huawei

import (
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// FailureReason is what the job says of a create call that FailNext has failed.
const FailureReason = "the installation of the node timed out"

type job struct{ id, kind, resource, phase, reason string }

func (s *Server) startJob(kind string) *job {
	j := &job{id: uuid.NewString(), kind: kind, phase: "Running"}
	s.jobs[j.id] = j
	return j
}

// showJob gives the reason on the innermost job alone.
func (s *Server) showJob(r request) Reply {
	j := s.jobs[r.PathValue("job")]
	if j == nil || s.quirks.ForgetsJobs && j.phase != "Running" {
		return s.notFound()
	}
	level := func(kind string, children ...jobBody) jobBody {
		b := jobBody{Kind: "Job", Metadata: metadata{UID: j.id}}
		b.Spec.Type, b.Spec.SubJobs, b.Status.Phase = kind, children, j.phase
		if len(children) == 0 {
			b.Spec.ResourceID, b.Status.Reason = j.resource, j.reason
		}
		return b
	}
	if j.kind != "CreateNode" {
		return encode(http.StatusOK, level(j.kind))
	}
	return encode(http.StatusOK, level("ScaleUpCluster", level("CreateNode", level("InstallNode"))))
}

// after takes a step of the cloud's own work, with the lock.
func (s *Server) after(d time.Duration, step func()) {
	time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case s.closed:
		case s.frozen > 0:
			s.thawed = append(s.thawed, step)
		default:
			step()
		}
	})
}

func (s *Server) build(n *node, soldOut bool) {
	j, half := n.job, s.buildTime/2
	step := func() { s.install(n, half) }
	fail := func(how iaas.Failure, reason string) func() {
		return func() {
			n.phase, j.phase, j.reason = "Error", "Failed", reason
			if how == iaas.Vanishes {
				s.remove(n)
			}
		}
	}
	if soldOut {
		step = fail(iaas.Vanishes, soldOutCode+": "+soldOutMessage)
	} else if len(s.failures) > 0 {
		step, s.failures = fail(s.failures[0], FailureReason), s.failures[1:]
	}
	s.after(half, func() {
		if n.phase == "Build" {
			step()
		}
	})
}

func (s *Server) install(n *node, d time.Duration) {
	n.phase = "Installing"
	if s.guests != nil {
		n.running = true
		s.guests.PowerOn(n.machine)
	}
	if s.stallNext {
		s.stallNext = false
		return
	}
	s.after(d, func() {
		if n.phase != "Installing" {
			return
		}
		n.phase, n.job.phase = "Active", "Success"
		if n.running {
			s.guests.Initialize(n.machine.ID)
		}
	})
}

func (s *Server) destroy(n *node) {
	if n.job.phase == "Running" {
		n.job.phase, n.job.reason = "Failed", "the node was deleted"
	}
	n.phase, n.job = "Deleting", s.startJob("DeleteNode")
	s.after(s.stopTime, func() {
		s.halt(n)
		s.after(s.deleteTime, func() {
			n.job.phase = "Success"
			s.remove(n)
		})
	})
}

func (s *Server) halt(n *node) {
	if n.running {
		n.running = false
		s.guests.PowerOff(n.machine.ID)
	}
}

func (s *Server) remove(n *node) {
	s.nodes = slices.DeleteFunc(s.nodes, func(other *node) bool { return other == n })
}
