// Package guestreport reads what a guest says of its join. Anyone in the guest
// can have written it, so nothing of it gets out unmasked or unbounded.
package guestreport

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const (
	maxReport = 16 << 10
	// MaxOutput leaves room for the rest of a message.
	MaxOutput = 700
)

// Report is the last step that a guest told of. The zero value means that it has said nothing readable.
type Report struct {
	Step     string
	Running  bool
	ExitCode int
	// Output is the end of a failed step's output, on one line.
	Output string
	// Warning says, on one line, what went wrong in the user's cloudInit without stopping a join that has finished.
	Warning string
}

// Failed reports whether the step ended badly.
func (r Report) Failed() bool { return r.ExitCode != 0 }

// Finished reports whether every step has ended well.
func (r Report) Finished() bool { return r.Step == "join" && !r.Running && !r.Failed() }

var head = regexp.MustCompile(`^([a-z0-9][a-z0-9-]{0,23}) (running|[0-9]{1,3})(?: |$)`)

// Parse reads "STEP running", or "STEP CODE" and perhaps the output in base64.
func Parse(line string) Report {
	line = strings.TrimSpace(line)
	found := head.FindStringSubmatch(line)
	if found == nil {
		return Report{}
	}
	r := Report{Step: found[1], Running: found[2] == "running"}
	r.ExitCode, _ = strconv.Atoi(found[2]) // 0 while it runs.
	switch encoded := line[len(found[0]):]; {
	case r.Failed():
		r.Output = decode(encoded)
	case r.Finished() && encoded != "":
		r.Warning = decode(encoded)
	}
	return r
}

func decode(encoded string) string {
	if len(encoded) <= maxReport {
		if output, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return tail(Mask(printable(string(output))))
		}
	}
	return "(unreadable)"
}

var escapes = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// printable comes before mask, so that no invisible character hides a secret from it.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n':
			return r
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsPrint(r):
			return -1
		}
		return r
	}, escapes.ReplaceAllString(strings.ToValidUTF8(s, ""), ""))
}

func tail(s string) string {
	var lines []string
	for line := range strings.Lines(s) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	switch s = strings.Join(lines, " | "); {
	case s == "":
		return "(nothing)"
	case len(s) > MaxOutput:
		return "..." + strings.ToValidUTF8(s[len(s)-MaxOutput+3:], "")
	}
	return s
}
