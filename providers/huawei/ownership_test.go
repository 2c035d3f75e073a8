package huawei

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/providers"
)

const instanceUID = "3fa85f64-5717-4562-b3fc-2c963f66afa6"

func TestTagFitsAndSurvivesASuffix(t *testing.T) {
	g := NewWithT(t)
	for name, prefix := range map[string]string{
		"db-01":                   "db-01",
		"1st":                     "n1st",
		"nineteen.characters-cut": "nineteen.characters",
		strings.Repeat("a", 253):  strings.Repeat("a", 20),
	} {
		want := newTag(providers.Owner{Cluster: "cluster", Name: name}, instanceUID)
		g.Expect(want.prefix).To(Equal(prefix))
		g.Expect(want.String()).To(MatchRegexp(`^[a-z][-a-z0-9.]{0,48}[a-z0-9]$`))
		for _, suffix := range []string{"", "-x7k2p"} {
			got, ok := parseTag(want.String() + suffix)
			g.Expect(ok).To(BeTrue())
			g.Expect(got).To(Equal(want))
		}
	}
}

// A change here would disown every node that exists.
func TestTagIsStable(t *testing.T) {
	NewWithT(t).Expect(newTag(providers.Owner{Cluster: "cluster", Name: "db-01"}, instanceUID).String()).To(Equal("db-01-czgpdsudl4rpv22zx3s4-3fa85f64"))
}

func TestOtherNamesHaveNoTag(t *testing.T) {
	ours := newTag(providers.Owner{Cluster: "cluster", Name: "db-01"}, instanceUID).String()
	for _, name := range []string{"", "db-01", "pool-12345-abcde", ours + "-copy", ours + "-backup", ours[:len(ours)-1]} {
		_, ok := parseTag(name)
		NewWithT(t).Expect(ok).To(BeFalse(), name)
	}
}
