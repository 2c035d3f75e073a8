package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
)

// connect only builds a client, so nothing is dialed.
func TestConnectNeedsAConfiguredCluster(t *testing.T) {
	const proxy = "{clusters: [{name: c, cluster: {server: 'http://localhost:8080'}}], contexts: [{name: x, context: {cluster: c}}]"
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for name, c := range map[string]struct {
		kubeconfig string
		flags      []string
		ok         bool
	}{
		"nothing":            {},
		"no current context": {kubeconfig: proxy + "}"},
		"a current context":  {kubeconfig: proxy + ", current-context: x}", ok: true},
		"--context":          {kubeconfig: proxy + "}", flags: []string{"--context=x"}, ok: true},
		"--server":           {flags: []string{"--server=http://localhost:8080"}, ok: true},
	} {
		path := filepath.Join(t.TempDir(), "config")
		if err := os.WriteFile(path, []byte(c.kubeconfig), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd := &cobra.Command{}
		target := newCluster(cmd)
		if err := cmd.ParseFlags(append(c.flags, "--kubeconfig", path)); err != nil {
			t.Fatal(err)
		}
		if err := target.connect(cmd, nil); (err == nil) != c.ok {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
