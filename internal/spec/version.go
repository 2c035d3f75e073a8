package spec

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/problem"
)

// KubernetesVersion returns the one that mn asks for, without a leading v. It is empty for the image's.
func KubernetesVersion(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup) string {
	return strings.TrimPrefix(string(cmp.Or(mn.Spec.KubernetesVersion, group.Spec.KubernetesVersion)), "v")
}

// IsVersion reports whether the version that a kubelet reports is the wanted one. A wanted version that names no build matches each.
func IsVersion(reported, wanted string) bool {
	reported = strings.TrimPrefix(reported, "v")
	return reported == wanted || strings.HasPrefix(reported, wanted+"+") || strings.HasPrefix(reported, wanted+"-")
}

// ConfiguresKubelet reports whether the operator knows where the kubelet's flags are.
func (g *Group) ConfiguresKubelet() bool { return g.Nodeadm || g.installsKubelet() }

func (g *Group) installsKubelet() bool {
	return g.Spec.Bootstrap != nil && g.Spec.Bootstrap.External == nil
}

func (s *Resolved) setVersion(mn *v1alpha1.ManagedNode) error {
	s.KubernetesVersion = KubernetesVersion(mn, s.Group.NodeGroup)
	return s.Group.checkVersion("spec.kubernetesVersion", s.KubernetesVersion)
}

func (g *Group) checkUpgrade() error {
	if g.Spec.Upgrade.Command != "" && !g.installsKubelet() {
		return g.unmanagedKubelet("spec.upgrade")
	}
	if strings.ContainsRune(g.Spec.Upgrade.Command, 0) {
		return invalid("spec.upgrade.command", "it has a NUL character; remove that")
	}
	return g.checkVersion("spec.kubernetesVersion", string(g.Spec.KubernetesVersion))
}

func (g *Group) unmanagedKubelet(field string) error {
	if g.Nodeadm {
		return problem.Stalledf(v1alpha1.ReasonUnsupported, "%s: on EKS, the kubelet comes with the AMI. Remove the field, upgrade the cluster, and approve the new AMI", field)
	}
	if g.Spec.Bootstrap == nil {
		return problem.Stalledf(v1alpha1.ReasonUnsupported, "%s: this cloud manages the kubelet. Remove the field, and upgrade the cluster in the cloud", field)
	}
	return problem.Stalledf(v1alpha1.ReasonUnsupported, "%s: with bootstrap.external, the distribution is not known. Remove the field", field)
}

func (g *Group) checkVersion(field, text string) error {
	if text == "" {
		return nil
	}
	if !g.installsKubelet() {
		return g.unmanagedKubelet(field)
	}
	_, build, _ := strings.Cut(text, "+")
	b := g.Spec.Bootstrap
	switch v, err := version.ParseGeneric(text); {
	case err != nil || !v.AtLeast(cloudinit.OldestKubeadm):
		return invalid(field, "%s is too old; use %s or later", text, cloudinit.OldestKubeadm)
	case strings.HasPrefix(build, "k3s") && b.K3s == nil, strings.HasPrefix(build, "rke2") && b.RKE2 == nil:
		return invalid(field, "the group does not join with the distribution of %s; remove +%s", text, build)
	}
	return nil
}
