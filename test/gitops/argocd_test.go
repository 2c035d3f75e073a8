//go:build gitops

package gitops

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// argoCD returns a function that asks Argo CD's CLI for the health of a live object, with the argocd-cm that the example's component makes.
func argoCD() func(object string) string {
	dir := GinkgoT().TempDir()
	write := func(name, text string) string {
		Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
		return filepath.Join(dir, name)
	}
	Expect(os.CopyFS(filepath.Join(dir, "health"), os.DirFS(filepath.Join(example, "argocd", "health")))).To(Succeed())
	write("kustomization.yaml", "{resources: [base.yaml], components: [health]}")
	write("base.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}}")
	settings := write("argocd-cm.yaml", kubectl("kustomize", dir))
	return func(object string) string {
		cmd := exec.CommandContext(ctx, os.Getenv("ARGOCD"), "admin", "settings", "resource-overrides", "health",
			write("object.yaml", kubectl("get", object, "--output=yaml")), "--argocd-cm-path", settings)
		cmd.Env = isolated(dir)
		out, err := cmd.CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", out)
		_, report, found := strings.Cut(string(out), "STATUS: ")
		Expect(found).To(BeTrue(), "%s", out)
		return strings.Fields(report)[0]
	}
}
