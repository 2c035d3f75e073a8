package cli

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/managednode/operator/internal/cli/plan"
)

func TestTheFirstLineHasWhatIsLostAndWhatIsNotKnown(t *testing.T) {
	result := plan.Result{Items: []plan.Item{
		{Kind: "ManagedNode", Name: "a", Verdict: plan.Delete, Disruption: plan.Delete},
		{Kind: "ManagedNode", Name: "b", Verdict: plan.Unknown, Unknown: []string{"why"}, Notes: []string{"\x1b[2J"}},
	}}
	var plain, colored strings.Builder
	printPlan(&plain, result, false)
	printPlan(&colored, result, true)
	g := NewWithT(t)
	g.Expect(plain.String()).To(And(HavePrefix("ManagedNode a: delete [destroys data]\nManagedNode b: unknown [not certain: why]\n"), Not(ContainSubstring("\x1b"))))
	g.Expect(colored.String()).To(HavePrefix("\x1b[1;31mManagedNode a: delete [destroys data]\x1b[0m\n"))
}

func TestMarkdownKeepsUsersTextAsText(t *testing.T) {
	const text = "```\n\n```\r~~~\n# @team <img src=x> [a](http://b) | *c* </pre>"
	var source, page bytes.Buffer
	printMarkdown(&source, plan.Result{Items: []plan.Item{{
		Kind: "ManagedNode", Name: text, Verdict: plan.Refuse, Refusals: []string{"```", text}, Changes: []string{text}, Unknown: []string{text}, CloudInit: &plan.CloudInit{UserData: text},
	}}})
	g := NewWithT(t)
	g.Expect(goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert(source.Bytes(), &page)).To(Succeed())
	g.Expect(page.String()).To(MatchRegexp(`^<h3>ManagedNode plan</h3>\n<p>Plan: 1 refuse.</p>\n<pre><code class="language-diff">[^<]*@team[^<]*</code></pre>\n$`))
}

func TestMarkdownFitsAComment(t *testing.T) {
	var result plan.Result
	for i := range 5000 {
		result.Items = append(result.Items, plan.Item{Kind: "ManagedNode", Name: fmt.Sprint("new-", i), Verdict: plan.Create})
	}
	result.Items = append(result.Items, plan.Item{Kind: "ManagedNode", Name: "old", Verdict: plan.Delete, Disruption: plan.Delete})
	var text strings.Builder
	printMarkdown(&text, result)
	g := NewWithT(t)
	g.Expect(text.Len()).To(BeNumerically("<", 65_536))
	g.Expect(text.String()).To(And(ContainSubstring("```diff\n- ManagedNode old: delete"), ContainSubstring("do not fit")))
}
