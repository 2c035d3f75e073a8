package skew

import (
	"cmp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/problem"
)

// clusterOf takes the API server's version, and then each Node as name=version, or name=version>wanted. Control-plane Nodes begin with cp.
func clusterOf(text string) Cluster {
	var all []corev1.Node
	words, wanted := strings.Fields(text), map[string]string{}
	for _, word := range words[1:] {
		var node corev1.Node
		node.Name, word, _ = strings.Cut(word, "=")
		node.Status.NodeInfo.KubeletVersion, wanted[node.Name], _ = strings.Cut("v"+word, ">")
		if strings.HasPrefix(node.Name, "cp") {
			node.Labels = map[string]string{nodes.ControlPlaneRole: ""}
		}
		all = append(all, node)
	}
	return NewCluster(words[0], all, wanted)
}

func TestMayUpgrade(t *testing.T) {
	for _, c := range []struct {
		name, cluster, node, from, to, says string
		stalled                             bool
	}{
		{"a worker follows the server", "v1.34.1-eks-1", "w", "v1.31.0", "1.34.3", "", false},
		{"an earlier patch", "v1.34.3", "w", "v1.34.3+k3s1", "1.34.1", "", false},
		{"an earlier minor version", "v1.34.3", "w", "v1.34.3", "1.33.4", "cannot go back", true},
		{"newer than the server", "v1.33.4", "w", "v1.33.4", "1.34.3", "newer than the API server", true},
		{"newer than another server", "v1.34.3 cp1=1.34.3 cp2=1.33.4", "w", "v1.33.4", "1.34.3", "control-plane Node cp2", true},
		{"the control plane is to follow", "v1.33.4 cp1=1.33.4>1.34.3", "w", "v1.33.4", "1.34.3", "cp1 to be upgraded first", false},
		{"also for a patch", "v1.34.1 cp1=1.34.1>1.34.3", "w", "v1.34.1", "1.34.3", "cp1 to be upgraded first", false},
		{"a worker that catches up need not wait", "v1.33.4 cp1=1.33.4>1.34.3", "w", "v1.32.0", "1.33.4", "", false},
		{"too far behind", "v1.34.3", "w", "v1.29.0", "1.30.0", "more than 3", true},
		{"the first control-plane node", "v1.33.4 cp1=1.33.4>1.34.3 cp2=1.33.4>1.34.3 w=1.31.0", "cp1", "v1.33.4", "1.34.3", "", false},
		{"it skips no version", "v1.32.0 cp1=1.32.0", "cp1", "v1.32.0", "1.34.3", "to 1.33 first", true},
		{"it leaves no kubelet behind", "v1.33.4 cp1=1.33.4 w=1.30.9", "cp1", "v1.33.4", "1.34.3", "Node w has 1.30.9", true},
		{"and no server", "v1.33.4 cp1=1.33.4 cp2=1.32.0", "cp1", "v1.33.4", "1.34.3", "cp2 has 1.32.0", true},
	} {
		p := clusterOf(c.cluster).MayUpgrade(c.node, c.from, c.to, strings.HasPrefix(c.node, "cp"))
		g := NewWithT(t)
		g.Expect(p == nil).To(Equal(c.says == ""), "%s: %v", c.name, p)
		g.Expect(cmp.Or(p, &problem.Problem{})).To(And(HaveField("Message", ContainSubstring(c.says)), HaveField("Stalled", c.stalled)), c.name)
	}
}
