package cloudinit

import (
	"strings"
	"testing"
)

// Digests of these strings are stored on machines, so the expected values must never change.
func TestCanonicalFormsArePinned(t *testing.T) {
	const config = `#cloud-config
z: [0644, "0644", yes, "yes", Off, ~, 1.10, 1e3, y, 2024-01-01, 12:30, 0x1F, !!binary aGk=, !!str 1, é]
base: &base {owner: root, mode: 1}
file:
  <<: *base
  mode: 2
  content: |
    line
`
	const common = `{"base":{"mode":1,"owner":"root"},"file":{"content":"line\n","mode":2,"owner":"root"},"z":[420,"0644",true,"yes",false,null,plain"1.10",`
	for _, test := range []struct{ got, want string }{
		{CanonicalUserData(config), common + `"1e3","y",plain"2024-01-01",plain"12:30",31,!!binary"aGk=","1","\u00e9"]}`},
		{CanonicalYAML(config), common + `plain"1e3",plain"y",plain"2024-01-01","12:30",31,!!binary"aGk=","1","\u00e9"]}`},
		{CanonicalUserData("#!/bin/sh\r\n# a: b\r\n\r\n"), "text:#!/bin/sh\n# a: b"},
		{CanonicalUserData("## template: jinja\na: b\n"), "text:## template: jinja\na: b"},
		{CanonicalUserData("a: [\n"), "text:a: ["},
		{CanonicalUserData("#cloud-config\n# nothing\n"), ""},
		{CanonicalYAML("{}"), ""},
		{CanonicalSSHKey(" ssh-ed25519 \t AAAA  me@host\n"), "ssh-ed25519 AAAA"},
		{CanonicalSSHKey("ssh-ed25519 AAAA ssh-rsa BBBB"), "ssh-ed25519 AAAA"},
		{CanonicalSSHKey(`command="echo  ssh-rsa \" x",no-pty  ssh-rsa AAAA== me`), `command="echo  ssh-rsa \" x",no-pty ssh-rsa AAAA==`},
		{CanonicalSSHKey(" ~/.ssh/id.pub "), "~/.ssh/id.pub"},
	} {
		if test.got != test.want {
			t.Errorf("got  %s\nwant %s", test.got, test.want)
		}
	}
}

func TestCanonicalUserDataFollowsMeaning(t *testing.T) {
	const base = "a: true\nmode: 0644\nruncmd: [one, one, two]\n"
	for text, equal := range map[string]bool{
		"#cloud-config\n# why\n" + base + "\n\n":                  true,
		"\ufeff" + strings.ReplaceAll(base, "\n", "\r\n"):         true,
		"runcmd:\n- &x 'one'\n- *x\n- \"two\"\nmode: 420\na: yes": true,
		strings.Replace(base, "0644", `"0644"`, 1):                false,
		strings.Replace(base, "true", `"true"`, 1):                false,
		strings.Replace(base, "one, two", "two, one", 1):          false,
		"## template: jinja\n" + base:                             false,
	} {
		if got := CanonicalUserData(text); (got == CanonicalUserData(base)) != equal {
			t.Errorf("%q gives %s, want equal: %t", text, got, equal)
		}
	}
}

func TestYAMLPastALimitIsRefusedAndNotExpanded(t *testing.T) {
	hundred := func(item string) string { return "[" + strings.Repeat(item+",", 100) + "]\n" }
	for text, want := range map[string]string{
		"a: &a " + strings.Repeat("x", 10000) + "\nb: " + hundred("*a"):                    "more than 256 KiB",
		"a: &a " + hundred("[]") + "b: &b " + hundred("*a") + "c: " + hundred("*b"):        "50000 values",
		"a: " + strings.Repeat("[", 4000) + strings.Repeat("]", 4000):                      "64 levels",
		"a: &a " + strings.Repeat("[", 64) + "x" + strings.Repeat("]", 64) + "\nb: [[*a]]": "64 levels",
		"a: {" + strings.Repeat("k,", 16000) + "}":                                         "already in line 1",
	} {
		_, userData := UserData(Machine{CloudConfig: text}, K3s{})
		for _, err := range []error{userData, Validate(K3s{Agent{ExtraConfig: text}}), Validate(External{ExtraConfig: text})} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.30q: got %v, want %q", text, err, want)
			}
		}
		if got := CanonicalUserData(text); len(got) > len("text:")+len(text) {
			t.Errorf("%.30q grew to %d bytes", text, len(got))
		}
	}
}
