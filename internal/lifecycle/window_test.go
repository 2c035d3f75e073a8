package lifecycle

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/rollout"
	"github.com/managednode/operator/providers"
)

func groupPaused(s *scene) {
	s.group.Annotations = map[string]string{v1alpha1.PausedAnnotation: "true"}
}

func approveAll(s *scene) {
	var ids []string
	for _, part := range s.observe().Change.All() {
		ids = append(ids, part.ID)
	}
	annotate(v1alpha1.ApproveUpdateAnnotation, strings.Join(ids, ","))(s)
}

func TestWindowsAndPauses(t *testing.T) {
	var (
		noon    = then(ready, groupSpec(`updatePolicy: Replace, rollout: {windows: [{schedule: "0 12 * * *", duration: 1h}]}`))
		replace = groupSpec("domain: example.com")
		keys    = groupSpec("dns: {nameservers: [10.0.0.1]}")
	)
	run(t, []row{
		{"a replacement waits", then(noon, replace), want{phase: v1alpha1.PhaseReady, after: 12 * time.Hour, update: "WaitingForWindow: The action Replace is due. It waits for the group's next window, which opens on Thu 2026-01-01 12:00 UTC"}},
		{"also with an approval", then(noon, replace, approve), want{update: "WaitingForWindow"}},
		{"or on request", then(noon, func(s *scene) { annotate(v1alpha1.ReplaceAnnotation, s.machine().InstanceUID)(s) }), want{update: "WaitingForWindow"}},
		{"or if the node is down", then(noon, replace, notReady, executes(NoAction), after(time.Hour)), want{update: "WaitingForWindow"}},
		{"it begins inside", then(noon, replace, after(12*time.Hour)), want{action: BeginOperation}},
		{"and goes on afterwards", then(noon, replace, after(12*time.Hour), executes(BeginOperation), after(2*time.Hour)), want{action: CordonNode}},
		{"what does not drain goes first", then(noon, replace, keys, executes(BeginOperation)), want{action: StartTask}},
		{"and its failure opens no window", then(noon, replace, keys, approveAll, executes(BeginOperation, StartTask), rollsBack), want{action: EndOperation}},
		{"a stop does not wait", then(noon, nodeSpec("powerState: Stopped")), want{action: BeginOperation}},
		{"nor the fix of a failed update", then(noon, replace, notReady, func(s *scene) { s.mn.Status.Updated = &v1alpha1.Updated{} }, executes(BeginOperation)), want{action: CordonNode}},
		{"a mistake opens no window", then(ready, groupSpec(`updatePolicy: Replace, rollout: {windows: [{schedule: "* * * * *", duration: 1h, timeZone: Mars}]}`), replace), want{update: "InvalidSpec"}},

		{"a pause holds any update", then(noon, keys, groupPaused), want{update: "Paused"}},
		{"but none that has begun", then(noon, keys, executes(BeginOperation), groupPaused), want{action: StartTask}},
		{"it holds a repair", then(ready, groupSpec("repair: {}"), groupPaused, notReady, executes(NoAction), after(time.Hour)), want{says: "lab is paused"}},
		{"a node that is ahead takes the budget", then(noon, keys, peers(rollout.Member{Name: "0", Ahead: true})), want{update: "WaitingForTurn"}},
		{"unless there is enough for both", then(noon, keys, groupSpec("maxUnavailable: 2"), peers(rollout.Member{Name: "0", Ahead: true})), want{action: BeginOperation}},
	})
}

func TestAnImageNameThatMeansAnotherImage(t *testing.T) {
	means := func(id string, since time.Duration) step {
		return func(s *scene) {
			s.group.Status.Images = []v1alpha1.Image{{Name: "ubuntu", ID: id, Since: metav1.NewTime(s.now.Add(since))}}
		}
	}
	built := then(func(s *scene) {
		s.kind.Settings = []providers.Setting{{Name: "template", Value: "ubuntu", Image: true}}
	},
		groupSpec("updatePolicy: Replace"), ready, func(s *scene) { s.mn.Status.Machine.Origin.ImageID = "vm-1" }, executes(SyncNode))
	byReference := func(s *scene) {
		origin := s.mn.Status.Machine.Origin
		origin.ImageID, origin.References = "", []v1alpha1.Reference{{Kind: v1alpha1.ReferenceImage, Name: "ubuntu", ID: "vm-0"}}
	}
	accept := func(s *scene) { annotate(v1alpha1.AcceptUpdateAnnotation, s.observe().Change.ID)(s) }
	run(t, []row{
		{"the same image", then(built, means("vm-1", time.Hour)), want{update: "MatchesSpec"}},
		{"is reported, and no policy acts", then(built, means("vm-2", time.Hour)), want{update: "template: ubuntu (vm-1) -> ubuntu (vm-2)"}},
		{"also for a machine of an earlier release", then(built, byReference, executes(SyncNode), means("vm-2", time.Hour)), want{update: "ubuntu (vm-0) -> ubuntu (vm-2)"}},
		{"an approval does", then(built, means("vm-2", time.Hour), approve), want{action: BeginOperation}},
		{"and so does an edit", then(built, means("vm-2", time.Hour), groupSpec("domain: example.com")), want{action: BeginOperation}},
		{"an edit in place does not become a replacement", then(built, means("vm-2", time.Hour), groupSpec("dns: {nameservers: [10.0.0.1]}"), executes(BeginOperation)), want{action: StartTask}},
		{"it can be accepted", then(built, means("vm-2", time.Hour), accept, executes(SyncNode)), want{update: "MatchesSpec"}},
		{"the group's record is older than the machine", then(built, means("vm-0", -time.Hour)), want{update: "MatchesSpec"}},
		{"an autoscaler must not hear of it", then(built, means("vm-2", time.Hour), func(s *scene) { s.mn.Labels = map[string]string{v1alpha1.ClusterAutoscalerLabel: "a"} }), want{update: "MatchesSpec"}},
	})
}
