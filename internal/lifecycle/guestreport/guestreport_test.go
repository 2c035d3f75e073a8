package guestreport

import (
	"encoding/base64"
	"strings"
	"testing"
	"unicode/utf8"
)

func failed(output string) string {
	return "join 1 " + base64.StdEncoding.EncodeToString([]byte(output))
}

func TestParse(t *testing.T) {
	for line, want := range map[string]Report{
		"":                                      {},
		"$(reboot) 1":                           {},
		"join -1":                               {},
		"kubeadm-join running":                  {Step: "kubeadm-join", Running: true},
		"join 0\n":                              {Step: "join"},
		"join 0 YQpiCg==":                       {Step: "join", Warning: "a | b"},
		"join 127":                              {Step: "join", ExitCode: 127, Output: "(nothing)"},
		"join 1 %%%":                            {Step: "join", ExitCode: 1, Output: "(unreadable)"},
		failed(strings.Repeat("x ", maxReport)): {Step: "join", ExitCode: 1, Output: "(unreadable)"},
	} {
		if got := Parse(line); got != want {
			t.Errorf("%.40q: got %+v, want %+v", line, got, want)
		}
	}
}

func TestOutputIsMaskedAndOnOneLine(t *testing.T) {
	for output, want := range map[string]string{
		"a\r\n\n\tb \x1b[1;31mc\x00\xff\u202e\n":                                           "a | b c",
		"using abcdef.0123456789abcdef now":                                                "using abcdef.*** now",
		"using abcdef.01234567\x0089abcdef now":                                            "using abcdef.*** now",
		"K10" + strings.Repeat("a", 64) + "::server:hunter2 refused":                       "*** refused",
		"dial postgres://k3s:hunter2@db/k3s":                                               "dial postgres://k3s:***@db/k3s",
		"Authorization: Bearer hunter2":                                                    "Authorization: Bearer ***",
		`DB_PASSWORD="hunter 2" --token hunter2 certificate-key: abc d`:                    "DB_PASSWORD=*** --token *** certificate-key: *** d",
		"a\n-----BEGIN EC PRIVATE KEY-----\nMHc\n-----END EC PRIVATE KEY-----\nb":          "a | *** | b",
		"cut\noff\n-----END PRIVATE KEY-----\nb":                                           "*** | b",
		"a -----BEGIN PRIVATE KEY-----\ncut off":                                           "a ***",
		"[ERROR FileContent--proc-sys-net-ipv4-ip_forward]: /proc/sys/net/ipv4/ip_forward": "[ERROR FileContent--proc-sys-net-ipv4-ip_forward]: /proc/sys/net/ipv4/ip_forward",
		`msg="{\"password\":\"hunter 2\"}" joinKey=abc`:                                    `msg="{\"password\":***}" joinKey=***`,
		"the token has expired":                                                            "the token has expired",
	} {
		if got := Parse(failed(output)).Output; got != want {
			t.Errorf("%q:\n got %q\nwant %q", output, got, want)
		}
	}
}

func TestTheCutSplitsNeitherARuneNorASecret(t *testing.T) {
	for pad := range 40 {
		got := Parse(failed("abcdef.0123456789abcdef " + strings.Repeat("ü", MaxOutput/2-20) + strings.Repeat(".", pad) + "end")).Output
		if len(got) > MaxOutput || !utf8.ValidString(got) || !strings.HasSuffix(got, "end") || strings.Contains(got, "9abcdef") {
			t.Errorf("%d bytes: %q", len(got), got)
		}
	}
}
