package guestreport

import (
	"regexp"
	"strings"
)

var masks = []struct {
	pattern *regexp.Regexp
	with    string
}{
	// A private key, even one whose beginning or end was cut off.
	{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*-----|\z)`), "***"},
	{regexp.MustCompile(`(?s)\A.*-----END [A-Z ]*PRIVATE KEY-----`), "***"},
	{regexp.MustCompile(`K10[0-9a-f]{64}::\S+`), "***"},
	{regexp.MustCompile(`([a-z0-9]{6}\.)[a-z0-9]{16}`), "$1***"},
	{regexp.MustCompile(`(://[^/\s:@]*:)[^\s@]*@`), "$1***@"},
}

var (
	// secretName is what announces a secret.
	secretName = regexp.MustCompile(`(?i)\b(?:bearer|basic) +|(?:token|passw(?:or)?d|secret|[-_]key|apikey|(?-i:[a-z]Key))\\?["']? *[=:] *|--[a-z-]*(?:token|password|secret|key) +`)
	// longRun is whatever is too long to be a word, with no slash so that paths stay.
	longRun = regexp.MustCompile(`[A-Za-z0-9+_=]{40,}`)
)

// Mask hides what may be a secret in the output of a guest.
func Mask(s string) string {
	for _, m := range masks {
		s = m.pattern.ReplaceAllString(s, m.with)
	}
	return longRun.ReplaceAllString(maskNamed(s), "***")
}

// maskNamed finds all names before it hides a value, which may itself be a name, as in "secret: password: x".
func maskNamed(s string) string {
	var out strings.Builder
	done := 0
	for _, at := range secretName.FindAllStringIndex(s, -1) {
		start, end := at[1], at[1]+valueLength(s[at[1]:])
		if end == start {
			continue
		}
		if start > done {
			out.WriteString(s[done:start] + "***")
		}
		done = max(done, end)
	}
	return out.String() + s[done:]
}

// valueLength measures the quoted text or the word with which s begins.
func valueLength(s string) int {
	line, _, _ := strings.Cut(s, "\n")
	for _, open := range []string{`"`, `\"`, `'`} {
		if rest, quoted := strings.CutPrefix(line, open); quoted {
			if i := strings.IndexByte(rest, open[len(open)-1]); i >= 0 {
				return len(open) + i + 1
			}
		}
	}
	word, _, _ := strings.Cut(line, " ")
	return len(word)
}
