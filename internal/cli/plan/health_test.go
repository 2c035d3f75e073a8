package plan

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/spec"
)

// addSyncedNodes gives each ManagedNode of the first group a Node that needs no relabeling, and is Ready if the ManagedNode is.
func addSyncedNodes(t testing.TB, c *Cluster) {
	t.Helper()
	var group v1alpha1.NodeGroup
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(c.NodeGroups[0].Object, &group); err != nil {
		t.Fatal(err)
	}
	for _, obj := range c.ManagedNodes {
		var mn v1alpha1.ManagedNode
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &mn); err != nil {
			t.Fatal(err)
		}
		node := &corev1.Node{}
		node.Name, node.Spec.ProviderID = mn.Name, mn.Status.ProviderID
		if mn.Status.Phase == v1alpha1.PhaseReady {
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		}
		c.Nodes = append(c.Nodes, *nodes.Apply(node, spec.DesiredNode(&mn, &group, ""), mn.Status.Machine.Registration))
	}
}

func withStatus(fields, doc string) string {
	return strings.Replace(doc, "status: {", "status: {"+fields+", ", 1)
}

const (
	failedOperation = "operation: {action: Reboot, goal: g, incarnation: i, failure: f, ended: true}"
	failedSoonAfter = "updated: {failure: f}"
)

func TestUnhealthyNodeIsNotUnchanged(t *testing.T) {
	same := member("a", "", "")
	cases := map[string]disruptionCase{
		"healthy":              {live: lab("") + healthy(""), synced: true, files: same, want: "unchanged"},
		"Node gone, unnoticed": {live: lab("") + healthy(""), files: same, want: "unhealthy", mentions: `"reason":"NodeGone"`},
		"failed operation":     {live: lab("") + withStatus(failedOperation, healthy("")), synced: true, files: same, want: "unhealthy", mentions: `"reason":"UpdateFailed"`},
		"failed soon after":    {live: lab("") + withStatus(failedSoonAfter, healthy("")), synced: true, files: same, want: "unhealthy", mentions: `"reason":"UpdateFailed"`},
		"still joining": {
			live: lab("") + strings.Replace(joined("a", "", v1alpha1.ReasonNodeNotReady), "phase: NotReady", "phase: Joining", 1), synced: true, files: same, want: "unchanged",
		},
		"edited": {
			live: lab("") + joined("a", "", v1alpha1.ReasonMachineMissing), files: member("a", "deletionPolicy: Retain", ""), want: "edit", mentions: "Its machine is missing",
		},
	}
	for reason := range faults {
		cases[reason] = disruptionCase{live: lab("") + joined("a", "", reason), synced: true, files: same, want: "unhealthy", mentions: `"reason":"` + reason + `"`}
	}
	checkDisruptions(t, cases)
}

func TestHaltedRollout(t *testing.T) {
	cases := map[string]disruptionCase{}
	for _, failure := range []string{failedOperation, failedSoonAfter} {
		cases[failure] = disruptionCase{
			live:  lab("") + healthy("") + withStatus(failure, joined("b", "", v1alpha1.ReasonNodeReady)),
			files: member("a", "vcpus: 4", ""), want: "reboot", mentions: "halted, because the update of b has failed",
		}
	}
	checkDisruptions(t, cases)
}

func TestDestroyedDisks(t *testing.T) {
	disks := func(doc string) string {
		return strings.Replace(doc, "machine: {", "machine: {incarnation: i, disks: [{name: root, sizeInMb: 10240}, {name: data, sizeInMb: 512}], ", 1)
	}
	sick, replaced := func(resolved string) string { return joined("a", resolved, v1alpha1.ReasonNodeNotReady) }, "networks: [{network: other}]"
	for name, c := range map[string]struct {
		live, files     string
		prune, destroys bool
	}{
		"replace":              {live: healthy(""), files: member("a", replaced, ""), destroys: true},
		"replace, protected":   {live: healthy(""), files: member("a", replaced+", "+protected, "")},
		"reboot":               {live: healthy(""), files: member("a", "vcpus: 4", "")},
		"prune":                {live: healthy(""), files: lab(""), prune: true, destroys: true},
		"prune, retained":      {live: healthy("deletionPolicy: Retain"), files: lab(""), prune: true},
		"delete":               {live: with(terminating, healthy(protected)), files: member("a", "deletionProtection: false", ""), destroys: true},
		"repair":               {live: sick(""), files: lab("repair: {}"), destroys: true},
		"repair, restart only": {live: sick(protected), files: lab("repair: {}")},
	} {
		req := request(t, lab("")+disks(c.live), "", c.files)
		req.Prune = c.prune
		items := Make(t.Context(), req).Items
		if item := items[len(items)-1]; item.Name != "a" || (len(item.DestroysDisks) == 2) != c.destroys {
			t.Errorf("%s: got %+v", name, item)
		}
	}
}
