// Package printable makes text from a user's file safe to show on a terminal.
package printable

import (
	"strconv"
	"strings"
	"unicode"
)

// Line escapes unprintable characters, including newlines, as in \x1b.
func Line(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
