package cloudinit

import (
	"encoding/base64"
	"strings"
	"testing"
)

func message(parts ...string) string {
	return "MIME-Version: 1.0\nContent-Type: multipart/mixed;\n boundary=\"b\"\n\n--b\n" + strings.Join(parts, "\n--b\n") + "\n--b--\n"
}

func TestUserDataIsPassedAsItsOwnParts(t *testing.T) {
	const script, template = "#!/bin/sh\necho ü \n--managednode-part\n", "## template: jinja\n#cloud-config\nhostname: {{ v1.local_hostname }}\n"
	const packed = "\x1f\x8b\xff"
	for text, want := range map[string][]string{
		"# nothing\n":               nil,
		"runcmd:\npackages: [a]\n":  {typeCloudConfig, "#cloud-config\npackages:\n  - a\n"},
		script:                      {typeScript, script},
		"\ufeff#!/bin/sh\r\nid\r\n": {typeScript, "#!/bin/sh\nid\n"},
		template:                    {typeJinja, template},
		message(
			"Content-Type: text/jinja2\n\n"+template,
			"Content-Type: multipart/mixed; boundary=c\n\n--c\nContent-Type: text/x-shellscript\n\n"+script+"\n--c--",
			"Content-Type: application/x-gzip\nContent-Transfer-Encoding: base64\n\n"+base64.StdEncoding.EncodeToString([]byte(packed)),
		): {typeJinja, template, typeScript, script, "application/x-gzip", packed},
	} {
		_, parts := renderParts(t, Machine{CloudConfig: text}, K3s{})
		var got []string
		for _, p := range parts[1 : len(parts)-1] {
			got = append(got, p.header.Get(headerType), p.body)
		}
		if strings.Join(got, "|") != strings.Join(want, "|") {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestUserDataThatWouldNotWorkIsRefused(t *testing.T) {
	const fix = `make "## template: jinja" the first line`
	for text, want := range map[string]string{
		"runcmd:\n- echo \"{{ ds.meta_data.hostname }}\"\n":                       "line 2: the Jinja variable ds.meta_data.hostname",
		"timezone: {{v1.region}}\n":                                               fix,
		"#!/bin/sh\necho {{ local_hostname | upper }}\n":                          fix,
		"#!/bin/sh\n{% if v1.distro == 'debian' %}\n":                             fix,
		"#cloud-config\n## template: jinja\na: '{{ v1.region }}'\n":               fix,
		"runcmd:\n- docker ps --format '{{.ID}} {{ .Values.v1.x }} {{json .}}'\n": "",
		"a: '{{ hello }} {{ $labels.instance_id }} {{ item.ds.x }}'\n":            "",
		"# {{ v1.region }}\nruncmd:\n- cloud-init query -f '{{ v1.region }}'\n":   "",
		"a: |\n  ## template:jinja\n  {{ v1.region }}\n":                          "",
		"a: |\n  ## template:jinja\n  x\nb: '{{ v1.region }}'\n":                  "line 4",
		"## template: cheetah\n#cloud-config\n":                                   "only Jinja",
		"## template: jinja\nruncmd: []\n":                                        `line 2: cloud-init would ignore this template`,
		message("\n#!/bin/sh", "Content-Type: text/cloud-config\n\nfqdn: a"):      "part 2: line 1: fqdn",
		message("Content-Type: text/x-shellscript\n\n#!/bin/sh\n{{ v1.a }}"):      "part 1: line 2: the Jinja variable",
		message("Content-Type: text/cloud-config\n\n## template: jinja\n"):        "set its Content-Type to text/jinja2",
		"Content-Type: multipart/mixed; boundary=b\n\n--b\n\n#!/bin/sh\n":         "cannot be read",
		"write_files: [{path: /etc/systemd/system/managednode-join.service}]":     "the operator writes",
		"password: *hunter2\n":                                                    "an alias",
		"password: !!int hunter2\n":                                               "line 1",
	} {
		_, err := UserData(Machine{CloudConfig: text}, K3s{})
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// Bizfly takes 65,535 bytes after base64.
func TestTheLongestCloudInitFitsTheSmallestCloud(t *testing.T) {
	m, k := hosted(), kubeadm("1.34.3")
	m.CloudConfig, k.CA = "#!/bin/sh\n"+strings.Repeat("x", 32768-10), make([]byte, 1200)
	if text, _ := renderParts(t, m, k); base64.StdEncoding.EncodedLen(len(text)) > 65535 {
		t.Errorf("the user data has %d bytes", len(text))
	}
}

func TestOnlyPublicKeysAreAccepted(t *testing.T) {
	for text, valid := range map[string]bool{
		"ssh-ed25519 AAAA me@host\n":                            true,
		"# ops\nsk-ssh-ed25519@openssh.com AAAA\nssh-rsa AA==":  true,
		`from="10.0.0.0/8",no-pty ecdsa-sha2-nistp256 AAAA a b`: true,
		"~/.ssh/id_ed25519.pub":                                 false,
		"/home/me/my ssh-keys/id.pub":                           false,
		"-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA":             false,
	} {
		if err := CheckSSHKey(text); (err == nil) != valid {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestTheHostNameOutlastsTheUserData(t *testing.T) {
	g, m := newTestGuest(t, nil), minimal()
	m.Name, m.Domain = "web-01.example.com", "example.com"
	g.runBoothook(m, kubeadm("1.34.3"))
	if got := g.read(SystemConfigPath); got != "hostname: \"web-01.example.com\"\nfqdn: \"web-01.example.com\"\n" {
		t.Errorf("got %q", got)
	}
	if got := g.read(Dir + "/kubeadm.yaml"); !strings.Contains(got, "hostname-override\n      value: \"web-01.example.com\"") {
		t.Errorf("the kubelet's name is not pinned:\n%s", got)
	}
}
