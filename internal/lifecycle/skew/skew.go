// Package skew applies Kubernetes' version skew policy to one node. It does no I/O.
package skew

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// maxLag is how many minor versions a kubelet may be behind the API server.
const maxLag = 3

// Cluster has the versions that a node must fit. Its zero value refuses nothing.
type Cluster struct {
	// server is that of the API server which answered. A control-plane Node's own server has its kubelet's version.
	server  *version.Version
	planes  []member
	oldest  member
	Problem *problem.Problem
}

type member struct {
	name string
	has  *version.Version
	// wanted is nil unless a ManagedNode asks for another version.
	wanted *version.Version
}

func parse(text string) *version.Version {
	v, _ := version.ParseGeneric(text) // What cannot be read is not judged.
	return v
}

// NewCluster takes the API server's version and all Nodes. wanted has the version that each control-plane ManagedNode asks for, by its Node's name.
func NewCluster(server string, all []corev1.Node, wanted map[string]string) Cluster {
	c := Cluster{server: parse(server)}
	for i := range all {
		reported := all[i].Status.NodeInfo.KubeletVersion
		m := member{name: all[i].Name, has: parse(reported)}
		if m.has == nil {
			continue
		}
		if c.oldest.has == nil || m.has.LessThan(c.oldest.has) {
			c.oldest = m
		}
		if nodes.IsControlPlane(&all[i]) {
			if !spec.IsVersion(reported, wanted[m.name]) {
				m.wanted = parse(wanted[m.name])
			}
			c.planes = append(c.planes, m)
		}
	}
	return c
}

func refuse(format string, args ...any) *problem.Problem {
	return problem.Stalledf(v1alpha1.ReasonVersionSkew, "spec.kubernetesVersion: %s", fmt.Sprintf(format, args...))
}

// servers are the API server that answered, and the control-plane Nodes other than the named one.
func (c Cluster) servers(except string) []member {
	all := slices.DeleteFunc(slices.Clone(c.planes), func(m member) bool { return m.name == except })
	for i := range all {
		all[i].name = "the control-plane Node " + all[i].name
	}
	if c.server != nil {
		all = append(all, member{name: "the API server", has: c.server})
	}
	return all
}

// MayJoin says why no new machine of the version can join now.
func (c Cluster) MayJoin(node, wanted string) *problem.Problem {
	v := parse(wanted)
	if v == nil || c.Problem != nil {
		return c.Problem
	}
	for _, server := range c.servers(node) {
		switch newer := v.Minor() > server.has.Minor(); {
		case newer && c.pendingControlPlane(v) != "":
			return waitFor(c.pendingControlPlane(v))
		case newer:
			return refuse("%s is newer than %s, which has %s. Upgrade the control plane first", v, server.name, server.has)
		case v.Minor()+maxLag < server.has.Minor():
			return refuse("%s is more than %d minor versions behind %s, which has %s. Choose a newer one", v, maxLag, server.name, server.has)
		}
	}
	return nil
}

// pendingControlPlane names a control-plane Node that is older than v, and is to get v's minor version or a later one.
func (c Cluster) pendingControlPlane(v *version.Version) string {
	for _, m := range c.planes {
		if m.wanted != nil && m.has.LessThan(v) && m.wanted.Minor() >= v.Minor() {
			return m.name
		}
	}
	return ""
}

func waitFor(plane string) *problem.Problem {
	return problem.Transientf(v1alpha1.ReasonWaitingForTurn, "Waiting for control-plane Node %s to be upgraded first", plane)
}

// MayUpgrade says why a Node cannot go from the version that it reports to the wanted one now.
func (c Cluster) MayUpgrade(node, reported, wanted string, controlPlane bool) *problem.Problem {
	has, v := parse(reported), parse(wanted)
	switch {
	case has == nil || v == nil || c.Problem != nil:
		return c.Problem
	case v.Minor() < has.Minor():
		return refuse("the node has %s, and cannot go back to an earlier minor version in place. Ask for %d.%d or later, or replace the machine", has, has.Major(), has.Minor())
	case !controlPlane && c.pendingControlPlane(v) != "":
		return waitFor(c.pendingControlPlane(v))
	case !controlPlane:
		return c.MayJoin(node, wanted)
	case v.Minor() > has.Minor()+1:
		return refuse("a control-plane node cannot skip a minor version. Go from %s to %d.%d first", has, has.Major(), has.Minor()+1)
	case c.oldest.has != nil && c.oldest.has.Minor()+maxLag < v.Minor():
		return refuse("Node %s has %s, which would be more than %d minor versions behind %s. Upgrade that Node first", c.oldest.name, c.oldest.has, maxLag, v)
	}
	for _, server := range c.servers(node) {
		if v.Minor() > server.has.Minor()+1 {
			return refuse("%s has %s, and API servers may be only one minor version apart. Upgrade that first", server.name, server.has)
		}
	}
	return nil
}
