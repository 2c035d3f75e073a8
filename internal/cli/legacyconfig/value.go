package legacyconfig

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/managednode/operator/internal/cli/textfile"
)

// value is a JSON value that knows its line, and whether the import has used it.
type value struct {
	report    *report
	key, path string
	line      int
	// raw is nil for a key that is absent or null. Such a value has its parent's line.
	raw      hujson.ValueTrimmed
	children []*value
	used     bool
	// dropped is the last reason why it was not imported.
	dropped string
}

var syntaxError = regexp.MustCompile(`^hujson: line (\d+), column \d+: `)

func parse(file textfile.File, r *report) (*value, error) {
	if strings.TrimSpace(file.Text) == "" {
		return nil, fmt.Errorf("%s is empty", file.Name)
	}
	if err := checkLimits(file); err != nil {
		return nil, err
	}
	// The parser wants a newline after a last comment.
	root, err := hujson.Parse([]byte(file.Text + "\n"))
	if err == nil {
		return newValue(file.Lines(), r, root, "", ""), nil
	}
	line, message := "1", err.Error()
	if match := syntaxError.FindStringSubmatch(message); match != nil {
		line, message = match[1], message[len(match[0]):]
	}
	if strings.Contains(message, "expecting ','") {
		message += "; is a comma missing before it?"
	} else if strings.HasPrefix(message, "invalid literal") {
		message = "a value is malformed; text needs double quotes, and \\\\ for a backslash" // The parser would repeat it, and it may be a password.
	}
	return nil, fmt.Errorf("%s:%s: this is not JSON: %s", file.Name, line, message)
}

func newValue(lines *textfile.LineCounter, r *report, from hujson.Value, key, path string) *value {
	v := &value{report: r, key: key, path: path, line: lines.At(from.StartOffset), raw: from.Value}
	switch raw := from.Value.(type) {
	case *hujson.Object:
		for _, member := range raw.Members {
			name, _ := member.Name.Value.(hujson.Literal)
			// Every value below repeats the path, so a long key is cut short in it.
			v.children = append(v.children, newValue(lines, r, member.Value, name.String(), strings.TrimPrefix(fmt.Sprintf("%s.%.100s", path, name.String()), ".")))
		}
	case *hujson.Array:
		for i, element := range raw.Elements {
			v.children = append(v.children, newValue(lines, r, element, "", fmt.Sprintf("%s[%d]", path, i)))
		}
	case hujson.Literal:
		if raw.Kind() == 'n' {
			v.raw = nil
		}
	}
	return v
}

func (v *value) present() bool { return v.raw != nil }

// is marks v as used and reports whether it is there. It must then be of one of the kinds.
func (v *value) is(kinds, wanted string) bool {
	if v.used = true; !v.present() {
		return false
	}
	if !strings.ContainsRune(kinds, rune(v.raw.Kind())) {
		v.fail("must be %s", wanted)
		return false
	}
	return true
}

// entries returns an object's members, sorted by key. If a key is repeated, the last one wins.
func (v *value) entries() []*value {
	if !v.is("{", "an object, in { }") {
		return nil
	}
	last := map[string]*value{}
	for _, child := range v.children {
		if earlier := last[child.key]; earlier != nil {
			earlier.drop("a later duplicate of this key overrides it")
		}
		last[child.key] = child
	}
	return slices.SortedFunc(maps.Values(last), func(a, b *value) int { return strings.Compare(a.key, b.key) })
}

// get finds a key in any case, as the predecessor does.
func (v *value) get(key string) *value {
	found := &value{report: v.report, key: key, path: strings.TrimPrefix(v.path+"."+key, "."), line: v.line}
	if !v.is("{", "an object, in { }") {
		return found
	}
	for _, child := range v.children {
		if strings.EqualFold(child.key, key) {
			found.drop("a later duplicate of this key overrides it")
			found = child
		}
	}
	return found
}

func (v *value) items() []*value {
	if !v.is("[", "a list, in [ ]") {
		return nil
	}
	return v.children
}

// text also accepts a number or a boolean, and returns it as written.
func (v *value) text() string {
	if !v.is(`"0tf`, "text, in quotes") {
		return ""
	}
	literal, _ := v.raw.(hujson.Literal)
	return literal.String()
}

func (v *value) flag(fallback bool) bool {
	if !v.is(`"tf`, "true or false") {
		return fallback
	}
	set, err := strconv.ParseBool(v.text())
	if err != nil {
		v.fail("must be true or false")
	}
	return set
}

func (v *value) number() int32 {
	if !v.is(`"0`, "a whole number") {
		return 0
	}
	n, err := strconv.ParseFloat(v.text(), 64)
	if err != nil || n != math.Trunc(n) || n < 0 || n > math.MaxInt32 {
		v.fail("must be a whole number, 0 or more, without a unit")
		return 0
	}
	return int32(n)
}

// document is YAML that belongs to another program, and so has no type here.
type document map[string]any

// document returns an object whole.
func (v *value) document() document {
	out := document{}
	if v.is("{", "an object, in { }") {
		v.useAll()
		standard := hujson.Value{Value: v.raw}.Clone()
		standard.Standardize()
		decoder := json.NewDecoder(strings.NewReader(standard.String()))
		decoder.UseNumber()
		if err := decoder.Decode(&out); err != nil {
			v.fail("%v", err)
		}
	}
	return out
}

func (v *value) useAll() {
	v.used = true
	for _, child := range v.children {
		child.useAll()
	}
}

// drop warns that v, if present, is not imported.
func (v *value) drop(why string) {
	if v.dropped == why {
		return
	}
	v.dropped = why
	if v.useAll(); v.present() {
		v.warn("not imported: %s", why)
	}
}

// dropUnused warns about every key that the import has not read.
func (v *value) dropUnused() {
	if !v.used {
		v.drop("kubernetes-vmware-autoscaler does not know this key either")
	}
	for _, child := range v.children {
		child.dropUnused()
	}
}

// required returns v's text, or else a placeholder that has the given form.
func (v *value) required(form, what string) string {
	if text := v.text(); text != "" {
		return text
	}
	placeholder := fmt.Sprintf(form, Placeholder)
	v.warn("missing; replace %s with %s", placeholder, what)
	return placeholder
}

func (v *value) warn(format string, args ...any) {
	v.report.warnings = append(v.report.warnings, v.diagnostic(format, args...))
}

func (v *value) fail(format string, args ...any) {
	v.report.errors = append(v.report.errors, v.diagnostic(format, args...))
}

func (v *value) diagnostic(format string, args ...any) Diagnostic {
	return Diagnostic{File: v.report.file, Line: v.line, Key: v.path, Message: fmt.Sprintf(format, args...)}
}
