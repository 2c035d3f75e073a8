// Package message builds the parts of error messages that are alike for every cloud, and keeps secrets out of them.
package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/managednode/operator/providers"
)

// Path is the path of an object in a manifest, such as spec.provider.bizfly.
type Path string

// Invalidf returns an Invalid error about a field of the object.
func (p Path) Invalidf(reason, field, format string, args ...any) *providers.Error {
	return providers.Invalidf(reason, "%s.%s: %s", p, field, fmt.Sprintf(format, args...))
}

// Choices lists the first few names, sorted and without repeats.
func Choices(names []string) string {
	const most = 12
	switch names = slices.Compact(slices.Sorted(slices.Values(names))); {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Closest lists the few names that are most like one that was not found, the closest first.
func Closest(name string, names []string) string {
	const most = 3
	type candidate struct {
		name     string
		distance int
	}
	var candidates []candidate
	wanted := strings.ToLower(name)
	for _, text := range slices.Compact(slices.Sorted(slices.Values(names))) {
		c := candidate{text, levenshtein.ComputeDistance(wanted, strings.ToLower(text))}
		if strings.Contains(strings.ToLower(text), wanted) {
			c.distance = min(c.distance, 2) // A name with a suffix left out is as close as a typo.
		}
		if text != "" {
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return a.distance - b.distance })
	var closest []string
	for _, c := range candidates[:min(len(candidates), most)] {
		closest = append(closest, c.name)
	}
	return cmp.Or(strings.Join(closest, ", "), "none")
}

// Suggest returns a sentence that has the Closest names, with a period and a space before it. It is empty if there are none.
func Suggest(name string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return ". The closest are: " + Closest(name, names)
}

// Reclassify gives an error the meaning that it has for one call, and appends advice unless that is empty.
func Reclassify(err error, kind providers.Kind, reason, advice string) *providers.Error {
	if advice != "" {
		advice = "; " + advice
	}
	return &providers.Error{Kind: kind, Reason: reason, Message: err.Error() + advice}
}

// RetryAfter says how long to wait before the call that ended in err is worth repeating.
func RetryAfter(wait time.Duration, err *providers.Error) *providers.Error {
	err.RetryAfter = wait
	return err
}

const (
	// Placeholder stands for what is left out.
	Placeholder = "[redacted]"
	// fragment is the shortest part of a secret that counts as an echo of it.
	fragment = 10
)

// Filter makes a cloud's messages fit for a condition.
type Filter struct {
	// MaxLength is in characters.
	MaxLength int
	// Hide removes what looks like a secret on this cloud.
	Hide func(string) string
}

// Excerpt returns the start of text as one printable line, without any part of the secrets.
func (f Filter) Excerpt(text string, secrets ...string) string {
	text = strings.ToValidUTF8(text[:min(len(text), 16*f.MaxLength)], "")
	text = strings.ToValidUTF8(f.Hide(hideSecrets(text, secrets)), "")
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if runes := []rune(text); len(runes) > f.MaxLength {
		return string(runes[:f.MaxLength]) + "..."
	}
	return text
}

// hideSecrets replaces every fragment of the secrets, since an echo may be truncated or escaped.
func hideSecrets(text string, secrets []string) string {
	hidden := make([]bool, len(text))
	for _, secret := range secrets {
		n := min(len(secret), fragment)
		for i := 0; n > 0 && i+n <= len(text); i++ {
			if strings.Contains(secret, text[i:i+n]) {
				copy(hidden[i:], slices.Repeat([]bool{true}, n))
			}
		}
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Placeholder)
		}
	}
	return out.String()
}
