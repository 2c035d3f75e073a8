package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cli/manifests"
	"github.com/managednode/operator/internal/cli/textfile"
)

type k3s struct{}

func (k3s) Check(context.Context, *v1alpha1.NodeGroup) error { return nil }

func (k3s) Resolve(_ context.Context, g *v1alpha1.NodeGroup, token string) (cloudinit.Distribution, error) {
	return cloudinit.K3s{Agent: cloudinit.Agent{Token: token, ExtraConfig: g.Spec.Bootstrap.K3s.ExtraConfig}}, nil
}

func doc(kind, name, spec, status string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\nstatus: {%s}\n", v1alpha1.GroupVersion, kind, name, spec, status)
}

func lab(spec string) string {
	return doc("NodeGroup", "lab", "provider: {vsphere: {server: vc, credentialsSecret: s, datacenter: d, template: t}}, bootstrap: {k3s: {endpoint: 's:1'}}, "+spec, "")
}

func libvirt(host string) string {
	return doc("NodeGroup", "lab", "provider: {libvirt: {credentialsSecret: s, baseVolume: v, hosts: [{name: h, "+host+"}]}}, bootstrap: {k3s: {endpoint: 's:1'}}", "")
}

func member(name, spec, status string) string {
	return doc("ManagedNode", name, "nodegroup: lab, "+spec, status)
}

func parse(t testing.TB, text string) []manifests.Manifest {
	t.Helper()
	var set manifests.Set
	if err := set.Add(textfile.File{Name: "f", Text: text}); err != nil {
		t.Fatal(err)
	}
	return set.Manifests
}

// request is for a cluster that holds live, and node unless that is empty.
func request(t testing.TB, live, node, files string) Request {
	t.Helper()
	req := Request{Manifests: parse(t, files), Bootstrap: k3s{}}
	lists := map[string]*[]unstructured.Unstructured{"ManagedNode": &req.Cluster.ManagedNodes, "ManagedNodeSet": &req.Cluster.ManagedNodeSets, "NodeGroup": &req.Cluster.NodeGroups}
	for _, m := range parse(t, live) {
		list := lists[m.Object.GetKind()]
		*list = append(*list, *m.Object)
	}
	if node != "" {
		req.Cluster.Nodes = make([]corev1.Node, 1)
		if err := yaml.Unmarshal([]byte(node), &req.Cluster.Nodes[0]); err != nil {
			t.Fatal(err)
		}
	}
	return req
}

func TestMake(t *testing.T) {
	const (
		pool    = "networks: [{network: lan, pools: [{from: 10.0.0.2, to: 10.0.0.3, prefixLength: 24}]}]"
		running = `observedGeneration: 1, phase: Ready, providerID: 'x://a', size: {vcpus: 2, memorySizeInMb: 2048, diskSizeInMb: 10240},
  machine: {origin: {settings: ['provider.vsphere.template="t"']}, resizing: {cold: true, disk: true}}`
		owned = `{metadata: {name: lab-01, ownerReferences: [{apiVersion: nodemanager.aldunelabs.com/v1alpha1, kind: ManagedNode, name: a}]},
  status: {capacity: {cpu: 2, memory: 1950Mi}, addresses: [{type: InternalIP, address: 10.0.0.2}]}}`
	)
	live := lab("") + member("a", "", running)
	cce := doc("NodeGroup", "lab", "provider: {huaweiCCE: {}}", `observedGeneration: 1,
  offerings: [{name: s4, vcpus: 4, memorySizeInMb: 8192, zones: [z]}]`)
	for name, c := range map[string]struct {
		live, node, files string
		// verdicts are in the plan's order. mentions are found in its JSON.
		verdicts string
		mentions []string
	}{
		"distinct addresses": {
			files: lab(pool) + member("a", "", "") + member("b", "", "") + member("c", "", ""), verdicts: "create create create refuse",
			mentions: []string{"10.0.0.2/24", "10.0.0.3/24", "PoolExhausted"},
		},
		"one address twice": {
			live:  lab(""),
			files: member("a", "networks: [{network: lan, address: 10.0.0.9/24}]", "") + member("b", "networks: [{network: lan, address: 10.0.0.9/24}]", ""), verdicts: "create refuse",
		},
		"totals":               {live: live, files: lab("limits: {total: {vcpus: 4}}") + member("b", "", "") + member("c", "", ""), verdicts: "edit unchanged create refuse"},
		"a name that is taken": {live: live, files: member("b", "nodeName: a", ""), verdicts: "refuse", mentions: []string{"NameConflict"}},
		"an unknown zone":      {live: live, files: member("b", "zone: z", ""), verdicts: "refuse", mentions: []string{"spec.zone"}},
		"a flavor":             {live: cce, files: member("a", "", ""), verdicts: "create", mentions: []string{`"flavor":"s4","zone":"z"`}},
		"unsupported":          {live: cce, files: member("a", "nodeName: b", ""), verdicts: "refuse", mentions: []string{"Unsupported"}},
		"the schema": {
			live: live, files: member("b", "vcpu: 8,\n  memorySizeInMb: 1,\n  labels: [master]", ""), verdicts: "refuse",
			mentions: []string{"f:5: spec.vcpu: unknown field", "f:6: spec.memorySizeInMb: should be", "f:7: spec.labels[0]: control-plane role"},
		},
		"many mistakes":   {live: live, files: member("b", "labels: ["+strings.Repeat("1,", 60)+"]", ""), verdicts: "refuse", mentions: []string{"more mistakes are not shown"}},
		"a huge spec":     {live: live, files: member("b", "labels: ["+strings.Repeat("1,", 20_000)+"]", ""), verdicts: "refuse", mentions: []string{"more than 10000 values"}},
		"immutable":       {live: live, files: member("a", "controlPlane: true", ""), verdicts: "refuse", mentions: []string{"controlPlane is immutable"}},
		"two definitions": {live: live, files: member("b", "", "") + member("b", "vcpus: 3", ""), verdicts: "refuse"},
		"only the object": {live: live, files: member("a", "deletionPolicy: Retain", ""), verdicts: "edit"},
		"resize":          {live: live, files: member("a", "diskSizeInMb: 20480", ""), verdicts: "resize", mentions: []string{`"runs":"approval","id":`}},
		"reboot":          {live: live, files: member("a", "vcpus: 4, updatePolicy: InPlace", ""), verdicts: "reboot", mentions: []string{`"runs":"automatic"`}},
		"an edited group": {live: live, files: lab("domain: example.com, updatePolicy: Replace"), verdicts: "edit replace", mentions: []string{`"runs":"automatic"`}},
		"only a part by itself": {
			live: live, files: member("a", "vcpus: 4, kubelet: {maxPods: 9}, updatePolicy: InPlace", ""), verdicts: "replace", mentions: []string{`"runs":"approval","meanwhile":"Reboot"`},
		},
		"protected": {live: live, files: member("a", "kubelet: {maxPods: 9}, deletionProtection: true", ""), verdicts: "replace", mentions: []string{`"runs":"never"`}},
		"an edit that a replacement cannot build": {
			live:  lab("") + member("a", "", running+", operation: {action: Replace, goal: g, committed: true}"),
			files: member("a", "zone: z", ""), verdicts: "refuse", mentions: []string{"spec.zone"},
		},
		"adoption": {
			live: member("a", "vcpus: 1, colour: red", "code: 5"), node: owned, files: lab(pool+", updatePolicy: Replace") + member("b", "", ""), verdicts: "create adopt create",
			mentions: []string{`"nodeName":"lab-01"`, `"runs":"approval","differences":["vcpus: 2 -\u003e 1"]`, "spec.colour", "10.0.0.3/24"},
		},
		"no second machine":          {live: member("a", "", "code: 1, nodename: lab-01"), files: lab(""), verdicts: "create refuse", mentions: []string{"CannotAdopt"}},
		"what the old schema let in": {live: member("a", "vcpus: many", "code: 2"), files: lab(""), verdicts: "create refuse", mentions: []string{"spec.vcpus"}},
		"a stored number that does not decode": {
			live: lab("") + member("a", "vcpus: 9999999999", running), files: lab("domain: example.com"), verdicts: "edit refuse", mentions: []string{"Undecodable", "vcpus"},
		},
		"placeholders": {
			files: strings.Replace(lab("networks: [{network: CHANGEME}]"), "s:1", "CHANGEME.invalid:6443", 1) + member("a", "", ""), verdicts: "refuse refuse",
			mentions: []string{"f:5: spec.bootstrap.k3s.endpoint: it still has the placeholder", "f:5: spec.networks[0].network"},
		},
		"a libvirt host":  {files: libvirt("uri: 'qemu+ssh://u@h:22/system?socket=/run/s', hostKey: k") + member("a", "zone: h", ""), verdicts: "create create"},
		"without its key": {files: libvirt("uri: 'qemu+ssh://u@h/system'"), verdicts: "refuse", mentions: []string{"hostKey is required"}},
		"or unverified":   {files: libvirt("uri: 'qemu+tls://h/system?no_verify=1'"), verdicts: "refuse", mentions: []string{"hosts[0].uri"}},
		"or unencrypted":  {files: libvirt("uri: 'qemu+tcp://h/system'"), verdicts: "refuse", mentions: []string{"hosts[0].uri"}},
		"an adapter there": {
			files: libvirt("uri: 'qemu:///system'") + member("a", "networks: [{network: lan, adapter: e1000}]", ""), verdicts: "create refuse", mentions: []string{"virtio"},
		},
		"text that mentions the placeholder": {files: lab("cloudInit: 'runcmd: [sed -i s/CHANGEME/a/ f]'"), verdicts: "create"},
	} {
		t.Run(name, func(t *testing.T) {
			result := Make(t.Context(), request(t, c.live, c.node, c.files))
			var verdicts []string
			for _, item := range result.Items {
				verdicts = append(verdicts, string(item.Verdict))
			}
			text, _ := json.Marshal(result)
			if got := strings.Join(verdicts, " "); got != c.verdicts {
				t.Errorf("got %s, want %s: %s", got, c.verdicts, text)
			}
			for _, mention := range c.mentions {
				if !strings.Contains(string(text), mention) {
					t.Errorf("%s is not in %s", mention, text)
				}
			}
		})
	}
}
