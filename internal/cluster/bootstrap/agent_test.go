package bootstrap

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestTokenPinsTheCA(t *testing.T) {
	chain, _, err := cert.GenerateSelfSignedCertKey("leaf.test", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	leaf, rootFile := pem.Decode(chain)
	root, _ := pem.Decode(rootFile)
	for name, test := range map[string]struct {
		bundle string
		hashed []byte
	}{
		"one certificate, by its file":       {string(rootFile), rootFile},
		"also with its last newline dropped": {strings.TrimSpace(string(rootFile)), rootFile},
		"a chain, by its root":               {string(chain), root.Bytes},
		"a chain with no root":               {bundle: strings.Repeat(string(pem.EncodeToMemory(leaf)), 2)},
	} {
		agent, err := Resolver{}.agent(t.Context(), k3s, &v1alpha1.Agent{CABundle: test.bundle}, "id.secret")
		if want := fmt.Sprintf("K10%x::id.secret", sha256.Sum256(test.hashed)); (err != nil) != (test.hashed == nil) || err == nil && agent.Token != want {
			t.Errorf("%s: got %q, %v", name, agent.Token, err)
		}
	}
}

func TestReleasesWithoutBootstrapTokensAreRefused(t *testing.T) {
	for release, refused := range map[string]bool{
		"v1.22.17+k3s1": true, "v1.25.6+k3s1": true, "v1.26.1+k3s1": true, "v1.25.7+k3s1": false, "v1.27.1-rc1+k3s1": false,
	} {
		_, err := Resolver{}.agent(t.Context(), k3s, &v1alpha1.Agent{CABundle: "none", Install: &v1alpha1.Install{Version: release}}, "")
		if err == nil || strings.Contains(err.Error(), "bootstrap token") != refused {
			t.Errorf("%s: got %v", release, err)
		}
	}
}
