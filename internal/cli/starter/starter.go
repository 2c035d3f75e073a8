// Package starter writes the first manifests for a cluster.
package starter

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/providers"
)

// Request is what the manifests are for. Group and Namespace must be DNS labels.
type Request struct {
	Provider         providers.Factory
	Group, Namespace string
	// Version is the API server's. It and the rest are empty if the cluster cannot be read.
	Version string
	Nodes   []corev1.Node
	// NeedsEndpoint says that the operator cannot find out where new nodes join.
	NeedsEndpoint bool
}

// distribution returns the field of spec.bootstrap that suits an API server.
func distribution(serverVersion string) string {
	for _, name := range []string{"k3s", "rke2"} {
		if strings.Contains(serverVersion, "+"+name) {
			return name
		}
	}
	return "kubeadm"
}

// NeedsEndpoint tries the join settings that Manifests would write without an endpoint.
func NeedsEndpoint(ctx context.Context, resolver bootstrap.Resolver, serverVersion string) bool {
	group := &v1alpha1.NodeGroup{}
	return yaml.Unmarshal([]byte("bootstrap: {"+distribution(serverVersion)+": {}}"), &group.Spec) != nil || resolver.Check(ctx, group) != nil
}

// Manifests returns a NodeGroup and a ManagedNode, after a Secret if the provider needs one.
func Manifests(r Request) string {
	s, secret := r.Provider.Starter, ""
	settings := s.Settings(r.Nodes)
	if s.Secret != "" {
		settings = "credentialsSecret: " + r.Group + "-credentials\n" + settings
		secret = fmt.Sprintf(`# Keep the Secret out of Git.
apiVersion: v1
kind: Secret
metadata:
  name: %s-credentials
  namespace: %q # the operator's
stringData:
%s
---
`, r.Group, r.Namespace, indent(s.Secret, 2))
	}
	return fmt.Sprintf(`# Replace each %[1]s, apply this file, and then run: kubectl managednode check
%[2]s# Where and how nodes are created. For all fields, run: kubectl explain nodegroups.%[3]s --recursive
apiVersion: %[4]s
kind: NodeGroup
metadata:
  name: %[5]q
spec:
  provider:
    %[6]s:
%[7]s
%[8]s  networks:
    - network: %[1]s # %[9]s
      dhcp: true
  # Manual waits for your approval of each update. InPlace runs those that keep the machine.
  updatePolicy: Manual
---
# One node. For several that are alike, use a ManagedNodeSet.
apiVersion: %[4]s
kind: ManagedNode
metadata:
  name: %[5]s-01
spec:
  nodegroup: %[5]q
  vcpus: 2
  memorySizeInMb: 4096
  diskSizeInMb: 51200
  # labels: [tier=db]
  # deletionProtection: true # for a node that has data
`, bootstrap.Placeholder, secret, v1alpha1.Group, v1alpha1.GroupVersion, r.Group, r.Provider.Name, indent(settings, 6), join(r, settings), s.Network)
}

// join is empty for a cloud that has its own way to join nodes.
func join(r Request, settings string) string {
	var provider v1alpha1.Provider
	_ = yaml.Unmarshal([]byte(r.Provider.Name+":\n"+indent(settings, 2)), &provider) // A placeholder may not suit its field.
	if description, _ := r.Provider.Describe(provider); !description.NeedsBootstrap() {
		return ""
	}
	name := distribution(r.Version)
	lines := []string{"# How a machine joins: kubeadm, k3s, rke2 or external.", "bootstrap:", "  " + name + ": {}"}
	if r.NeedsEndpoint {
		lines[2] = "  " + name + ":\n    endpoint: " + strconv.Quote(endpoint(r.Nodes, name)) + " # where new nodes reach the control plane; prefer a load balancer"
	}
	if v, err := version.ParseSemantic(r.Version); err == nil {
		lines = append(lines, fmt.Sprintf("# The cluster runs %d.%d.%d. With this field, nodes get that version whatever their image has.\n# kubernetesVersion: %[1]d.%d.%d", v.Major(), v.Minor(), v.Patch()))
	}
	return indent(strings.Join(append(lines, `# sshAuthorizedKeys: ["ssh-ed25519 AAAA..."]`), "\n"), 2) + "\n"
}

func indent(text string, spaces int) string {
	prefix := strings.Repeat(" ", spaces)
	return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix)
}
