package cli

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/plan"
)

func TestEveryCommandListsDestroyedDisks(t *testing.T) {
	disks := []v1alpha1.ActualDisk{{Name: "root", SizeInMb: 10240}, {Name: "data", SizeInMb: 1500}}
	mn := &v1alpha1.ManagedNode{Status: v1alpha1.ManagedNodeStatus{Update: &v1alpha1.Update{Action: v1alpha1.ActionReplace, DestroysDisks: disks}}}
	var planned, status, update strings.Builder
	printPlan(&planned, plan.Result{Items: []plan.Item{{Verdict: plan.Delete, DestroysDisks: disks}}}, false)
	describeUpdate(&update, mn)
	if err := newStatusPrinter(&status, output{}, nil).print(progressOf(mn)); err != nil {
		t.Fatal(err)
	}
	for command, text := range map[string]string{"plan": planned.String(), "status": status.String(), "update": update.String()} {
		if !strings.Contains(text, "destroys") || !strings.Contains(text, "disk root (10 GiB)") || !strings.Contains(text, "disk data (1500 MiB)") {
			t.Errorf("%s prints %q", command, text)
		}
	}
}

func TestStatusTellsBlockersFromProgress(t *testing.T) {
	for _, c := range []struct {
		condition, reason string
		blocks            bool
	}{
		{v1alpha1.ConditionReconciling, v1alpha1.ReasonPreparingDisks, false},
		{v1alpha1.ConditionReconciling, v1alpha1.ReasonWaitingForMember, false},
		{v1alpha1.ConditionReconciling, v1alpha1.ReasonDiskInUse, true},
		{v1alpha1.ConditionSharedHost, v1alpha1.ReasonSpreadNotMet, true},
	} {
		mn := &v1alpha1.ManagedNode{}
		mn.Status.Conditions = []metav1.Condition{{Type: c.condition, Status: metav1.ConditionTrue, Reason: c.reason}}
		if got := progressOf(mn).Blockers; (len(got) > 0) != c.blocks {
			t.Errorf("%s with the reason %s: the blockers are %v", c.condition, c.reason, got)
		}
	}
}

func TestStatusStreams(t *testing.T) {
	for format, want := range map[string]string{
		"": "NAME     GROUP   PHASE   FOR   PROGRESS   BLOCKED BY\n" +
			"a-long   lab     Ready   -     0/3        R: 2 -> 4\n" +
			"b        lab     Ready   -     0/3        R: 2 -> 4\n",
		"yaml": "reached: null\n---\nblockers:\n- message: 2 -> 4\n",
		"json": "\"2 -> 4\"\n        }\n    ]\n}\n{\n",
	} {
		var flag output
		if format != "" && flag.Set(format) != nil {
			t.Fatalf("%s is refused", format)
		}
		var got strings.Builder
		printer := newStatusPrinter(&got, flag, nil)
		for _, name := range []string{"a-long", "a-long", "b"} {
			if err := printer.print(progress{Name: name, Group: "lab", Phase: v1alpha1.PhaseReady, Blockers: []blocker{{"R", "2 -> 4"}}}); err != nil {
				t.Fatal(err)
			}
		}
		if !strings.Contains(got.String(), want) || strings.Count(got.String(), "a-long") != 1 {
			t.Errorf("-o %q prints:\n%s", format, &got)
		}
	}
}

func TestUnhealthyNodeFailsOnlyADetailedPlan(t *testing.T) {
	result := plan.Result{Items: []plan.Item{{Verdict: plan.Unhealthy, Reason: v1alpha1.ReasonMachineMissing}}}
	if err := (planOptions{failOn: anyDisruption}).exitError(result); err != nil {
		t.Errorf("got %v", err)
	}
	if err := (planOptions{detailed: true}).exitError(result); err == nil || err.Error() != exitCode(2).Error() {
		t.Errorf("with --detailed-exitcode: got %v", err)
	}
	if got := headline(result.Items[0]); got != "unhealthy (MachineMissing)" {
		t.Errorf("the headline is %q", got)
	}
}
