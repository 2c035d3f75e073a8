// Package redact keeps secrets out of the cloud's messages that reach users.
package redact

import (
	"slices"
	"strings"
	"unicode"
)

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
