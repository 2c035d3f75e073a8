package legacyconfig

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/managednode/operator/internal/cli/textfile"
)

// config has top in line 2, block in line 4 and nic in line 5. Of two keys, the later wins.
func config(top, block, nic string) string {
	return fmt.Sprintf(`{"distribution": "kubeadm", "maxNode": 5,
		%s
		"vmware": {"lab": {"url": "vc.example.com", "uid": "u", "password": "p", "dc": "DC", "template-name": "t",
		%s
		"network": {"interfaces": [{"network": "n", %s},]}}}}`, top, block, nic)
}

func TestImport(t *testing.T) {
	const dhcp = `"dhcp": true`
	for name, c := range map[string]struct {
		text string
		opts Options
		want []string
	}{
		"keys in any case": {text: config(`"NODELABELS": {"Tier": "db"},`, `"VMFOLDER": "f",`, dhcp), want: []string{`"labels":["Tier=db"]`, `"folder":"f"`}},
		"no counterpart": {
			text: config(`"autoscaling-options": {"scaleDownUnneededTime": "1m"}, // soon`, `"color": 1,`, dhcp),
			want: []string{"f:2: autoscaling-options: not imported", "f:4: vmware.lab.color: not imported"},
		},
		"DHCP":          {text: config("", "", dhcp+`, "address": "10.0.0.9"`), want: []string{`{"network":"n","dhcp":true,"use-dhcp-routes":false}`, "since dhcp is true"}},
		"pool":          {text: config("", "", `"address": "10.0.0.100", "netmask": "255.255.255.0"`), want: []string{`{"from":"10.0.0.101","to":"10.0.0.105","prefixLength":24}`}},
		"classful pool": {text: config("", "", `"address": "172.16.0.1"`), want: []string{`"netmask":16`, `"prefixLength":16`}},
		"pool at the subnet's end": {
			text: config("", "", `"address": "10.0.0.124", "netmask": "255.255.255.128"`), want: []string{`"to":"10.0.0.126"`, "only 2 addresses"},
		},
		"credentials in the URL": {text: config("", `"URL": "https://a:b@vc.example.com/sdk",`, dhcp), want: []string{`"server":"https://vc.example.com/sdk"`}},
		"kubeadm's flags": {
			text: config(`"kubeadm": {"extras-args": ["--ignore-preflight-errors", "Swap,Mem", "--cri-socket=/run/a.sock", "--v=5"]},`, "", dhcp),
			want: []string{`"criSocket":"unix:///run/a.sock","ignorePreflightErrors":["Mem","Swap"]`, "extras-args[3]: not imported"},
		},
		"k3s by default": {
			text: config(`"distribution": null, "k3s": {"token": "s", "extras-commands": ["sync"]}, "cloud-init": {"runcmd": ["date"], "n": 10000000},`, "", dhcp),
			want: []string{`"k3s":{"endpoint":"CHANGEME.invalid:6443"}`, "k3s.address: missing", `"token":"s"`, `10000000\nruncmd:\n- date\n- sync\n`},
		},
		"rke2 by flag": {
			text: config(`"rke2": {"address": "s:9345", "extras-commands": ["cni=calico", "token=x"]},`, "", dhcp), opts: Options{Distribution: rke2},
			want: []string{`"extraConfig":"cni: calico\n`, "the operator sets token", `"token":"CHANGEME"`},
		},
		"external": {
			text: config(`"distribution": "external", "external": {"join-command": "a && b"},`, "", dhcp), want: []string{`"configPath":"/CHANGEME","command":["sh","-c",`},
		},
		"the default block":  {text: `{"vmware": {"default": {}}}`, opts: Options{Groups: []string{"b", "a"}}, want: []string{`"name":"a"`, `"name":"b-vsphere"`}},
		"missing comma":      {text: config(`"debug": true`, "", dhcp), want: []string{"error f:3: this is not JSON"}},
		"wrong type":         {text: config("", `"insecure": "maybe",`, dhcp), want: []string{"error f:4: vmware.lab.insecure: must be true or false"}},
		"against the schema": {text: config("", "", dhcp+`, "gateway": "10.0.0"`), want: []string{"error f:5: vmware.lab.network.interfaces[0].gateway: is not valid in a NodeGroup"}},
		"another file":       {text: `{"a": 1}`, want: []string{"error f:1: vmware: there is no node group"}},
	} {
		result, err := Import(t.Context(), textfile.File{Name: "f", Text: c.text}, c.opts)
		got := fmt.Sprint("error ", err)
		if err == nil {
			data, _ := json.Marshal(Result{Secrets: result.Secrets, Groups: result.Groups})
			got = fmt.Sprint(string(data), result.Warnings)
		}
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: %s is not in %s", name, want, got)
			}
		}
	}
}

func TestWarnsAboutWhatNewNodesLose(t *testing.T) {
	const (
		gateway = `"gateway": "10.0.0.1", `
		leased  = "gateway: DHCP nodes no longer get this gateway, only the routes from DHCP; to keep it, add {to: default, via: 10.0.0.1}"
		own     = "gateway: a ManagedNode with its own address"
		pooled  = "gateway: is outside 192.168.1.0/24"
		unit    = "template-name: the k3s images of kubernetes-vmware-autoscaler"
	)
	for name, c := range map[string]struct {
		top, nic string
		want     []string
	}{
		"no gateway":             {nic: `"dhcp": true, "use-dhcp-routes": true`},
		"a lease and its routes": {nic: gateway + `"dhcp": true, "use-dhcp-routes": true`, want: []string{leased, own}},
		"a lease alone":          {nic: gateway + `"dhcp": true, "address": "192.168.1.124"`, want: []string{own}},
		"a pool on its subnet":   {nic: gateway + `"address": "10.0.0.100"`},
		"a pool off its subnet":  {nic: gateway + `"address": "192.168.1.100"`, want: []string{pooled}},
		"k3s":                    {top: `"distribution": "k3s",`, nic: `"dhcp": true`, want: []string{unit}},
	} {
		result, err := Import(t.Context(), textfile.File{Name: "f", Text: config(c.top, "", c.nic)}, Options{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, warning := range []string{leased, own, pooled, unit} {
			if want := slices.Contains(c.want, warning); strings.Contains(fmt.Sprint(result.Warnings), warning) != want {
				t.Errorf("%s: want %q to be %t in %v", name, warning, want, result.Warnings)
			}
		}
	}
}
