package rollout

import (
	"cmp"
	"strings"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
)

// Order sorts nodes as a rollout takes them: control-plane nodes first, and then by name.
func Order(a, b *v1alpha1.ManagedNode) int {
	switch {
	case a.Spec.ControlPlane == b.Spec.ControlPlane:
		return CompareNames(a.Name, b.Name)
	case a.Spec.ControlPlane:
		return -1
	}
	return 1
}

// CompareNames compares a number at the end by its value, so that worker-2 precedes worker-10.
func CompareNames(a, b string) int {
	const digits = "0123456789"
	stemA, stemB := strings.TrimRight(a, digits), strings.TrimRight(b, digits)
	numberA, numberB := strings.TrimLeft(a[len(stemA):], "0"), strings.TrimLeft(b[len(stemB):], "0")
	return cmp.Or(strings.Compare(stemA, stemB), cmp.Compare(len(numberA), len(numberB)), strings.Compare(numberA, numberB), strings.Compare(a, b))
}

// Paused says that the group lets no update or repair begin, or returns nil.
func Paused(group *v1alpha1.NodeGroup) *problem.Problem {
	if !group.IsPaused() {
		return nil
	}
	return problem.Transientf(v1alpha1.ReasonPaused, "NodeGroup %s is paused. To go on, run: kubectl managednode rollout resume %[1]s", group.Name)
}

// OutsideWindow says why a disruptive update cannot begin at now, and when it can. Windows that have a mistake are never open.
func OutsideWindow(group *v1alpha1.NodeGroup, now time.Time) (*problem.Problem, time.Time) {
	windows, mistakes := spec.ParseWindows(group)
	if mistakes != nil {
		return problem.Stalledf(v1alpha1.ReasonInvalidSpec, "NodeGroup %s: %s", group.Name, problem.Of(mistakes).Message), time.Time{}
	}
	if open, opens := windows.At(now); !open {
		return problem.Transientf(v1alpha1.ReasonWaitingForWindow, "It waits for the group's next window, which opens on %s", FormatTime(opens)), opens
	}
	return nil, time.Time{}
}

// FormatTime writes the start of a window in that window's time zone.
func FormatTime(t time.Time) string { return t.Format("Mon 2006-01-02 15:04 MST") }

// Drains reports whether an update takes its node out of service.
func Drains(action v1alpha1.UpdateAction) bool {
	return action == v1alpha1.ActionUpgrade || action == v1alpha1.ActionReboot || action == v1alpha1.ActionReplace
}
