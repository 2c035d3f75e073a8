package drift

import (
	"cmp"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/spec"
)

func TestAdopted(t *testing.T) {
	const static = "networks: [{network: net, address: 10.0.0.80/24}]"
	tainted := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: nodes.ControlPlaneRole, Effect: corev1.TaintEffectNoSchedule}}}}
	for _, c := range []struct {
		name, node            string
		reported, differences []string
	}{
		{"the address that it asks for", static, []string{"10.0.0.80"}, nil},
		{"addresses that the cloud does not know", static, nil, nil},
		{"another address", static, []string{"10.0.0.81"}, []string{"networks[0].addresses: another-address/24 -> 10.0.0.80/24"}},
		{"routes, which the predecessor ignored", "networks: [{network: net, routes: [{to: 10.1.0.0/16, via: 10.0.0.2}]}]", nil, []string{"networks[0].routes: unset -> 10.1.0.0/16 via 10.0.0.2"}},
		{"routes of a machine that is named by its ID", "providerID: 'x://a', networks: [{network: net, routes: [{to: 10.1.0.0/16, via: 10.0.0.2}]}]", nil, nil},
		{"a taint that the spec does not want", "controlPlane: true, allowDeployment: true", nil, []string{"allowDeployment: false -> true"}},
	} {
		m := parse(t, oneNIC+", controlPlane: {secret: pki}", c.node)
		origin, _ := Adopted(m.mn, m.resolved, tainted, c.reported)
		NewWithT(t).Expect(cmp.Or(m.on(origin).compare(), &Change{}).Differences).To(Equal(c.differences), c.name)
	}
}

func TestLearningWhatNamesMean(t *testing.T) {
	g := NewWithT(t)
	image, old, renamed := spec.Name{Kind: v1alpha1.ReferenceImage, Text: "ubuntu"}, spec.Name{Kind: v1alpha1.ReferenceNetwork, Text: "net"}, spec.Name{Kind: v1alpha1.ReferenceNetwork, Text: "lan"}
	m := parse(t, onVSphere+"networks: [{network: lan}]", "").on(parse(t, oneNIC, "").origin())
	origin := m.mn.Status.Machine.Origin
	unrecorded, unknown := UnknownNames(m.mn, m.resolved)
	g.Expect(unrecorded).To(ConsistOf(image, old))
	g.Expect(unknown).To(ConsistOf(renamed))

	Learn(origin, image, v1alpha1.Reference{ID: "7"}, true)
	Learn(origin, old, v1alpha1.Reference{ID: "8"}, true)
	Learn(origin, renamed, v1alpha1.Reference{ID: "7"}, false)
	g.Expect(m.compare()).NotTo(BeNil(), "another network")
	Learn(origin, renamed, v1alpha1.Reference{ID: "8"}, false)
	g.Expect(m.compare()).To(BeNil())
	unrecorded, unknown = UnknownNames(m.mn, m.resolved)
	g.Expect(append(unrecorded, unknown...)).To(BeEmpty())
}

func TestAMachineThatHasNotBootedTakesAllButItsProvidersSettings(t *testing.T) {
	m := parse(t, "provider: {vsphere: {template: debian}}, bootstrap: {kubeadm: {}}, networks: [{network: net}], domain: a.test", "").on(parse(t, oneNIC, "").origin())
	Rebase(m.mn, m.resolved)
	NewWithT(t).Expect(m.compare().Differences).To(ConsistOf("provider.vsphere.template: ubuntu -> debian"))
}

// Bizfly would answer any patch that it no longer lists with its newest, and so hide an edit.
func TestTheVersionBesideAnImageIDIsNotLookedUp(t *testing.T) {
	m := parse(t, onBKE+"imageID: x, kubernetesVersion: v1.30.5}}", "").on(parse(t, onBKE+"imageID: x, kubernetesVersion: v1.30.1}}", "").origin())
	unrecorded, renamed := UnknownNames(m.mn, m.resolved)
	NewWithT(t).Expect(append(unrecorded, renamed...)).To(ConsistOf(HaveField("Text", "x"), HaveField("Text", "net")))
}
