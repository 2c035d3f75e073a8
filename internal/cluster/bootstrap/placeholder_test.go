package bootstrap

import (
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

const filledIn = "external: {endpoint: 's:1', configPath: /c, command: [sh, -c, 'sed -i s/CHANGEME/a/ /c']}"

func joiningBy(t *testing.T, way string) *v1alpha1.NodeGroup {
	t.Helper()
	var group v1alpha1.NodeGroup
	if err := yaml.UnmarshalStrict([]byte("spec: {controlPlane: {secret: plane}, bootstrap: {"+way+"}}"), &group); err != nil {
		t.Fatal(err)
	}
	return &group
}

// stallsWith wants no error if text is empty.
func stallsWith(err error, text string) bool {
	p := problem.Of(err)
	return p == nil && text == "" || p != nil && text != "" && p.Stalled && strings.Contains(p.Message, text)
}

func TestCheckStallsOnAPlaceholder(t *testing.T) {
	for way, want := range map[string]string{
		"kubeadm: {endpoint: 'CHANGEME:6443'}":                                        "spec.bootstrap.kubeadm.endpoint: it still has the placeholder",
		"k3s: {endpoint: 'CHANGEME.invalid:6443'}":                                    "k3s.endpoint: it still has the placeholder CHANGEME. Replace it with a server's host:port",
		"rke2: {endpoint: 'CHANGEME.invalid:9345'}":                                   "rke2.endpoint",
		"external: {endpoint: 'CHANGEME.invalid:6443', configPath: /c, command: [a]}": "external.endpoint",
		"external: {endpoint: 's:1', configPath: /CHANGEME, command: [a]}":            "external.configPath",
		"external: {endpoint: 's:1', configPath: /c, command: [/CHANGEME]}":           "external.command",
		filledIn: "",
	} {
		if err := (Resolver{}).Check(t.Context(), joiningBy(t, way)); !stallsWith(err, want) {
			t.Errorf("%s: got %v, want %q", way, err, want)
		}
	}
}

func TestControlPlaneStallsOnAPlaceholder(t *testing.T) {
	for want, secret := range map[string]providers.Secret{
		"Secret ns/plane still has the placeholder CHANGEME in token.": {"token": []byte("CHANGEME\n")},
		"in datastore-endpoint, datastore.key.":                        {"token": []byte("t"), datastoreKey: []byte(Placeholder), "datastore.key": []byte(Placeholder)},
		"":                                                             {"token": []byte("t")},
	} {
		plane := ControlPlane{resolver: Resolver{Namespace: "ns"}, group: joiningBy(t, filledIn), secret: secret}
		if err := plane.Check(t.Context(), time.Now()); !stallsWith(err, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
