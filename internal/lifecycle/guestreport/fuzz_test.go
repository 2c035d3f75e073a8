package guestreport

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func checkFitsAMessage(t *testing.T, r Report) {
	t.Helper()
	text := r.Step + r.Output + r.Warning
	if len(r.Output+r.Warning) > MaxOutput || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		t.Fatalf("%q is not one short, printable line", text)
	}
}

func FuzzParse(f *testing.F) {
	for _, line := range []string{"join 0\n", "kubeadm-join running", "join 127", "join 1 %%%", "$(reboot) 1", failed("a\r\n\x1b[1mb\x00\xff")} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		r := Parse(line)
		checkFitsAMessage(t, r)
		words := strings.Fields(line)
		switch {
		case r == Report{}:
		case r.Step != words[0] || r.Running != (words[1] == "running") || r.Failed() != (r.Output != ""):
			t.Fatalf("got %+v", r)
		case r.Finished() && strings.Trim(words[1], "0") != "":
			t.Fatalf("the exit code %s is taken for success", words[1])
		}
	})
}

func FuzzOutputKeepsNoSecret(f *testing.F) {
	const secret = "q7w8e9r0t1y2u3i4"
	forms := []string{
		"abcdef." + secret, "password: " + secret, `"token":"a ` + secret + `"`, "--token " + secret, "Bearer " + secret, "https://u:" + secret + "@host",
		"K10" + strings.Repeat("a", 64) + "::server:" + secret, "-----BEGIN EC PRIVATE KEY-----\n" + secret + "\n-----END EC PRIVATE KEY-----",
	}
	for form := range forms {
		f.Add("error:", uint8(form), "\x1b[0m\nexit 1")
		// The name of one secret must not pass for the value of another.
		f.Add("cannot read secret:", uint8(form), "")
		f.Add("basic", uint8(form), "")
		f.Add(`token="`, uint8(form), `"`)
	}
	f.Fuzz(func(t *testing.T, before string, form uint8, after string) {
		if strings.Contains(printable(before+after), secret[:8]) {
			return
		}
		r := Parse(failed(before + " " + forms[int(form)%len(forms)] + " " + after))
		checkFitsAMessage(t, r)
		if strings.Contains(r.Output, secret[:8]) {
			t.Fatalf("the secret is in %q", r.Output)
		}
	})
}
