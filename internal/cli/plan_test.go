package cli

import (
	"io"
	"os"
	"strings"
	"testing"
)

func TestPlanReportsFileProblems(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.MkdirAll("nodes/lab", 0o700); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"-f nodes":    "warning: nodes/lab: subfolder skipped; pass -R to read it",
		"-R -f nodes": "error: there is no ManagedNode",
		"--filename=": "error: there is no ManagedNode",
		"--prune":     "error: --prune compares",
	} {
		var stderr strings.Builder
		if code := Run(t.Context(), strings.Fields("plan --kubeconfig none "+args), nil, io.Discard, &stderr); code != 1 || !strings.HasPrefix(stderr.String(), want) {
			t.Errorf("%s: got %d and %q, want %q", args, code, &stderr, want)
		}
	}
}
