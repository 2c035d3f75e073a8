package plan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/util/cert"

	"github.com/managednode/operator/internal/cluster/bootstrap"
)

type serverVersion struct{}

func (serverVersion) ServerVersion() (*version.Info, error) {
	return &version.Info{GitVersion: "v1.34.3"}, nil
}

// renderPlan returns as JSON the plan of a group and one node. In groupSpec, JOIN stands for an endpoint and a CA.
func renderPlan(t *testing.T, ca []byte, groupSpec, nodeSpec string, userText bool) string {
	t.Helper()
	groupSpec = strings.ReplaceAll(groupSpec, "JOIN", fmt.Sprintf("endpoint: 's:1', caBundle: %q", ca))
	group := doc("NodeGroup", "lab", "provider: {vsphere: {server: vc, credentialsSecret: s, datacenter: d, template: t}}, "+groupSpec, "")
	req := request(t, "", "", group+member("a", nodeSpec, ""))
	req.Bootstrap, req.CloudInit, req.UserText = bootstrap.Resolver{Version: serverVersion{}}, true, userText
	text, err := json.Marshal(Make(t.Context(), req))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestUserTextIsShownOnlyOnRequest(t *testing.T) {
	ca, _, err := cert.GenerateSelfSignedCertKey("ca.test", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	const external = "bootstrap: {external: {endpoint: 's:1', configPath: /c, "
	for field, c := range map[string]struct{ group, node string }{
		"cloudInit":                          {group: "bootstrap: {k3s: {JOIN}}, cloudInit: 'runcmd: [login hunter2]'"},
		"bootstrap.k3s.extraConfig":          {group: "bootstrap: {k3s: {JOIN, extraConfig: 'a: hunter2'}}"},
		"bootstrap.rke2.extraConfig":         {group: "bootstrap: {rke2: {JOIN, extraConfig: 'a: hunter2'}}"},
		"bootstrap.external.extraConfig":     {group: external + "command: [join], extraConfig: 'a: hunter2'}}"},
		"bootstrap.external.command":         {group: external + "command: [join, hunter2]}}"},
		"bootstrap.kubeadm.kubeletExtraArgs": {group: "bootstrap: {kubeadm: {JOIN, kubeletExtraArgs: {a: hunter2}}}"},
		"controlPlane.extraConfig":           {group: "bootstrap: {k3s: {JOIN}}, controlPlane: {secret: s, extraConfig: 'a: hunter2'}", node: "controlPlane: true"},
	} {
		if text := renderPlan(t, ca, c.group, c.node, false); strings.Contains(text, "hunter2") || !strings.Contains(text, "NodeGroup's "+field) || !strings.Contains(text, `"userData"`) {
			t.Errorf("%s, by default: %s", field, text)
		}
		if text := renderPlan(t, ca, c.group, c.node, true); !strings.Contains(text, "hunter2") || strings.Contains(text, "leaves out") {
			t.Errorf("%s, on request: %s", field, text)
		}
	}

	for _, broken := range []string{"a: *hunter2", "a: !!int hunter2", "a: {[hunter2]: b}", "a: &hunter2 [*hunter2]", "a: hunter2: b", "runcmd: hunter2"} {
		quoted := fmt.Sprintf("%q", "#cloud-config\n"+broken)
		for _, group := range []string{"bootstrap: {k3s: {JOIN}}, cloudInit: " + quoted, "bootstrap: {k3s: {JOIN, extraConfig: " + quoted + "}}"} {
			if text := renderPlan(t, ca, group, "", false); strings.Contains(text, "hunter2") {
				t.Errorf("%s: %s", group, text)
			}
		}
	}
	for _, group := range []string{
		"bootstrap: {k3s: {JOIN}}, cloudInit: {password: hunter2}",
		"bootstrap: {k3s: {JOIN}}, cloudInit: " + strings.Repeat("hunter2", 10_000),
		external + "command: join hunter2}}",
		external + "command: [-hunter2]}}",
		"bootstrap: {kubeadm: {JOIN, kubeletExtraArgs: [--a=hunter2]}}",
	} {
		if text := renderPlan(t, ca, group, "", false); strings.Contains(text, "hunter2") || !strings.Contains(text, `"refuse"`) {
			t.Errorf("%.100s: %.1000s", group, text)
		}
	}
}
