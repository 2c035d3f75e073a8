package bootstrap

import (
	"strings"
	"testing"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestCheckNamesTheFieldThatWouldFailInTheGuest(t *testing.T) {
	for want, spec := range map[string]v1alpha1.NodeGroupSpec{
		"spec.sshAuthorizedKeys[1]: this is not a public key": {SSHAuthorizedKeys: []string{"ssh-ed25519 AAAA", "~/.ssh/id_ed25519.pub"}},
		"spec.cloudInit: line 2: the Jinja variable":          {CloudInit: "#!/bin/sh\necho {{ v1.region }}\n"},
	} {
		spec.Bootstrap = &v1alpha1.Bootstrap{External: &v1alpha1.External{ConfigPath: "/etc/join.yaml", Command: []string{"join"}}}
		if err := (Resolver{}).Check(t.Context(), &v1alpha1.NodeGroup{Spec: spec}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
