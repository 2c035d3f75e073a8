package plan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/api/v1alpha1"
)

const (
	terminating = "deletionTimestamp: '2026-01-01T00:00:00Z'"
	protected   = "deletionProtection: true"
	pause       = "annotations: {" + v1alpha1.PausedAnnotation + ": 'true'}"
	// appliedPause is a pause that came from a manifest.
	appliedPause = "annotations: {" + v1alpha1.PausedAnnotation + ": 'true', " + corev1.LastAppliedConfigAnnotation +
		`: '{"metadata": {"annotations": {"` + v1alpha1.PausedAnnotation + `": "true"}}}'}`
	readyNode = "{metadata: {name: a}, spec: {providerID: 'x://a'}, status: {conditions: [{type: Ready, status: 'True'}]}}"
)

// joined is a member with a machine. reason is that of its condition Ready.
func joined(name, spec, reason string) string {
	phase, ready := v1alpha1.PhaseNotReady, "False"
	if reason == v1alpha1.ReasonNodeReady {
		phase, ready = v1alpha1.PhaseReady, "True"
	}
	return member(name, spec, fmt.Sprintf(`observedGeneration: 1, phase: %s, providerID: 'x://%s', size: {vcpus: 2, memorySizeInMb: 2048, diskSizeInMb: 10240},
  conditions: [{type: Ready, status: '%s', reason: %s, message: m, lastTransitionTime: '2026-01-01T00:00:00Z'}],
  machine: {joinedAt: '2026-01-01T00:00:00Z', origin: {settings: ['provider.vsphere.template="t"']}, resizing: {cold: true, disk: true}}`, phase, name, ready, reason))
}

func healthy(spec string) string { return joined("a", spec, v1alpha1.ReasonNodeReady) }

func with(metadata, doc string) string {
	return strings.Replace(doc, "metadata: {", "metadata: {"+metadata+", ", 1)
}

type disruptionCase struct {
	live, node, files string
	prune             bool
	// synced gives each ManagedNode that is Ready a Node as the operator leaves it.
	synced bool
	// want has each node's verdict, with ! if it disrupts without approval. mentions is found in the plan's JSON.
	want, mentions string
}

func checkDisruptions(t *testing.T, cases map[string]disruptionCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			req := request(t, c.live, c.node, c.files)
			req.Prune = c.prune
			if c.synced {
				addSyncedNodes(t, &req.Cluster)
			}
			result := Make(t.Context(), req)
			var got []string
			for _, item := range result.Items {
				if item.Kind == "ManagedNode" {
					got = append(got, string(item.Verdict)+map[bool]string{true: "!"}[item.Disrupts(false)])
				}
			}
			if text, _ := json.Marshal(result); strings.Join(got, " ") != c.want || !strings.Contains(string(text), c.mentions) {
				t.Errorf("got %v, want %s and %q: %s", got, c.want, c.mentions, text)
			}
		})
	}
}

func TestHeldDeletion(t *testing.T) {
	held, lifted := lab("")+with(terminating, healthy(protected)), member("a", "deletionProtection: false", "")
	checkDisruptions(t, map[string]disruptionCase{
		"lifted":          {live: held, files: lifted, want: "delete!", mentions: "its machine destroyed"},
		"kept":            {live: held, files: member("a", protected, ""), want: "delete"},
		"let go":          {live: held, files: member("a", "deletionProtection: false, deletionPolicy: Retain", ""), want: "edit"},
		"lifted, paused":  {live: held, files: with(pause, lifted), want: "edit"},
		"no more paused":  {live: lab("") + with(terminating+", "+appliedPause, healthy("")), files: member("a", "", ""), want: "delete!"},
		"under way":       {live: lab("") + with(terminating, healthy("")), files: member("a", "", ""), want: "delete"},
		"with no machine": {live: lab("") + with(terminating, member("a", protected, "")), files: lifted, want: "edit"},
	})
}

func TestPrune(t *testing.T) {
	const owner = "ownerReferences: [{apiVersion: karpenter.sh/v1, kind: NodeClaim, name: c, uid: u, controller: true}]"
	lacking := func(live, want string) disruptionCase {
		return disruptionCase{live: lab("") + live, files: lab(""), prune: true, want: want}
	}
	checkDisruptions(t, map[string]disruptionCase{
		"renamed":         {live: lab("") + healthy(""), files: member("b", "", ""), prune: true, want: "delete! create"},
		"not asked for":   {live: lab("") + healthy(""), files: member("b", "", ""), want: "create"},
		"still there":     {live: lab("") + healthy(""), files: member("a", "", ""), prune: true, synced: true, want: "unchanged"},
		"protected":       lacking(healthy(protected), "delete"),
		"retained":        lacking(healthy("deletionPolicy: Retain"), "delete"),
		"paused":          lacking(with(pause, healthy("")), "delete!"),
		"with no machine": lacking(member("a", "", ""), "delete"),
		"invalid":         lacking(member("a", "vcpus: many", "code: 2, nodename: lab-01"), "delete!"),
		"terminating":     lacking(with(terminating, healthy("")), "delete"),
		"autoscaled":      lacking(with("labels: {"+v1alpha1.ClusterAutoscalerLabel+": a}", healthy("")), ""),
		"applied over":    lacking(with("labels: {"+v1alpha1.ClusterAutoscalerLabel+": a}, managedFields: [{operation: Apply}]", healthy("")), "delete!"),
		"a controller's":  lacking(with(owner, healthy("")), ""),
	})
}

func TestRepair(t *testing.T) {
	off, on := lab(""), lab("repair: {}")
	sick := func(name, spec string) string { return joined(name, spec, v1alpha1.ReasonNodeNotReady) }
	lost := func(spec string) string { return joined("a", spec, v1alpha1.ReasonMachineMissing) }
	checkDisruptions(t, map[string]disruptionCase{
		"not Ready":          {live: off + sick("a", ""), files: on, want: "repair!", mentions: "restarts its machine, then replaces it"},
		"missing":            {live: off + lost(""), files: on, want: "repair!", mentions: "repair replaces its machine"},
		"healthy":            {live: off + healthy(""), node: readyNode, files: on, want: "relabel"},
		"protected":          {live: off + sick("a", protected), files: on, want: "repair!", mentions: "but may not replace it"},
		"protected, missing": {live: off + lost(protected), files: on, want: "unhealthy", mentions: "may not replace"},
		"protection lifted":  {live: on + lost(protected), files: member("a", "deletionProtection: false", ""), want: "repair!"},
		"paused":             {live: off + with(pause, sick("a", "")), files: on, want: "unhealthy"},
		"no more paused":     {live: on + with(appliedPause, sick("a", "")), files: member("a", "", ""), want: "repair!"},
		"on already":         {live: on + sick("a", ""), files: member("a", "", ""), want: "unhealthy", mentions: "It is unhealthy"},
		"too many":           {live: off + sick("a", "") + sick("b", ""), files: on, want: "unhealthy unhealthy", mentions: "repair.maxUnhealthy"},
		"the limit raised":   {live: on + sick("a", "") + sick("b", ""), files: lab("repair: {maxUnhealthy: 2}"), want: "repair! repair!"},
	})
}

func TestUpdateOfAMachineThatIsDown(t *testing.T) {
	bigger, stopped := member("a", "vcpus: 4, updatePolicy: InPlace", ""), lab("")+joined("a", "", v1alpha1.ReasonMachineStopped)
	id := Make(t.Context(), request(t, stopped, "", bigger)).Items[0].Update.ID
	checkDisruptions(t, map[string]disruptionCase{
		"stopped":        {live: stopped, files: bigger, want: "reboot", mentions: `"runs":"approval","id"`},
		"approved":       {live: stopped, files: with("annotations: {"+v1alpha1.ApproveUpdateAnnotation+": '"+id+"'}", bigger), want: "reboot!"},
		"missing":        {live: lab("") + joined("a", "", v1alpha1.ReasonMachineMissing), files: lab("domain: example.com, updatePolicy: Replace"), want: "replace"},
		"only not Ready": {live: lab("") + joined("a", "", v1alpha1.ReasonNodeNotReady), files: bigger, want: "reboot!"},
	})
}

func TestPauseThatAManifestDrops(t *testing.T) {
	checkDisruptions(t, map[string]disruptionCase{
		"applied":     {live: lab("") + with(appliedPause, healthy("")), files: member("a", "", ""), want: "edit", mentions: "no longer paused"},
		"set by hand": {live: lab("") + with(pause, healthy("")), files: member("a", "", ""), synced: true, want: "unchanged", mentions: "Nothing is done"},
	})
}

func TestDisks(t *testing.T) {
	const data, scratch = "{name: data, size: 1Gi}", "{name: scratch, size: 1Gi, deletionPolicy: Delete}"
	record := func(name, policy string) string {
		return fmt.Sprintf("{name: %s, id: %[1]s, sizeInMb: 1024, requestedSizeInMb: 1024, zones: [''], attached: true, deletionPolicy: %s}", name, policy)
	}
	fates := func(data, scratch Fate) string {
		return fmt.Sprintf(`"disks":[{"name":"data","sizeInMb":1024,"fate":%q},{"name":"scratch","sizeInMb":1024,"fate":%q}]`, data, scratch)
	}
	both := "disks: [" + data + ", " + scratch + "]"
	live := lab("") + strings.Replace(healthy(both), "status: {", "status: {disks: ["+record("data", "Retain")+", "+record("scratch", "Delete")+"], ", 1)
	live = strings.Replace(live, `origin: {settings: ['provider.vsphere.template="t"']}`,
		"origin: {version: 2, settings: [provider.vsphere.template=t, 'disks[data].device=/dev/disk/by-managednode/data', 'disks[scratch].device=/dev/disk/by-managednode/scratch']}", 1)
	retained := strings.Replace(lab(""), "status: {", "status: {retainedDisks: [{id: x, node: a, name: data, sizeInMb: 1024, zones: ['']}]", 1)
	checkDisruptions(t, map[string]disruptionCase{
		"a new node":           {live: lab(""), files: member("a", both, ""), want: "create", mentions: fates(Created, Created)},
		"applied again":        {live: retained, files: member("a", both, ""), want: "create", mentions: fates(Reattached, Created)},
		"under another name":   {live: retained, files: member("b", both, ""), want: "create", mentions: fates(Created, Created)},
		"a reboot":             {live: live, files: member("a", both+", vcpus: 4", ""), want: "reboot", mentions: fates(Kept, Kept)},
		"a replacement":        {live: live, files: lab("domain: example.com"), want: "replace", mentions: fates(Reattached, Reattached)},
		"removed":              {live: live, files: member("a", "disks: [], updatePolicy: Manual", ""), want: "reboot", mentions: fates(Retained, Destroyed)},
		"pruned":               {live: live, files: lab(""), prune: true, want: "delete!", mentions: fates(Retained, Destroyed)},
		"shrunk":               {live: live, files: member("a", "disks: [{name: data, size: 512Mi}]", ""), want: "refuse", mentions: "never shrinks"},
		"beyond the group's":   {live: live, files: lab("limits: {total: {diskSizeInMb: 23000}}") + member("b", "disks: ["+data+"]", ""), synced: true, want: "unchanged refuse", mentions: "23552"},
		"moved from its disks": {live: live, files: strings.Replace(lab(""), "template: t", "template: t, zones: [{name: z}]", 1) + member("a", both+", zone: z", ""), want: "refuse", mentions: "disks do not move"},
	})
}
