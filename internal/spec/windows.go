package spec

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The operator's image has no time zone files.

	"github.com/robfig/cron/v3"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Windows are the times at which a group's disruptive updates may begin. Without any, they always may.
type Windows []window

type window struct {
	schedule cron.Schedule
	zone     *time.Location
	duration time.Duration
}

// longestShift is more than any time zone has moved its clocks by for daylight saving.
const longestShift = 3 * time.Hour

// ParseWindows reads rollout.windows. The error has each mistake.
func ParseWindows(group *v1alpha1.NodeGroup) (windows Windows, mistakes error) {
	for i, w := range group.Spec.Rollout.Windows {
		field := fmt.Sprintf("spec.rollout.windows[%d].", i)
		zone, err := time.LoadLocation(w.TimeZone)
		if err != nil || zone == time.Local {
			mistakes = providers.Combine(mistakes, invalid(field+"timeZone", "%q is not a time zone. Use a name from the IANA database, such as Europe/Paris", w.TimeZone))
		}
		schedule, err := cron.ParseStandard(strings.TrimSpace(w.Schedule))
		if err != nil {
			mistakes = providers.Combine(mistakes, invalid(field+"schedule", "%v. Write minute, hour, day of the month, month and day of the week, where Sunday is 0", err))
		} else if schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
			mistakes = providers.Combine(mistakes, invalid(field+"schedule", "%q names a date that does not exist. Correct the day or the month", w.Schedule))
		}
		windows = append(windows, window{schedule, zone, w.Duration.Or(0)})
	}
	if mistakes != nil {
		return nil, mistakes
	}
	return windows, nil
}

// At reports whether a window is open at now. If so, until is when the last of the open ones closes. Otherwise it is when the next one opens.
func (ws Windows) At(now time.Time) (open bool, until time.Time) {
	var closes, opens time.Time
	for _, w := range ws {
		switch start := w.firstEndingAfter(now); {
		case start.IsZero():
		case start.After(now) && (opens.IsZero() || start.Before(opens)):
			opens = start
		case !start.After(now) && start.Add(w.duration).After(closes):
			closes = start.Add(w.duration)
		}
	}
	if len(ws) == 0 || !closes.IsZero() {
		return true, closes
	}
	return false, opens
}

// firstEndingAfter returns a start. The schedule is applied to the wall clock, and not to
// the zone: cron would skip a start that daylight saving leaves out, and repeat one that it repeats.
func (w window) firstEndingAfter(now time.Time) time.Time {
	earliest := now.Add(-w.duration)
	wall := earliest.UTC().Add(w.offsetAt(earliest) - longestShift)
	for {
		if wall = w.schedule.Next(wall); wall.IsZero() {
			return wall
		}
		if start := w.instantOf(wall); start.After(earliest) {
			return start
		}
	}
}

// instantOf returns when the zone's clocks first show wall. A time that they skip is as much later as they jump. time.Date promises neither.
func (w window) instantOf(wall time.Time) time.Time {
	const day = 24 * time.Hour
	before, after := w.offsetAt(wall.Add(-day)), w.offsetAt(wall.Add(day))
	if w.offsetAt(wall.Add(-before)) != before && w.offsetAt(wall.Add(-after)) == after {
		return wall.Add(-after).In(w.zone)
	}
	return wall.Add(-before).In(w.zone)
}

func (w window) offsetAt(t time.Time) time.Duration {
	_, seconds := t.In(w.zone).Zone()
	return time.Duration(seconds) * time.Second
}
