// Package quorum judges whether a member may join or leave etcd. It does no I/O.
package quorum

import (
	"cmp"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
)

// Member is one member.
type Member struct {
	ID uint64
	// Name is its Node's. It is empty until the member has started.
	Name string
	// Peers are the hosts of its peer URLs.
	Peers                    []string
	Learner, Healthy, Leader bool
	// Endpoint is its client URL, where that is known.
	Endpoint string
	// Embedded says that k3s or rke2 removes it, so that it may stop while it still counts toward the quorum.
	Embedded bool
}

func (m Member) String() string { return cmp.Or(m.Name, "at "+strings.Join(m.Peers, ",")) }

// Members are all the members of a cluster.
type Members []Member

// Find returns the member of a machine, or nil. Neither a name nor an address is proof by itself, since
// a manifest can ask for another machine's: registered says that the Node of that name is this machine's.
func (all Members) Find(name string, registered bool, addresses []string) *Member {
	for _, m := range all {
		here := slices.ContainsFunc(m.Peers, func(host string) bool { return slices.Contains(addresses, host) })
		if m.Name == "" && here || m.Name == name && (here || registered) {
			return &m
		}
	}
	return nil
}

// MayJoin says why etcd would not take a further member now.
func (all Members) MayJoin() *problem.Problem {
	for _, m := range all {
		if m.Learner || !m.Healthy {
			return problem.Transientf(v1alpha1.ReasonEtcdUnhealthy,
				"etcd takes no new member while member %s is not a healthy voter. Fix it, or delete its node", m)
		}
	}
	return nil
}

// MayLeave says why m cannot be removed now.
func (all Members) MayLeave(m Member) *problem.Problem {
	if !m.Embedded {
		return all.without(m, 0)
	}
	// rke2 stops a member as soon as its removal is asked for. On k3s a leader stops once it has removed
	// itself, perhaps before its peer knows. Either way the others must be a quorum of the old membership.
	risk := all.MayPause(m)
	voters := slices.DeleteFunc(slices.Clone(all), func(other Member) bool { return other.Learner })
	if risk == nil || len(voters) != 2 {
		return risk
	}
	fix := "Add a third control-plane node first"
	if all.MayJoin() != nil {
		fix = "Make every member healthy, then add a third control-plane node"
	}
	return problem.Stalledf(v1alpha1.ReasonQuorumAtRisk,
		"etcd has two members, and k3s and rke2 can lose the API while they remove one. %s. To keep only one server, follow docs/guides/control-plane.md", fix)
}

// MayPause says why m cannot be stopped for a while.
func (all Members) MayPause(m Member) *problem.Problem { return all.without(m, 1) }

// without checks that the other voters are a quorum of themselves and the seats that stay empty.
func (all Members) without(m Member, emptySeats int) *problem.Problem {
	var healthy, unhealthy []string
	for _, other := range all {
		switch {
		case other.ID == m.ID || other.Learner:
		case other.Healthy:
			healthy = append(healthy, other.String())
		default:
			unhealthy = append(unhealthy, other.String())
		}
	}
	seats := len(healthy) + len(unhealthy) + emptySeats
	switch {
	case m.Learner || len(healthy) > seats/2:
		return nil
	case len(healthy)+len(unhealthy) == 0:
		return problem.Stalledf(v1alpha1.ReasonQuorumAtRisk, "This is the last member of etcd. Add another control-plane node first")
	case len(unhealthy) == 0:
		return problem.Stalledf(v1alpha1.ReasonQuorumAtRisk, "etcd has two members, and stops when either does. Add a third control-plane node first")
	}
	return problem.Stalledf(v1alpha1.ReasonQuorumAtRisk,
		"etcd needs this member for its quorum while others are unhealthy (%s). Fix them, or delete their nodes first", strings.Join(unhealthy, ", "))
}
