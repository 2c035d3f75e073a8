package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/plan"
	"github.com/managednode/operator/internal/cli/printable"
)

var triggers = map[plan.Trigger]string{
	plan.Automatic: "runs by itself", plan.OnApproval: "needs approval", plan.Never: "never runs", plan.UnderWay: "is under way",
}

// severity is how closely a reviewer should look at an item.
type severity int

const (
	untouched severity = iota
	creates
	changes
	refused
	destroys
)

func severityOf(item plan.Item) severity {
	switch {
	case item.Destroys():
		return destroys
	case item.Verdict == plan.Refuse:
		return refused
	case item.Verdict == plan.Create:
		return creates
	case item.Verdict == plan.Unchanged:
		return untouched
	}
	return changes
}

// colors are ANSI's: green, yellow, red and bold red.
var colors = map[severity]string{creates: "32", changes: "33", refused: "31", destroys: "1;31"}

const destroysLabel = "destroys"

func printPlan(w io.Writer, result plan.Result, colored bool) {
	line := func(s severity, text string) {
		if colored && s != untouched {
			text = "\x1b[" + colors[s] + "m" + text + "\x1b[0m"
		}
		fmt.Fprintln(w, text)
	}
	for _, item := range result.Items {
		line(severityOf(item), title(item))
		for _, text := range details(item) {
			if strings.HasPrefix(text, destroysLabel) {
				line(destroys, "  "+text)
			} else {
				line(untouched, "  "+text)
			}
		}
	}
	if len(result.Items) > 0 {
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, planSummary(result))
	if n := destroyingItems(result); n > 0 {
		line(destroys, fmt.Sprintf("Machines or disks are destroyed. Nodes affected: %d.", n))
	}
}

func planSummary(result plan.Result) string {
	var counts []string
	for _, verdict := range plan.Verdicts {
		if n := result.Count(verdict); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", verdict))
		}
	}
	if len(counts) == 0 {
		return "The cluster has no ManagedNode or NodeGroup."
	}
	return "Plan: " + strings.Join(counts, ", ") + "."
}

func destroyingItems(result plan.Result) int {
	return len(slices.DeleteFunc(slices.Clone(result.Items), func(item plan.Item) bool { return !item.Destroys() }))
}

// title is an item's first line, which has all that a reviewer must not miss.
func title(item plan.Item) string {
	text := fmt.Sprintf("%s %s: %s", item.Kind, item.Name, headline(item))
	if item.Destroys() {
		text += " [destroys data]"
	}
	if len(item.Unknown) > 0 {
		text += " [not certain: " + strings.Join(item.Unknown, "; ") + "]"
	}
	return printable.Line(text)
}

func headline(item plan.Item) string {
	switch u := item.Update; {
	case item.Verdict == plan.Refuse, item.Verdict == plan.Unhealthy:
		return fmt.Sprintf("%s (%s)", item.Verdict, item.Reason)
	case item.MovedTo != "":
		return "moves to " + item.MovedTo
	case item.Verdict == plan.Move && u == nil:
		return "move from " + item.MovedFrom
	case item.Verdict == plan.Move:
		return fmt.Sprintf("move from %s, then %s (%s)", item.MovedFrom, strings.ToLower(string(u.Action)), triggers[u.Runs])
	case u == nil:
		return string(item.Verdict)
	case item.Verdict == plan.Adopt:
		return fmt.Sprintf("%s, then %s (%s)", item.Verdict, strings.ToLower(string(u.Action)), triggers[u.Runs])
	default:
		return fmt.Sprintf("%s (%s)", item.Verdict, triggers[u.Runs])
	}
}

func details(item plan.Item) []string {
	lines := slices.Clone(item.Refusals)
	add := func(label string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				lines = append(lines, fmt.Sprintf("%-9s %s", label+":", text))
			}
		}
	}
	if m := item.Machine; m != nil {
		if m.NodeName != item.Name {
			add("node", m.NodeName)
		}
		add("size", fmt.Sprintf("%d vCPUs, %d MiB of memory, %d MiB of disk", m.VCPUs, m.MemorySizeInMb, m.DiskSizeInMb))
		add("flavor", m.Flavor)
		add("zone", m.Zone)
		if m.GPUs.Count > 0 {
			add("gpus", fmt.Sprint(m.GPUs.Count, " x ", m.GPUs.Type))
		}
		for _, a := range m.Addresses {
			text := a.Address + " on " + a.Network
			if a.Pooled {
				text += ", from its pool"
			}
			add("address", text)
		}
	}
	if u := item.Update; u != nil {
		describeParts(*u, add)
	}
	add(destroysLabel, describeDisks(item.DestroysDisks)...)
	for _, d := range item.Disks {
		add("disk", fmt.Sprintf("%s (%s) is %s", d.Name, describeSize(d.SizeInMb), d.Fate))
	}
	add("change", slices.Concat(item.Changes, item.NodeChanges)...)
	add("warning", item.Warnings...)
	add("note", item.Notes...)
	if data := item.CloudInit; data != nil {
		lines = slices.Concat(lines, block("user data", data.UserData), block("metadata", data.Metadata))
	}
	for i, line := range lines {
		parts := strings.Split(line, "\t") // A tab is harmless, and a script may need it.
		for j := range parts {
			parts[j] = printable.Line(parts[j])
		}
		lines[i] = strings.Join(parts, "\t")
	}
	return lines
}

func describeParts(u plan.Update, add func(label string, texts ...string)) {
	for _, part := range u.Parts {
		add("action", fmt.Sprintf("%s (%s)", strings.ToLower(string(part.Action)), triggers[part.Runs]))
		describeParts(part, add)
	}
	if len(u.Parts) > 0 {
		return
	}
	add("differs", u.Differences...)
	if u.Meanwhile != "" {
		add("first", "some of that runs by itself")
	}
	if u.ID != "" {
		add("approve", v1alpha1.ApproveUpdateAnnotation+"="+u.ID)
	}
}

func block(title, text string) []string {
	if text == "" {
		return nil
	}
	lines := []string{title + ":"}
	for line := range strings.Lines(text) {
		lines = append(lines, "  "+strings.TrimSuffix(line, "\n"))
	}
	return lines
}
