//go:build gitops

package gitops

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/test/sandbox"
)

const inFluxSystem = "--namespace=flux-system"

// flux is the real kustomize-controller, with a copy of the example as its repository. The test stands in for source-controller.
type flux struct {
	log                       *gbytes.Buffer
	repository, archives, url string
	commits                   int
}

func startFlux() *flux {
	f := &flux{log: gbytes.NewBuffer(), repository: GinkgoT().TempDir(), archives: GinkgoT().TempDir()}
	Expect(os.CopyFS(f.repository, os.DirFS(example))).To(Succeed())
	server := httptest.NewServer(http.FileServer(http.Dir(f.archives)))
	DeferCleanup(server.Close)
	f.url = server.URL

	program := os.Getenv("FLUX")
	kubectl("apply", "--server-side", "--filename", filepath.Join(filepath.Dir(program), "crds"))
	Expect(cluster.AwaitCRDs(ctx)).To(Succeed())
	kubectl("create", "namespace", "flux-system")
	must(cluster.Kubectl(ctx, `---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: flux-system}, spec: {interval: 1h, url: "https://git.example.com/cluster"}}`,
		"apply", inFluxSystem, "--filename=-"))
	cmd := exec.CommandContext(ctx, program, "--metrics-addr=127.0.0.1:0", "--health-addr=127.0.0.1:0")
	cmd.Env = append(isolated(GinkgoT().TempDir()), "RUNTIME_NAMESPACE=flux-system")
	DeferCleanup(must(sandbox.StartProcess(cmd, io.MultiWriter(f.log, GinkgoWriter))).Kill)
	return f
}

// write sets a file under nodes/.
func (f *flux) write(file, text string) {
	Expect(os.WriteFile(filepath.Join(f.repository, "nodes", file), []byte(text), 0o600)).To(Succeed())
}

// edit changes a file under nodes/, and returns what undoes that.
func (f *flux) edit(file, from, to string) (revert func()) {
	GinkgoHelper()
	text := string(must(os.ReadFile(filepath.Join(f.repository, "nodes", file))))
	Expect(text).To(ContainSubstring(from))
	f.write(file, strings.Replace(text, from, to, 1))
	return func() { f.write(file, text) }
}

func (f *flux) revision() string { return fmt.Sprintf("main@sha1:%040d", f.commits) }

// commit publishes the repository as a new revision.
func (f *flux) commit() {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	Expect(files.AddFS(os.DirFS(f.repository))).To(Succeed())
	Expect(files.Close()).To(Succeed())
	Expect(zipped.Close()).To(Succeed())
	f.commits++
	name := fmt.Sprint(f.commits, ".tar.gz")
	Expect(os.WriteFile(filepath.Join(f.archives, name), archive.Bytes(), 0o600)).To(Succeed())
	kubectl("patch", inFluxSystem, "gitrepository/flux-system", "--subresource=status", "--type=merge", fmt.Sprintf(
		`--patch={"status": {"observedGeneration": 1, "artifact": {"path": %q, "url": %q, "revision": %q, "digest": "sha256:%x", "lastUpdateTime": %q}}}`,
		name, f.url+"/"+name, f.revision(), sha256.Sum256(archive.Bytes()), time.Now().UTC().Format(time.RFC3339)))
}

// result is the Kustomization's Ready condition for the last commit, as "Status Reason: Message".
func (f *flux) result() string {
	var kustomization struct {
		Status struct {
			LastAttemptedRevision string
			Conditions            []metav1.Condition
		}
	}
	Expect(yaml.Unmarshal([]byte(kubectl("get", inFluxSystem, "kustomization/nodes", "--output=json")), &kustomization)).To(Succeed())
	ready := meta.FindStatusCondition(kustomization.Status.Conditions, "Ready")
	if ready == nil || kustomization.Status.LastAttemptedRevision != f.revision() {
		return ""
	}
	return fmt.Sprintf("%s %s: %s", ready.Status, ready.Reason, ready.Message)
}

// land commits, and waits until Flux reports that all is applied and healthy.
func (f *flux) land() {
	GinkgoHelper()
	f.commit()
	Eventually(f.result).Should(HaveSuffix("Applied revision: " + f.revision()))
}

// reconcile does what flux reconcile does.
func (f *flux) reconcile() {
	request := time.Now().Format(time.RFC3339Nano)
	kubectl("annotate", inFluxSystem, "kustomization/nodes", "--overwrite", "reconcile.fluxcd.io/requestedAt="+request)
	kubectl("wait", inFluxSystem, "kustomization/nodes", "--for=jsonpath={.status.lastHandledReconcileAt}="+request, "--timeout=1m")
}
