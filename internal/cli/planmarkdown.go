package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/managednode/operator/internal/cli/plan"
)

// maxComment leaves room below the 65,536 characters of a comment on GitHub.
const maxComment = 60_000

// printMarkdown puts all of the users' text into one code block, where it can neither format, link nor mention anyone.
func printMarkdown(w io.Writer, result plan.Result) {
	fmt.Fprintf(w, "### ManagedNode plan\n\n%s\n", planSummary(result))
	// What a reviewer must not miss comes first, in case the rest is cut.
	items := slices.DeleteFunc(slices.Clone(result.Items), func(item plan.Item) bool { return item.Verdict == plan.Unchanged })
	slices.SortStableFunc(items, func(a, b plan.Item) int { return int(severityOf(b)) - int(severityOf(a)) })
	if n := destroyingItems(result); n > 0 {
		fmt.Fprintf(w, "\n**Machines or disks are destroyed. Nodes affected: %d.**\n", n)
	}
	var block strings.Builder
	for len(items) > 0 {
		text := itemText(items[0])
		if block.Len() > 0 && block.Len()+len(text) > maxComment {
			break
		}
		block.WriteString(text)
		items = items[1:]
	}
	if block.Len() > 0 {
		// No line can close the block, since each begins with a sign or with four spaces.
		fmt.Fprintf(w, "\n```diff\n%s```\n", block.String())
	}
	if len(items) > 0 {
		fmt.Fprintf(w, "\nObjects that do not fit into a comment: %d. To see them, run the plan without `-o markdown`.\n", len(items))
	}
}

func itemText(item plan.Item) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s\n", signs[severityOf(item)], title(item))
	for _, line := range details(item) {
		if text.Len()+len(line) > maxComment {
			text.WriteString("    ...\n")
			break
		}
		sign := " "
		if strings.HasPrefix(line, destroysLabel) {
			sign = signs[destroys]
		}
		fmt.Fprintf(&text, "%s   %s\n", sign, line)
	}
	return text.String()
}

// signs are those that a diff is highlighted by.
var signs = map[severity]string{creates: "+", changes: "!", refused: "!", destroys: "-"}
