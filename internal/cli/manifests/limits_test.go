package manifests

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/managednode/operator/internal/cli/textfile"
)

// read returns the bytes that reading text allocates.
func read(text string) (allocated uint64, err error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err = new(Set).Add(textfile.File{Name: "f", Text: text})
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc, err
}

func TestLimits(t *testing.T) {
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	aliases := func(n int) string {
		return "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", n) + "]\n"
	}
	doubling := "a0: &a0 x\n"
	for i := range 70 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"at the depth limit":       {nested(maxDepth, "1"), ""},
		"past the depth limit":     {"\n---\n" + nested(maxDepth+1, "1"), "f:3: values are nested"},
		"past the parser's depth":  {`{"x":` + nested(100_000, "") + "}", "f:1: values are nested"},
		"deep through an alias":    {"a: &a " + nested(150, "1") + "\nb: " + nested(150, "*a"), "f:2: values are nested"},
		"a few aliases":            {aliases(10), ""},
		"many aliases":             {aliases(20_000), "f:2: YAML aliases expand"},
		"aliases of aliases":       {doubling, "YAML aliases expand"},
		"aliases, then bad syntax": {aliases(20_000) + "c: 'open", "not valid YAML"},
		"an alias of itself":       {"a: &a [*a]", "f:1: an alias is inside"},
		"many entries":             {"[" + strings.Repeat("1,", maxEntries) + "1]", "f:1: the input has more than"},
	} {
		allocated, err := read(c.text)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		if allocated > 64<<20 {
			t.Errorf("%s: allocated %d MiB", name, allocated>>20)
		}
	}
	if _, err := read(strings.Repeat(aliases(100)+"---\n", 2)); err == nil || !strings.HasPrefix(err.Error(), "f:5: YAML aliases expand") {
		t.Errorf("aliases in several documents: got %v", err)
	}
}

func TestReadingIsLinear(t *testing.T) {
	for name, document := range map[string]string{"YAML": "---\n" + asYAML("a") + strings.Repeat("\n", 60), "JSON": asJSON("a") + strings.Repeat("\n", 60)} {
		few, _ := read(strings.Repeat(document, 250))
		many, err := read(strings.Repeat(document, 1000))
		if err != nil || many > 5*few {
			t.Errorf("%s: 4 times the documents allocate %d -> %d bytes: %v", name, few, many, err)
		}
	}
}

func TestSyntaxErrorsRepeatNoValue(t *testing.T) {
	for _, text := range []string{"a: *hunter2", "a: !!int hunter2", "a: {{ hunter2 }}", "~: hunter2", "a: &hunter2 [*hunter2]", "a: 'hunter2", "a: hunter2: b"} {
		if _, err := read(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
