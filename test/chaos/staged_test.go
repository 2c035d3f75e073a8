//go:build chaos

package chaos

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// expect wants a violation of r that mentions something, or with no mention none at all.
func expect(t *testing.T, found []violation, r rule, mention string) {
	t.Helper()
	if mention == "" && len(found) > 0 {
		t.Errorf("found %v in a good state", found)
	} else if mention != "" && !slices.ContainsFunc(found, func(v violation) bool { return v.rule == r && strings.Contains(v.detail, mention) }) {
		t.Errorf("found %v; want %q broken, with %q", found, r, mention)
	}
}

func TestRuleOnClashes(t *testing.T) {
	a := machine{id: "1", owner: "a", addresses: []string{"10.0.0.1", "10.0.0.2"}}
	expect(t, clashes([]machine{a, {id: "2", owner: "b", addresses: []string{"10.0.0.3"}}, {id: "3", owner: "c"}}), oneMachine, "")
	expect(t, clashes([]machine{a, {id: "2", owner: "b"}, {id: "3", owner: "a"}}), oneMachine, "1 and 3")
	expect(t, clashes([]machine{a, {id: "2", owner: "b", addresses: []string{"10.0.0.2"}}}), oneAddress, "10.0.0.2")
}

func TestRuleOnRenames(t *testing.T) {
	had := []machine{{id: "1", owner: "a"}}
	expect(t, lostInRename(had, []machine{{id: "2", owner: "b"}, had[0]}), renameKeeps, "")
	expect(t, lostInRename(had, []machine{{id: "2", owner: "a"}}), renameKeeps, "1 of a is gone")
}

func TestRuleOnForeignThings(t *testing.T) {
	is := "running"
	planted := []foreign{newForeign("VM x", func() string { return is })}
	expect(t, touched(planted), handsOff, "")
	is = "stopped"
	expect(t, touched(planted), handsOff, `is "stopped"`)
	is = ""
	expect(t, touched(planted), handsOff, "VM x is gone")
}

func TestRuleOnSecrets(t *testing.T) {
	expect(t, secretsIn("a log", `{"secret":"bootstrap-token-abc123","msg":"Joining"}`), noSecret, "")
	for _, secret := range []string{"abc123.0123456789abcdef", "gAAAAA" + strings.Repeat("B", 26), vcenter.Password, bizfly.Password, huawei.SecretKey, plantedSecret} {
		expect(t, secretsIn("a log", `{"error":"refused: `+secret+`"}`), noSecret, secret)
	}
}

func TestRuleOnCrashes(t *testing.T) {
	expect(t, crashesIn("a", "manager: leader election lost"), noCrash, "")
	for _, line := range []string{"WARNING: DATA RACE", "panic: runtime error", `{"msg":"Observed a panic"}`, "fatal error: concurrent map writes"} {
		expect(t, crashesIn("a", line+"\n"), noCrash, line)
	}
}

func converged() (v1alpha1.ManagedNodeSpec, state) {
	spec := v1alpha1.ManagedNodeSpec{Size: v1alpha1.Size{VCPUs: 2, MemorySizeInMb: 4096, DiskSizeInMb: firstDiskMiB}}
	spec.Labels, spec.Kubelet.MaxPods = []v1alpha1.Label{"edit=2"}, new(int32(64))
	mn := v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: spec}
	mn.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}, {Type: v1alpha1.ConditionUpToDate, Status: metav1.ConditionTrue}}
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"edit": "2"}}}
	node.Status.NodeInfo.SystemUUID, node.Status.Capacity = "1", corev1.ResourceList{corev1.ResourcePods: resource.MustParse("64")}
	return spec, state{
		objects: []v1alpha1.ManagedNode{mn}, nodes: []corev1.Node{node},
		machines: []machine{{id: "1", owner: "a", cpus: 2, memoryMiB: 4096, diskMiB: firstDiskMiB, addresses: []string{"10.0.0.10"}}},
	}
}

func TestRuleOnConvergence(t *testing.T) {
	type spec = v1alpha1.ManagedNodeSpec
	for mention, injectNetworkFault := range map[string]func(*spec, *state){
		"":                   func(*spec, *state) {},
		"does not exist":     func(_ *spec, s *state) { s.objects = nil },
		"is not at rest":     func(_ *spec, s *state) { s.objects[0].Generation++ },
		"a has no machine":   func(_ *spec, s *state) { s.machines = nil },
		"has no Node":        func(_ *spec, s *state) { s.nodes = nil },
		"of 2 vCPUs":         func(w *spec, _ *state) { w.VCPUs = 4 },
		"of 16 vCPUs":        func(_ *spec, s *state) { s.machines[0].cpus = 16 },
		"from the pool":      func(_ *spec, s *state) { s.machines[0].addresses = []string{"10.0.0.100"} },
		"asks for 10.0.0.40": func(w *spec, _ *state) { w.Networks = []v1alpha1.Network{{Address: "10.0.0.40/24"}} },
		"without edit=2":     func(_ *spec, s *state) { s.nodes[0].Labels["edit"] = "1" },
		"cordoned":           func(_ *spec, s *state) { s.nodes[0].Spec.Unschedulable = true },
		"asks for 32 pods":   func(w *spec, _ *state) { w.Kubelet.MaxPods = new(int32(32)) },
		"was deleted":        func(_ *spec, s *state) { s.objects = append(s.objects, v1alpha1.ManagedNode{}) },
		"of b is not wanted": func(_ *spec, s *state) { s.machines = append(s.machines, machine{owner: "b"}) },
		"Node b has no machine": func(_ *spec, s *state) {
			s.nodes = append(s.nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "b"}})
		},
		"join token t": func(_ *spec, s *state) { s.secrets = []string{"join token t"} },
	} {
		wanted, s := converged()
		injectNetworkFault(&wanted, &s)
		expect(t, unconverged(map[string]spec{"a": wanted}, s), converges, mention)
	}
}

func TestRuleOnLeaks(t *testing.T) {
	_, s := converged()
	expect(t, leaks(state{}), noLeak, "")
	expect(t, leaks(state{leftovers: []string{"port p"}}), noLeak, "port p")
	expect(t, leaks(state{nodes: s.nodes}), noLeak, "Node a")
	expect(t, leaks(state{secrets: []string{"join token t"}}), noLeak, "join token t")
}

func TestRulesOnDisks(t *testing.T) {
	disk := func(attachedTo ...string) []dataDisk {
		return []dataDisk{{iaas.DataDisk{ID: "d", AttachedTo: attachedTo}, "a", kept}}
	}
	_, s := converged()
	mn, w, machines := &s.objects[0], written{}, []machine{{id: "1", owner: "a"}, {id: "2", owner: "b"}}
	mn.Status.Phase, mn.Status.Disks = v1alpha1.PhaseReady, []v1alpha1.DiskStatus{{Name: kept, ID: "d", Attached: true}}
	expect(t, append(w.note(mn), w.mishandled(disk("1"), machines)...), disksKept, "")
	expect(t, w.mishandled(nil, machines), disksKept, "is gone")
	expect(t, w.mishandled(disk("1", "3"), machines), diskUnshared, "[1 3]")
	expect(t, w.mishandled(disk("2"), machines), diskUnshared, "[2]")
	expect(t, unreported(state{objects: s.objects, disks: disk()}), disksShown, "")
	expect(t, unreported(state{disks: disk()}), disksShown, "nothing shows")
	expect(t, unreported(state{groups: []v1alpha1.NodeGroup{{Status: v1alpha1.NodeGroupStatus{RetainedDisks: []v1alpha1.RetainedDisk{{ID: "d"}}}}}}), disksShown, "does not exist")
	mn.Status.Disks[0].ID = "empty"
	expect(t, w.note(mn), disksKept, "now has empty")
}
