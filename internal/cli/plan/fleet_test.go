package plan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
)

func workers(name string, replicas int, spec string) string {
	return doc("ManagedNodeSet", name, fmt.Sprintf("replicas: %d, template: {spec: {nodegroup: lab, %s}}", replicas, spec), "")
}

// running is the set w, with members that are Ready.
func running(replicas int, spec string) string {
	all := lab("") + workers("w", replicas, spec)
	for i := range replicas {
		all += with(fmt.Sprintf("labels: {%s: w}, ownerReferences: [{apiVersion: %s, kind: ManagedNodeSet, name: w, controller: true}]", v1alpha1.SetLabel, v1alpha1.GroupVersion),
			joined(fmt.Sprint("w-", i), spec, v1alpha1.ReasonNodeReady))
	}
	return all
}

func TestSets(t *testing.T) {
	renamed := strings.Replace(workers("v", 2, ""), "replicas", "movedFrom: w, replicas", 1)
	checkDisruptions(t, map[string]disruptionCase{
		"a new set":         {live: lab(""), files: workers("w", 2, ""), want: "create create", mentions: `"name":"w-1"`},
		"the same":          {live: running(2, ""), files: workers("w", 2, ""), prune: true, synced: true, want: "unchanged unchanged"},
		"more":              {live: running(1, ""), files: workers("w", 2, ""), synced: true, want: "unchanged create", mentions: `replicas: 1 -\u003e 2`},
		"fewer":             {live: running(3, ""), files: workers("w", 1, ""), synced: true, want: "unchanged delete! delete!", mentions: "Its set no longer has it"},
		"protected":         {live: running(2, protected), files: workers("w", 1, protected), synced: true, want: "unchanged unchanged", mentions: "w-1 has deletionProtection"},
		"a template edit":   {live: running(2, ""), files: workers("w", 2, "vcpus: 4"), synced: true, want: "reboot reboot", mentions: `"runs":"approval"`},
		"pruned":            {live: running(2, ""), files: lab(""), prune: true, want: "delete! delete!"},
		"a name is taken":   {live: lab("") + joined("w-0", "", v1alpha1.ReasonNodeReady), files: workers("w", 1, ""), mentions: "This set did not create w-0"},
		"a bad label":       {live: lab(""), files: strings.Replace(workers("w", 1, ""), "template: {", "template: {metadata: {labels: {a: b c}}, ", 1), mentions: "spec.template.metadata.labels"},
		"an address":        {live: lab(""), files: workers("w", 2, "networks: [{network: lan, address: 10.0.0.9/24}]"), mentions: "belongs to one node"},
		"renamed":           {live: running(2, protected), files: lab("") + renamed, prune: true, synced: true, want: "move move move move", mentions: `"movedFrom":"w-1"`},
		"renamed by chance": {live: running(1, ""), files: lab("") + workers("v", 1, ""), prune: true, want: "delete! create", mentions: "spec.movedFrom: w"},
	})
}

func TestMoves(t *testing.T) {
	live := lab("") + healthy("")
	two := live + joined("z", "vcpus: 2", v1alpha1.ReasonNodeReady)
	checkDisruptions(t, map[string]disruptionCase{
		"a rename":          {live: live, files: member("b", "movedFrom: a", ""), prune: true, synced: true, want: "move move", mentions: `"movedTo":"b"`},
		"without --prune":   {live: live, files: member("b", "movedFrom: a", ""), synced: true, want: "move move", mentions: "waits until a is deleted"},
		"with an edit":      {live: live, files: member("b", "movedFrom: a, vcpus: 4, updatePolicy: InPlace", ""), prune: true, synced: true, want: "move move!", mentions: `"action":"Reboot"`},
		"the old one stays": {live: live, files: member("a", "", "") + member("b", "movedFrom: a", ""), synced: true, want: "unchanged refuse", mentions: "remove its manifest"},
		"two successors":    {live: live, files: member("b", "movedFrom: a", "") + member("c", "movedFrom: a", ""), prune: true, synced: true, want: "move move refuse"},
		"another group":     {live: live, files: doc("ManagedNode", "b", "nodegroup: other, movedFrom: a", ""), prune: true, want: "delete refuse", mentions: "its deletion waits"},
		"a typo":            {live: live, files: member("b", "movedFrom: aa", ""), prune: true, want: "delete! create", mentions: "If so, set spec.movedFrom: a"},
		"forgotten":         {live: live, files: member("b", "vcpus: 8", ""), prune: true, want: "delete! create", mentions: "This looks like a rename to b"},
		"among others":      {live: two, files: member("b", "vcpus: 8", "") + member("x", "vcpus: 2", ""), prune: true, want: "delete! delete! create create", mentions: "rename of z"},
		"the field must stay": {
			live: lab("") + strings.Replace(joined("b", "movedFrom: a", v1alpha1.ReasonNodeReady), "status: {", "status: {move: {}, ", 1), files: member("b", "movedFrom: c", ""),
			want: "refuse", mentions: "must stay as it is",
		},
	})
}

func TestNothingUncertainIsUnchanged(t *testing.T) {
	condition := func(kind, status, reason string) string {
		return lab("") + strings.Replace(healthy(""), "conditions: [", fmt.Sprintf("conditions: [{type: %s, status: '%s', reason: %s, lastTransitionTime: '2026-01-01T00:00:00Z'}, ", kind, status, reason), 1)
	}
	same := member("a", "", "")
	checkDisruptions(t, map[string]disruptionCase{
		"stalled":            {live: condition("Stalled", "True", "DiskMissing"), files: same, synced: true, want: "unhealthy", mentions: "DiskMissing"},
		"the cloud is away":  {live: condition("Provisioned", "Unknown", "CloudUnavailable"), files: same, synced: true, want: "unknown", mentions: "cannot read its machine"},
		"an edit is unseen":  {live: lab("") + with("generation: 2", healthy("")), files: same, synced: true, want: "unknown", mentions: "has not seen its last edit"},
		"it is being built":  {live: lab("") + member("a", "", "observedGeneration: 1, machine: {incarnation: x}"), files: same, want: "unknown", mentions: "being created"},
		"an image's name":    {live: lab("") + healthy(""), files: strings.Replace(lab(""), "template: t", "template: /dc/t", 1), synced: true, want: "replace", mentions: "only the cloud can say"},
		"outside the window": {live: lab("") + healthy(""), files: lab(`domain: d.test, rollout: {windows: [{schedule: "0 0 29 2 *", duration: 1s}]}`), synced: true, want: "replace", mentions: "next window"},
	})
}

func TestChangesShowValuesButNoFreeText(t *testing.T) {
	g := NewWithT(t)
	files := lab("cloudInit: 'password: hunter2', maxUnavailable: 3, machineTypes: [{name: a, vcpus: 1}, {name: b, vcpus: 4}], labels: [x=y]") + member("a", "deletionProtection: false", "")
	result := Make(t.Context(), request(t, lab("machineTypes: [{name: b, vcpus: 2}]")+healthy(protected), readyNode, files))
	g.Expect(result.Items[0].Changes).To(ContainElements("cloudInit: changed", "maxUnavailable: unset -> 3", "machineTypes[b].vcpus: 2 -> 4", `labels: unset -> ["x=y"]`))
	g.Expect(result.Items[1].Changes).To(Equal([]string{"deletionProtection: true -> false"}))
	g.Expect(result.Items[1].NodeChanges).To(ContainElement(`label x: unset -> "y"`))
	g.Expect(json.Marshal(result)).NotTo(ContainSubstring("hunter2"))
}
