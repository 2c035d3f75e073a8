package catalog

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

func TestLabelsFromAFlavorsName(t *testing.T) {
	for name, want := range map[string]string{
		"m7i-flex.large": "m7i-flex m 7 large", "g4dn.metal-24xl": "g4dn g 4 metal-24xl", "kc1.xlarge.2": "kc1 kc 1 xlarge", "p4a.2c_4g": "p4a p 4 2c_4g", "small": "   ",
	} {
		l := shape{name: name}.labels()
		NewWithT(t).Expect(strings.Join([]string{l[FamilyLabel], l[SeriesLabel], l[GenerationLabel], l[SizeLabel]}, " ")).To(Equal(want))
	}
}

func TestANodeGetsTheLabelsOfItsCloudsOwnProviderAlone(t *testing.T) {
	group := withFlavors()
	group.Status.Autoscaling = api.Autoscaling{Region: "HN", LabelPrefix: "karpenter.bizflycloud.com/"}
	c, _ := newCatalog()
	choice, _ := c.Choose(group, anyPool, claimFor("1"))
	NewWithT(t).Expect(choice.Labels).To(And(
		HaveKeyWithValue("karpenter.bizflycloud.com/node-category", "basic"), HaveKeyWithValue("karpenter.bizflycloud.com/disk-type", "SSD"),
		HaveKeyWithValue(corev1.LabelTopologyRegion, "HN"), HaveKeyWithValue(MemoryLabel, "4096"), Not(HaveKey(HavePrefix("karpenter.k8s."))), Not(HaveKey(ContainSubstring(".csi."))),
	))
}

// quoted returns the strings in the matches of a pattern in the operator's sources.
func quoted(g Gomega, glob, pattern string) (found []string) {
	files, _ := filepath.Glob("../../../../" + glob)
	for _, file := range files {
		source, err := os.ReadFile(file)
		g.Expect(err).NotTo(HaveOccurred())
		for _, match := range regexp.MustCompile(pattern).FindAllString(string(source), -1) {
			for _, text := range regexp.MustCompile(`"([^"]+)"`).FindAllStringSubmatch(match, -1) {
				found = append(found, text[1])
			}
		}
	}
	g.Expect(found).NotTo(BeEmpty())
	return found
}

func TestTheKeysOfProvidersAndOfImportAreKnown(t *testing.T) {
	g := NewWithT(t)
	for field, label := range map[string]string{"ZoneLabels": corev1.LabelTopologyZone, "RegionLabels": corev1.LabelTopologyRegion, "GPUTypeLabels": GPUTypeLabel} {
		for _, key := range quoted(g, "providers/*/*.go", field+`: +\[\]string\{.*?\}`) {
			g.Expect(karpv1.NormalizedLabels).To(HaveKeyWithValue(key, label))
		}
	}
	for _, prefix := range quoted(g, "providers/*/*.go", `LabelPrefix: +".*?"`) {
		g.Expect(aliases).To(HaveKey(HavePrefix(prefix)))
	}
	pairs := quoted(g, "internal/cli/nodeclass/labels.go", `(?m)^\t"karpenter[.].*": +"[a-z-]+",$`)
	for i := 0; i < len(pairs); i += 2 {
		g.Expect(aliases).To(HaveKeyWithValue(pairs[i], api.Group+"/"+pairs[i+1]))
	}
}
