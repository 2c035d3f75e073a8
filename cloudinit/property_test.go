package cloudinit

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
)

// seeded runs a property with a fixed seed, unless -rapid.seed gives another.
func seeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// hostile is for the fields that take any text.
var hostile = rapid.Map(rapid.SliceOfN(rapid.OneOf(
	rapid.SampledFrom([]string{
		`"`, `'`, `\`, "\n", "\r\n", "\t", " ", "$(touch pwned)", "`touch pwned`", "${HOME}", "; exit 0", "{{ hello }}", "{% raw %}", "}\n",
		"#", ": ", "- ", "---\n", "|", "=", "<<", "*a", "&a", "!!int", "%s", "~", "yes", "0644", "ü", "日本語", "😀", "\u0085", "\u2028", "\ufeff", "\x1b", "\x7f",
	}),
	rapid.StringN(0, 4, -1),
), 0, 6), func(parts []string) string { return strings.ReplaceAll(strings.Join(parts, ""), "\x00", "") })

// word is for the fields whose alphabet is narrow, and whose values YAML may still take for something else.
var word = rapid.OneOf(
	rapid.SampledFrom([]string{"y", "no", "on", "null", "true", "0644", "0x1f", "1e3", "1.10", "2024-01-01", "123"}),
	rapid.StringMatching(`[a-z0-9]([-a-z0-9]{0,8}[a-z0-9])?`),
)

// userYAML is the user's own document. JSON is YAML once what YAML cannot hold bare is escaped.
func userYAML[T any](t *rapid.T, value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	for _, r := range string(text) {
		if r < 0x7f {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return out.String()
}

// readBack parses as YAML 1.1, as cloud-init does, and fails where a string has become something else.
func readBack[T any](t *rapid.T, text string) (value T) {
	asJSON, err := yaml.YAMLToJSONStrict([]byte(text))
	if err == nil {
		err = json.Unmarshal(asJSON, &value)
	}
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func same[T any](t *rapid.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-typed +read back):\n%s", diff)
	}
}

type writtenFile struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

type userConfig struct {
	Hostname string            `json:"hostname,omitempty"`
	Keys     []string          `json:"ssh_authorized_keys"`
	Files    []writtenFile     `json:"write_files"`
	RunCmd   [][]string        `json:"runcmd"`
	Other    map[string]string `json:"other"`
}

// render draws a machine, checks what all distributions share, and returns the operator's files by path.
func render(t *rapid.T, d Distribution) (Machine, map[string]string) {
	own := userConfig{
		Keys: rapid.SliceOfN(hostile, 0, 2).Draw(t, "own keys"), Files: []writtenFile{{hostile.Draw(t, "path"), hostile.Draw(t, "content")}},
		RunCmd: [][]string{rapid.SliceOfN(hostile, 1, 3).Draw(t, "command")}, Other: rapid.MapOfN(hostile, hostile, 0, 3).Draw(t, "other"),
	}
	m := minimal()
	m.Name, m.CloudConfig, m.SSHAuthorizedKeys = word.Draw(t, "name"), userYAML(t, own), rapid.SliceOfN(hostile, 0, 2).Draw(t, "keys")
	m.Taints = []corev1.Taint{{Key: word.Draw(t, "taint"), Value: word.Draw(t, "value"), Effect: corev1.TaintEffectNoSchedule}}
	_, parts := renderParts(t, m, d)
	same(t, 3, len(parts))
	same(t, own, readBack[userConfig](t, parts[1].body))
	same(t, userConfig{Hostname: m.Name, Keys: m.SSHAuthorizedKeys}, readBack[userConfig](t, parts[2].body))
	p, err := d.plan(m)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, f := range p.files {
		files[f.Path] = f.Content
	}
	return m, files
}

func TestKubeadmReadsBack(t *testing.T) {
	type registration struct {
		Name   string          `json:"name"`
		Taints []corev1.Taint  `json:"taints"`
		Ignore []string        `json:"ignorePreflightErrors"`
		Args   json.RawMessage `json:"kubeletExtraArgs"`
	}
	seeded(t, func(t *rapid.T) {
		k := kubeadm(rapid.SampledFrom([]string{"1.29.0", "1.34.0"}).Draw(t, "version"))
		arg := rapid.OneOf(word, rapid.StringMatching(`[-A-Za-z0-9_.,:/=<>%*+@]{0,8}`)).Draw(t, "arg")
		k.IgnorePreflightErrors, k.KubeletExtraArgs = rapid.SliceOfN(hostile, 0, 3).Draw(t, "checks"), v1alpha1.KubeletArgs{"a": v1alpha1.KubeletArg(arg)}
		m, files := render(t, k)
		got := readBack[struct {
			Node registration `json:"nodeRegistration"`
		}](t, files[Dir+"/kubeadm.yaml"]).Node
		if k.Version.AtLeast(firstV1beta4) {
			same(t, arg, readBack[[]map[string]string](t, string(got.Args))[0]["value"])
		} else {
			same(t, arg, readBack[map[string]string](t, string(got.Args))["a"])
		}
		same(t, registration{m.Name, m.Taints, k.IgnorePreflightErrors, got.Args}, got)
	})
}

func TestAgentsReadBack(t *testing.T) {
	type config struct {
		Name   string   `json:"node-name,omitempty"`
		Labels []string `json:"node-label"`
		Extra  string   `json:"extra"`
	}
	seeded(t, func(t *rapid.T) {
		own := config{Labels: rapid.SliceOfN(hostile, 0, 3).Draw(t, "labels"), Extra: hostile.Draw(t, "extra")}
		a := agent("server.test:6443", "", userYAML(t, own))
		for program, d := range map[string]Distribution{"k3s": K3s{a}, "rke2": RKE2{a}} {
			m, files := render(t, d)
			own.Name = m.Name
			same(t, own, readBack[config](t, files["/etc/rancher/"+program+"/config.yaml"]))
		}
	})
}

// withFiles is a distribution that writes further files.
type withFiles struct {
	Distribution
	files []File
}

func (w withFiles) plan(m Machine) (plan, error) {
	p, err := w.Distribution.plan(m)
	p.files = append(p.files, w.files...)
	return p, err
}

// A boot starts many processes, so the files and arguments of all generated cases share one.
func TestExternalReadsBackAndItsArgumentsStayData(t *testing.T) {
	type config struct {
		Name  string            `json:"node-name,omitempty"`
		Extra map[string]string `json:"extra"`
	}
	var (
		allFiles []File
		allArgs  []string
	)
	printArgs := func(args []string) []string { return append([]string{"printf", `%s\0`}, args...) }
	seeded(t, func(t *rapid.T) {
		own := config{Extra: rapid.MapOfN(hostile, hostile, 0, 3).Draw(t, "extra")}
		args := rapid.SliceOfN(hostile, 1, 4).Draw(t, "arguments")
		path := fmt.Sprintf("/etc/%d/%s.yaml", len(allFiles), hostile.Draw(t, "file"))
		m, files := render(t, External{ConfigPath: path, Command: printArgs(args), ExtraConfig: userYAML(t, own)})
		own.Name = m.Name
		same(t, own, readBack[config](t, files[path]))
		allFiles, allArgs = append(allFiles, newFile(path, []byte(files[path]))), append(allArgs, args...)
	})

	g := newTestGuest(t, nil)
	g.runBoothook(minimal(), withFiles{External{ConfigPath: "/etc/join.yaml", Command: printArgs(allArgs)}, allFiles})
	for _, f := range allFiles {
		if got := g.read(f.Path); got != f.Content {
			t.Errorf("the file %q: got %q, want %q", f.Path, got, f.Content)
		}
	}
	out, err := g.join()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if diff := cmp.Diff(append(allArgs, ""), strings.Split(out, "\x00")); diff != "" {
		t.Errorf("the command's arguments (-want +got):\n%s", diff)
	}
}

func TestMetadataReadsBack(t *testing.T) {
	type ethernet struct {
		Match   map[string]string   `json:"match"`
		SetName string              `json:"set-name"`
		DNS     map[string][]string `json:"nameservers"`
	}
	seeded(t, func(t *rapid.T) {
		m := minimal()
		nic := rapid.OneOf(rapid.SampledFrom([]string{"y", "no", "null", "NaN"}), rapid.StringMatching(`[a-zA-Z][a-zA-Z0-9_-]{0,6}`)).Draw(t, "nic")
		mac, search := rapid.StringMatching(`[0-5][02468](:[0-5a][0-9]){5}`).Draw(t, "mac"), word.Draw(t, "search")
		server := rapid.SampledFrom([]string{"10.0.0.1", "1:2:3:4:5:6:7:8", "::1", "fd00::"}).Draw(t, "server")
		m.Name, m.Interfaces[0].Name, m.Interfaces[0].MAC = word.Draw(t, "name"), nic, mac
		m.DNS = v1alpha1.DNS{Nameservers: []v1alpha1.IP{v1alpha1.IP(server)}, Search: []v1alpha1.DomainName{v1alpha1.DomainName(search)}}
		text, err := Metadata(m)
		if err != nil {
			t.Fatal(err)
		}
		got := readBack[struct {
			Hostname string `json:"local-hostname"`
			Network  struct {
				Ethernets map[string]ethernet `json:"ethernets"`
			} `json:"network"`
		}](t, string(text))
		same(t, m.Name, got.Hostname)
		same(t, map[string]ethernet{nic: {map[string]string{"macaddress": mac}, nic, map[string][]string{"addresses": {server}, "search": {search}}}}, got.Network.Ethernets)
	})
}
