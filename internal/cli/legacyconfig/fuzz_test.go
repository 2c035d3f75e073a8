package legacyconfig

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/internal/cli/schema"
	"github.com/managednode/operator/internal/cli/textfile"
	"github.com/managednode/operator/internal/spec"
)

var namesLine = regexp.MustCompile(`^f(:[1-9]\d*: | is empty$)`)

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// importChecked asserts what holds for every config. It returns all that is printed but for the Secrets, and no result for a refusal.
func importChecked(t *testing.T, text string) (result *Result, printed string) {
	t.Helper()
	file, err := textfile.Decode("f", []byte(text))
	if err != nil {
		return nil, ""
	}
	var lines []string
	if result, err = Import(t.Context(), file, Options{}); err != nil {
		lines = strings.Split(err.Error(), "\n")
	} else {
		for _, warning := range result.Warnings {
			lines = append(lines, warning.String())
		}
		printed = checkGroups(t, result)
	}
	for _, line := range lines {
		if !namesLine.MatchString(line) || strings.ContainsFunc(line, unicode.IsControl) {
			t.Fatalf("%q names no line, or has a control character", line)
		}
	}
	return result, printed + strings.Join(lines, "\n")
}

func checkGroups(t *testing.T, result *Result) (printed string) {
	t.Helper()
	if len(result.Groups) == 0 {
		t.Fatal("neither a group nor an error")
	}
	for _, group := range result.Groups {
		data, err := json.Marshal(group)
		if err != nil {
			t.Fatal(err)
		}
		var obj unstructured.Unstructured
		if err := obj.UnmarshalJSON(data); err != nil {
			t.Fatal(err)
		}
		if unknown, faults := schema.Prune(&obj), schema.Validate(t.Context(), &obj, nil); len(unknown)+len(faults) > 0 {
			t.Fatalf("the API server would refuse %s: %v %v", data, unknown, faults)
		}
		if err := spec.CheckPools(&group); err != nil {
			t.Fatalf("the operator would refuse %s: %v", data, err)
		}
		printed += string(data)
	}
	return printed
}

func FuzzImport(f *testing.F) {
	const dhcp = `"dhcp": true`
	f.Add(config(`"nodeLabels": {"a": "b"}, "machines": {"tiny": {"vcpus": 2, "memsize": 2048}}, // note`, `"linked": true,`, dhcp))
	f.Add(config(`"kubeadm": {"extras-args": ["--ignore-preflight-errors", "Swap,Mem", "--cri-socket=/a"]},`, "", `"address": "10.0.0.100/24"`))
	f.Add(config(`"distribution": "rke2", "rke2": {"address": "s:9345", "extras-commands": ["cni=calico"]},`, "", dhcp))
	f.Add(config(`"distribution": "external", "external": {"join-command": "a && b", "extra-config": {"a": [1]}},`, "", dhcp))
	f.Add(`{"vmware": {"default": {}}, "k3s": {"extras-commands": ["sync"]}, "cloud-init": {"runcmd": ["date"]}}`)
	f.Add(`{"vmware": {"default": {}}, "a\u001b[2J\nb": 1}`)
	f.Add(`{"vmware": {"a": `)
	f.Fuzz(func(t *testing.T, text string) { importChecked(t, text) })
}

func FuzzImportedPool(f *testing.F) {
	f.Add("10.0.0.100", "255.255.255.0", uint16(5))
	f.Add("172.16.0.250", "", uint16(0))
	f.Add("10.0.0.124/25", "", uint16(300))
	f.Add("10.0.0.1/24", "16", uint16(1))
	f.Fuzz(func(t *testing.T, address, netmask string, most uint16) {
		result, _ := importChecked(t, config(fmt.Sprintf(`"maxNode": %d,`, most), "", `"address": `+quote(address)+`, "netmask": `+quote(netmask)))
		if result == nil || address == "" {
			return
		}
		pool := result.Groups[0].Spec.Networks[0].Pools[0]
		bare, _, _ := strings.Cut(address, "/")
		base, from, to := netip.MustParseAddr(bare), netip.MustParseAddr(string(pool.From)), netip.MustParseAddr(string(pool.To))
		size := int(to.As4()[3]) - int(base.As4()[3])
		if from != base.Next() || size < 1 || most > 0 && size > int(most) || !netip.PrefixFrom(base, int(pool.PrefixLength)).Contains(to.Next()) {
			t.Fatalf("got %+v", pool)
		}
	})
}

// The password is wherever a config can have one, and once without its quotes.
func FuzzImportKeepsNoPassword(f *testing.F) {
	const password = "q7w8e9r0t1y2"
	f.Add("https://root:", "@vc.example.com/sdk", true)
	f.Add("root:", "@vc.example.com", true)
	f.Add("https://root:", "%/#@vc.example.com", true)
	f.Add("https://root:1/", "@vc.example.com", true)
	f.Add("a", `\q`, false)
	f.Fuzz(func(t *testing.T, before, after string, quoted bool) {
		value := before + password + after
		if strings.Contains(before+after, password) || !quoted && strings.ContainsAny(value, `"{`) {
			return
		}
		if quoted {
			value = quote(value)
		}
		block := `"password": ` + value + `,`
		if strings.Contains(after, "@") {
			block += `"url": ` + value + `,`
		}
		top := `"distribution": "k3s", "secret": ` + value + `, "ssh-infos": {"password": ` + value + `}, "k3s": {"token": ` + value + `},`
		if _, printed := importChecked(t, config(top, block, `"dhcp": true`)); strings.Contains(printed, password) {
			t.Fatalf("the password is in %s", printed)
		}
	})
}

func FuzzImportedCloudInit(f *testing.F) {
	f.Add("hostname", "yes")
	f.Add("final_message", " a: b\n\t# c\n")
	f.Add("final_message", "a\x7fb")
	f.Add("final_message", "a\u0085b")
	f.Add(strings.Repeat("k", 1100), "v")
	f.Fuzz(func(t *testing.T, key, text string) {
		// Go's YAML libraries write the key << bare, and so as a merge.
		if !utf8.ValidString(key) || !utf8.ValidString(text) || key == "<<" {
			return
		}
		result, _ := importChecked(t, config(`"cloud-init": {`+quote(key)+`: `+quote(text)+`},`, "", `"dhcp": true`))
		if result == nil {
			return
		}
		var got map[string]string
		written := result.Groups[0].Spec.CloudInit
		if err := yaml.Unmarshal([]byte(written), &got); err != nil || len(got) != 1 || got[key] != text {
			t.Fatalf("got %q: %v", written, err)
		}
	})
}
