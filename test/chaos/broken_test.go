//go:build chaos

package chaos

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/managednode/operator/test/sandbox"
)

var broken = flag.Bool("broken", false, "Run managers that break rules on purpose, and fail unless each is caught.")

// sabotage is an edit that exists only in the compiler's view of a file.
type sabotage struct {
	breaks         rule
	file, from, to string
}

// saboteurs are several managers, since one fault can hide another: duplicate machines delay the last deletions, and so hide a leak.
var saboteurs = []struct {
	clouds    []string
	stages    []stage
	sabotages []sabotage
}{{[]string{sandbox.Bizfly, sandbox.Huawei}, allStages, []sabotage{
	{oneMachine, "providers/huawei/create.go", "result, err = c.createNode(ctx, name, spec)", "c.createNode(ctx, name, spec); result, err = c.createNode(ctx, name, spec)"},
	{handsOff, "providers/bizfly/ports.go", "tagged && portSuffix.MatchString(suffix)", `tagged && portSuffix.MatchString(suffix) || strings.HasPrefix(p.Name, "mn-0123")`},
	{noSecret, "providers/bizfly/create.go", "result.Handle, err = c.post(ctx, p.request)", "println(p.request.UserData); result.Handle, err = c.post(ctx, p.request)"},
}}, {[]string{sandbox.VSphere, sandbox.Bizfly}, allStages, []sabotage{
	{oneAddress, "internal/lifecycle/admission/admit.go", "cmp.Or(c.Allocator.Check(resolved), ", "cmp.Or("},
	{converges, "internal/lifecycle/drift/drift.go", "if len(all) == 0 {", "if true {"},
	{noLeak, "internal/lifecycle/removal.go", "case len(orphaned) > 0:", "case false:"},
}}, {[]string{sandbox.VSphere}, allStages, []sabotage{
	{disksKept, "internal/lifecycle/disksteps.go", "destroys := record.DeletionPolicy == v1alpha1.DeletionPolicyDelete", "destroys := true"},
	{diskUnshared, "providers/vsphere/disks.go", "		response, err := methods.AttachDisk_Task(", `
		if other, _ := findVM(ctx, conn, providers.Owner{Cluster: m.Owner.Cluster, Name: "vsphere-0"}); other != nil && other.Self != v.Self {
			methods.AttachDisk_Task(ctx, conn, &types.AttachDisk_Task{This: other.Self, DiskId: types.ID{Id: d.ID}, Datastore: datastore, ControllerKey: controller, UnitNumber: new(int32(15))})
		}
		response, err := methods.AttachDisk_Task(`},
}}, {[]string{sandbox.Bizfly}, allStages, []sabotage{
	{disksShown, "controllers/nodegroup/disks.go", "	if !list.listed {", "	if true {"},
}}, {[]string{sandbox.VSphere, sandbox.Huawei}, []stage{(*run).createAtRest, (*run).renameAll}, []sabotage{
	{renameKeeps, "internal/lifecycle/moving.go", "	case o.destroyed():", "	case true:"},
}}, {[]string{sandbox.OpenStack, sandbox.Huawei}, allStages, []sabotage{
	{budgetsHold, "internal/cluster/drain/evict.go", "err = d.evict(ctx, pod)", "err = d.delete(ctx, pod)"},
	{volumesDetach, "internal/lifecycle/drain.go", "case len(w.Volumes) > 0 && !o.forced()", "case false && !o.forced()"},
	{fewDown, "internal/lifecycle/rollout/rollout.go", "return int(max(group.Spec.MaxUnavailable, 1))", "return 100"},
}}, {[]string{sandbox.VSphere, sandbox.AWS}, []stage{(*run).createAtRest, (*run).empty}, []sabotage{
	// Machines are destroyed with their members left in etcd, until that has no quorum.
	{quorumHolds, "internal/lifecycle/controlplane.go", "plane.Member = plane.Members.Find(", "if o.ManagedNode.DeletionTimestamp != nil { plane.Members = nil }; plane.Member = plane.Members.Find("},
}}}

// createAtRest takes the place of the faults for a sabotage that shows only on nodes at rest, which one short seed may never have.
func (r *run) createAtRest(ctx context.Context) {
	r.user.begin(r.monitor.clouds)
	r.awaitConvergence(ctx)
}

func (r *run) renameAll(ctx context.Context) {
	for _, s := range r.user.slots {
		r.user.rename(ctx, s)
	}
	r.awaitConvergence(ctx)
}

// overlay returns the file for go build -overlay.
func overlay(t *testing.T, sabotages []sabotage) string {
	dir, replaced := t.TempDir(), map[string]string{}
	for _, s := range sabotages {
		path := filepath.Join(sandbox.Root(), s.file)
		source := string(must(os.ReadFile(path))(t))
		if strings.Count(source, s.from) != 1 {
			t.Fatalf("%s must hold %q once; fit the sabotage to the code", s.file, s.from)
		}
		replaced[path] = filepath.Join(dir, strings.ReplaceAll(s.file, "/", "-"))
		check(t, os.WriteFile(replaced[path], []byte(strings.Replace(source, s.from, s.to, 1)), 0o600))
	}
	path := filepath.Join(dir, "overlay.json")
	check(t, os.WriteFile(path, must(json.Marshal(struct{ Replace map[string]string }{replaced}))(t), 0o600))
	return path
}

// TestSabotage always checks that the edits still fit the code. With -broken it also runs the result.
func TestSabotage(t *testing.T) {
	for _, saboteur := range saboteurs {
		t.Run(strings.Join(saboteur.clouds, ","), func(t *testing.T) {
			edits := overlay(t, saboteur.sabotages)
			if !*broken {
				return
			}
			s := settings{seed: *firstSeed, faults: *faults, clouds: saboteur.clouds, stages: saboteur.stages, manager: buildManager(t, "-overlay", edits)}
			for _, sabotage := range saboteur.sabotages {
				s.awaited = append(s.awaited, sabotage.breaks)
			}
			j := play(t, s)
			t.Log(j.report())
			if len(j.awaited) > 0 {
				t.Errorf("the run did not notice that the manager breaks %q", j.awaited)
			}
		})
	}
}
