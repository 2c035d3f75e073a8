package starter

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/internal/cli/manifests"
	"github.com/managednode/operator/internal/cli/schema"
	"github.com/managednode/operator/internal/cli/textfile"
	"github.com/managednode/operator/providers/all"
)

// filled has a value for each field whose form the schema checks.
var filled = map[string]string{
	"uri": "qemu+ssh://u@h/system", "projectID": strings.Repeat("a", 32), "clusterID": "5c1e7f0a-0000-4000-8000-00000000cce1", "imageID": "5c1e7f0a-0000-4000-8000-000000000001",
}

func TestEachProvidersManifestsAreValidOnceFilledIn(t *testing.T) {
	nodes := []corev1.Node{{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelTopologyRegion: "north-1", corev1.LabelTopologyZone: "north-1a", "node-role.kubernetes.io/control-plane": ""}},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "10.0.0.5"}}},
	}}
	for _, factory := range all.Factories {
		t.Run(factory.Name, func(t *testing.T) {
			g := NewWithT(t)
			text := Manifests(Request{Provider: factory, Group: "123", Namespace: "no", Version: "v1.34.3+rke2r1", Nodes: nodes, NeedsEndpoint: true})
			if strings.Contains(text, "\n  bootstrap:") {
				g.Expect(text).To(And(ContainSubstring("rke2:\n      endpoint: \"10.0.0.5:9345\""), ContainSubstring("# kubernetesVersion: 1.34.3\n")))
			}
			if strings.Contains(text, "region:") {
				g.Expect(text).To(And(ContainSubstring(`region: "north-1"`), ContainSubstring(`zones: ["north-1a"]`)))
			}
			text = regexp.MustCompile(`\w+: CHANGEME`).ReplaceAllStringFunc(text, func(line string) string {
				field, _, _ := strings.Cut(line, ":")
				if value, known := filled[field]; known {
					return field + ": " + value
				}
				return field + ": name"
			})
			var set manifests.Set
			g.Expect(set.Add(textfile.File{Name: "f", Text: text})).To(Succeed())
			g.Expect(slices.Equal(set.Secrets, []string{"123-credentials"})).To(Equal(factory.Name != "aws"), "only on AWS does the operator have credentials of its own")
			g.Expect(set.Manifests).To(HaveLen(2))
			for _, m := range set.Manifests {
				g.Expect(schema.Prune(m.Object)).To(BeEmpty())
				g.Expect(schema.Validate(t.Context(), m.Object, nil)).To(BeEmpty())
			}
		})
	}
}
