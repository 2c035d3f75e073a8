package cloudinit

import (
	"strings"
	"testing"
)

func TestMistakesInTheCloudConfigAreRefusedByLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "",
		"#cloud-config\n":                    "",
		"---\npackages: [a]\n---\n":          "",
		"\ufeffpackages: [a]\r\nruncmd:\r\n": "",
		"a: 1\nb: [\n":                       "line 2",
		"a: 1\n\tb: 2\n":                     "line 2",
		"a: 1\na: 2\n":                       "line 2",
		"a: 1\n---\nb: 2\n":                  "line 2: a second YAML document",
		"a: 1\nhostname: x\n":                "line 2: hostname",
		"a: 1\nruncmd: reboot\n":             "line 2: runcmd must be a list",
		"a: &a {runcmd: []}\n<<: *a\n":       "line 2: <<",
		"- a\n":                              "line 1: must be a YAML mapping",
		"a: 1\nruncmdd: []\n":                "line 2: cloud-init would ignore runcmdd; write runcmd",
		"write-files: []\n":                  "write write_files",
		"pakcages: []\n":                     "write packages",
		"runcmd:\n- echo a: b\n":             "the item in line 2 is not text",
		"write_files:\n- {path: /a}\n- {content: b}\n":          "the file in line 3 needs a path",
		"write_files:\n- path: /etc/rancher/k3s//config.yaml\n": "line 2: the operator writes",
		"a: &a [*a]\n": "contains itself",
	} {
		_, err := UserData(Machine{CloudConfig: text}, K3s{})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestBareScalarsKeepTheirSpelling(t *testing.T) {
	const own = "mode: 0644\nanswer: no\nversion: 1.10\n"
	if got, err := UserData(Machine{CloudConfig: own}, K3s{}); err != nil || !strings.Contains(string(got), own) {
		t.Errorf("got %v:\n%s", err, got)
	}
}
