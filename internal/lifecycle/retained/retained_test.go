package retained

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// ownersOf returns the node db, or none for an empty manifest.
func ownersOf(g *WithT, manifest string) Owners {
	byName := map[string]*v1alpha1.ManagedNode{}
	if manifest != "" {
		byName["db"] = &v1alpha1.ManagedNode{}
		g.Expect(yaml.Unmarshal([]byte(manifest), byName["db"])).To(Succeed())
	}
	return func(name string) *v1alpha1.ManagedNode { return byName[name] }
}

func dataDisks(ids ...string) (disks []providers.Disk) {
	for _, id := range ids {
		disks = append(disks, providers.Disk{ID: id, Tag: providers.DiskTag{Node: "db", Name: "data"}})
	}
	return disks
}

func TestDeletable(t *testing.T) {
	const lists = "spec: {disks: [{name: data, size: 1Gi}]}"
	for name, c := range map[string]struct {
		node    string
		disks   []string
		refusal string
	}{
		"its node is gone":                  {"", []string{"a"}, ""},
		"its node no longer lists it":       {"spec: {}", []string{"a"}, ""},
		"its node has another of that name": {"status: {disks: [{name: data, id: b}]}", []string{"a", "b"}, ""},
		"its node cannot choose one of two": {lists, []string{"a", "b"}, ""},
		"it does not exist":                 {"", []string{"b"}, "no such disk"},
		"its node has it":                   {"status: {disks: [{name: data, id: a}]}", []string{"a"}, "uses it"},
		"its node is creating it":           {"status: {disks: [{name: data}]}", []string{"a"}, "uses it"},
		"its node is about to take it back": {lists, []string{"a"}, "uses it"},
		"its node cannot be read":           {"spec: {vcpus: 99999999999}", []string{"a"}, "uses it"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			disk, err := ownersOf(g, c.node).Deletable(&v1alpha1.NodeGroup{}, dataDisks(c.disks...), "a")
			if c.refusal != "" {
				g.Expect(err).To(MatchError(ContainSubstring(c.refusal)))
			} else {
				g.Expect(disk, err).To(HaveField("ID", "a"))
			}
		})
	}
}

func TestList(t *testing.T) {
	before := []v1alpha1.RetainedDisk{{ID: "a", Node: "db", Name: "data", Zones: []string{"z"}}}
	for name, c := range map[string]struct {
		node  string
		found providers.DiskList
		want  []string
	}{
		"in order":                    {"", providers.DiskList{Disks: dataDisks("b", "a")}, []string{"a", "b"}},
		"without the node's own":      {"status: {disks: [{name: data, id: b}]}", providers.DiskList{Disks: dataDisks("b", "a")}, []string{"a"}},
		"without one that is gone":    {"", providers.DiskList{Unreachable: []string{"y"}}, nil},
		"with one in a silent zone":   {"", providers.DiskList{Unreachable: []string{"z"}}, []string{"a"}},
		"with one on skipped storage": {"", providers.DiskList{Skipped: true}, []string{"a"}},
		"with each only once":         {"", providers.DiskList{Skipped: true, Disks: dataDisks("a")}, []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var ids []string
			for _, d := range ownersOf(g, c.node).List(before, c.found) {
				ids = append(ids, d.ID)
			}
			g.Expect(ids).To(Equal(c.want))
		})
	}
}
