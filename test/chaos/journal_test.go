//go:build chaos

package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// recent is how many lines of history a failure prints.
const recent = 60

// tally counts by kind.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(kind string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[kind] += n
}

func (t *tally) read() (counts map[string]int, total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, n := range t.counts {
		total += n
	}
	return maps.Clone(t.counts), total
}

func (t *tally) merge(other *tally) {
	counts, _ := other.read()
	for kind, n := range counts {
		t.add(kind, n)
	}
}

func (t *tally) String() string {
	counts, total := t.read()
	var items []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, fmt.Sprintf("%s %d", kind, counts[kind]))
	}
	return fmt.Sprintf("%d (%s)", total, strings.Join(items, ", "))
}

// journal is what has happened in one run.
type journal struct {
	began time.Time
	// dir has the managers' logs, and after a failure the whole history.
	dir string
	// stop ends the run. That happens once each of the awaited rules is broken, so without any at the first violation.
	stop    func()
	awaited []rule

	// work counts what the operator was made to do.
	faults, edits, work tally

	mu         sync.Mutex
	history    []string
	violations []violation
	// linesAtStop is the length of the history when the run was stopped.
	linesAtStop int
}

func (j *journal) note(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.history = append(j.history, fmt.Sprintf("%7.3f ", time.Since(j.began).Seconds())+fmt.Sprintf(format, args...))
}

// hit counts a fault that has really happened.
func (j *journal) hit(kind faultKind, victim string) {
	j.faults.add(string(kind), 1)
	j.note("FAULT %s: %s", kind, victim)
}

func (j *journal) violate(found ...violation) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, v := range found {
		if !slices.Contains(j.violations, v) {
			j.violations = append(j.violations, v)
		}
		j.awaited = slices.DeleteFunc(j.awaited, func(r rule) bool { return r == v.rule })
		if len(j.awaited) == 0 && j.linesAtStop == 0 {
			j.linesAtStop = len(j.history)
			j.stop()
		}
	}
}

func (j *journal) summary() string {
	_, edits := j.edits.read()
	return fmt.Sprintf("faults: %s; changes by the user: %d; work: %s; in %.0f s", &j.faults, edits, &j.work, time.Since(j.began).Seconds())
}

// report is empty if no rule was broken.
func (j *journal) report() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.violations) == 0 {
		return ""
	}
	var lines []string
	for _, v := range j.violations {
		lines = append(lines, fmt.Sprintf("BROKEN %s: %s", v.rule, v.detail))
	}
	lines = append(lines, "Recent history, in real seconds:")
	end := cmp.Or(j.linesAtStop, len(j.history))
	lines = append(lines, j.history[max(0, end-recent):end]...)
	return strings.Join(lines, "\n")
}

func (j *journal) save() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return os.WriteFile(filepath.Join(j.dir, "history.log"), []byte(strings.Join(j.history, "\n")+"\n"), 0o600)
}
