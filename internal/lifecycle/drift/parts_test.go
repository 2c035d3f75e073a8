package drift

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
)

// joined is on for a machine whose Node has been seen.
func (m manifests) joined(origin *v1alpha1.Origin) manifests {
	m = m.on(origin)
	m.mn.Status.Machine.JoinedAt, m.mn.Status.KubernetesVersion = &metav1.Time{}, "v1.33.4"
	for _, field := range origin.Settings {
		if field == "disks[a].device=/dev/disk/by-managednode/a" {
			m.mn.Status.Disks = []v1alpha1.DiskStatus{{Name: "a", ID: "1", SizeInMb: 1024, Attached: true}}
		}
	}
	return m
}

func actionsOf(parts []*Part) (text string) {
	for _, p := range parts {
		text += " " + string(p.Action)
	}
	return text
}

func TestEachDifferenceGetsTheMildestAction(t *testing.T) {
	const (
		static = "networks: [{network: net, address: 10.0.0.80/24"
		raw    = "disks: [{name: a, size: 1Gi"
		ext4   = raw + ", filesystem: ext4, mountPath: "
	)
	for _, c := range []struct{ before, group, node, actions string }{
		{"", "sshAuthorizedKeys: [" + keyA + "], dns: {search: [a.test]}", "kubelet: {evictionHard: {memory.available: 1Gi}}", " Reconfigure"},
		{"", "guest: {ntpServers: [a], sysctls: {a.b: '1'}, registries: [{host: a.io, mirrors: ['https://b']}]}", "", " Reconfigure"},
		{static + "}]", "", static + ", mtu: 9000, gateway: 10.0.0.1, routes: [{to: 10.1.0.0/16, via: 10.0.0.2}]}]", " Reconfigure"},
		{"", "", static + ", mtu: 9000, gateway: 10.0.0.1}]", " Replace"},
		{"", "cloudInit: 'a: 1', dns: {search: [a.test]}, kubernetesVersion: 1.34.3", raw + "}]", " Reconfigure Resize Upgrade Replace"},
		{"", "", ext4 + "/data}]", " Resize"},
		{raw + "}]", "", ext4 + "/data}]", " Resize"},
		{ext4 + "/data}]", "", ext4 + "/other}]", " Reboot"},
		{ext4 + "/data}]", "", "", " Reboot"},
		{raw + "}]", "", ext4 + "/var/lib/containerd}]", " Replace"},
		{ext4 + "/var/lib/kubelet}]", "", "", " Replace"},
	} {
		m := parse(t, oneNIC+", "+c.group, c.node).joined(parse(t, oneNIC, c.before).origin())
		NewWithT(t).Expect(actionsOf(m.compare().All())).To(Equal(c.actions), "%+v", c)
	}
}

func TestWhatWasPendingInFormat1StillNeedsApproval(t *testing.T) {
	const pending = oneNIC + ", kubelet: {maxPods: 50}, cloudInit: 'a: 2', updatePolicy: "
	g, released := NewWithT(t), parse(t, oneNIC+", cloudInit: 'a: 1', sshAuthorizedKeys: ["+keyA+"]", "").originInFormat1()
	permitted := func(origin *v1alpha1.Origin, group string) []*Part {
		m := parse(t, group, "").joined(origin)
		m.migrated()
		return m.compare().Permitted(m.mn, m.resolved)
	}
	const sameKey, otherKey = ", sshAuthorizedKeys: [" + keyA + "]", ", sshAuthorizedKeys: [" + keyB + "]"
	g.Expect(permitted(released, pending+"InPlace"+sameKey)).To(BeEmpty())
	g.Expect(actionsOf(permitted(released, pending+"Replace"+sameKey))).To(Equal(" Replace Reconfigure"))

	seen := parse(t, pending+"InPlace"+sameKey, "").joined(released).migrated()
	g.Expect(permitted(seen, pending+"InPlace"+otherKey)).To(ConsistOf(HaveField("Fields", ConsistOf(spec.FieldSSHKeys))), "a later edit is not held back")
	g.Expect(seen.SSHKeys).To(HaveLen(1), "the old key must be known in order to be removed")
	g.Expect(permitted(seen, oneNIC+", kubelet: {maxPods: 60}, updatePolicy: InPlace"+sameKey)).To(ConsistOf(HaveField("Fields", ConsistOf("kubelet.maxPods"))))
}

func TestAnAdoptedNodeFollowsOnlyLaterEdits(t *testing.T) {
	const group, node = oneNIC + ", updatePolicy: InPlace, kubernetesVersion: 1.34.3", "networks: [{network: net, routes: [{to: 10.1.0.0/16, via: 10.0.0.2}]}]"
	g, found := NewWithT(t), parse(t, group, node)
	origin, _ := Adopted(found.mn, found.resolved, &corev1.Node{}, nil)
	m := parse(t, group+", sshAuthorizedKeys: ["+keyA+"]", node).joined(origin)
	g.Expect(actionsOf(m.compare().All())).To(Equal(" Reconfigure Upgrade"))
	g.Expect(m.compare().Permitted(m.mn, m.resolved)).To(ConsistOf(HaveField("Fields", ConsistOf(spec.FieldSSHKeys))))
}
