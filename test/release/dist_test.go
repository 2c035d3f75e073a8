//go:build release

package release

import (
	"crypto/x509"
	"encoding/json"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/managednode/operator/test/sandbox"
)

// blob is as much of an OCI index, manifest or configuration as is needed to run an image.
type blob struct {
	Manifests, Layers []descriptor
	Config            struct {
		Digest, User string
		Entrypoint   []string
	}
}

type descriptor struct {
	Digest   string
	Platform struct{ Architecture string }
}

// unpackImage returns the root file system of the image, and its configuration.
func unpackImage(name string) (root string, config blob) {
	layout, root := GinkgoT().TempDir(), GinkgoT().TempDir()
	run(layout, "tar", "-xf", dist(name))
	path := func(digest string) string {
		return filepath.Join(layout, "blobs", strings.Replace(digest, ":", "/", 1))
	}
	read := func(file string) (b blob) {
		Expect(json.Unmarshal(must(os.ReadFile(file)), &b)).To(Succeed())
		return b
	}
	platforms := read(path(read(filepath.Join(layout, "index.json")).Manifests[0].Digest)).Manifests
	Expect(platforms[0].Platform.Architecture).To(Equal(runtime.GOARCH))
	manifest := read(path(platforms[0].Digest))
	for _, layer := range manifest.Layers {
		run(root, "tar", "-xzf", path(layer.Digest))
	}
	return root, read(path(manifest.Config.Digest))
}

var _ = Describe("What make dist writes", func() {
	It("matches its checksums, and answers --version alike", func() {
		Expect(run(dist(""), "sha256sum", "--check", "SHA256SUMS")).To(And(ContainSubstring("install.yaml: OK"), ContainSubstring("image.tar: OK")))
		version := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(dist("managednode-operator-*.tgz")), "managednode-operator-"), ".tgz")
		for _, program := range []string{"manager-linux-*", "kubectl-managednode-linux-*"} {
			Expect(run("/", dist(program), "--version")).To(HaveSuffix(" " + version + "\n"))
		}
		operator, _ := unpackImage("image.tar")
		usage, err := exec.CommandContext(ctx, filepath.Join(operator, "agent")).CombinedOutput()
		Expect(err).To(MatchError("exit status 2"))
		Expect(strings.ToLower(string(usage))).To(ContainSubstring("usage"))
		for _, program := range []string{"karpenter", "cluster-autoscaler"} {
			root, image := unpackImage("image-" + program + ".tar")
			Expect(run("/", filepath.Join(root, image.Config.Entrypoint[0]), "--version")).To(HaveSuffix(" " + version + "\n"))
		}
	})

	It("runs the main job from the image, as its user and with only a pod's files, after install.yaml", func() {
		startEnvironment(sandbox.VSphere)
		kubectl("apply", "--filename", dist("install.yaml"))
		Expect(cluster.AwaitCRDs(ctx)).To(Succeed())
		Expect(cluster.AssumeOperator(ctx)).To(Succeed())
		Expect(admitPod("operator").Spec.Containers[0].Image).To(HavePrefix("managednode-operator:"))
		Expect(cluster.Client.Create(ctx, sandbox.Credentials())).To(Succeed())
		Expect(cluster.Client.Create(ctx, must(sandbox.ExampleGroup(sandbox.VSphere, cloud)))).To(Succeed())

		root, image := unpackImage("image.tar")
		Expect(image.Config.User).To(Equal("65532:65532"))
		Expect(x509.NewCertPool().AppendCertsFromPEM(must(os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt"))))).To(BeTrue())
		account := filepath.Join(root, "var/run/secrets/kubernetes.io/serviceaccount")
		Expect(os.MkdirAll(account, 0o755)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(account, "token"), []byte(cluster.Operator.BearerToken), 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(account, "ca.crt"), cluster.Config.CAData, 0o600)).To(Succeed())

		api := must(url.Parse(cluster.Config.Host))
		cmd := exec.CommandContext(ctx, image.Config.Entrypoint[0], cluster.ManagerArgs()...)
		cmd.Dir, cmd.Env = "/", []string{"KUBERNETES_SERVICE_HOST=" + api.Hostname(), "KUBERNETES_SERVICE_PORT=" + api.Port()}
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Chroot: root, Cloneflags: syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: 65532, HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: 65532, HostID: os.Getgid(), Size: 1}},
		}
		DeferCleanup(must(sandbox.StartProcess(cmd, io.MultiWriter(logs, GinkgoWriter))).Stop)
		applyNodes()
		if hasPolicies() {
			expectAppliedPolicies()
		}
		deleteNodes()
		Expect(string(logs.Contents())).NotTo(ContainSubstring("admission policies"))
	})
})

var _ = It("A manager that is built from a clone runs the main job, with the clone gone", func() {
	dir := GinkgoT().TempDir()
	run(dir, "git", "clone", "--quiet", "file://"+sandbox.Root(), "clone")
	run(filepath.Join(dir, "clone"), "make", "build")
	Expect(os.Rename(filepath.Join(dir, "clone", "bin", "manager"), filepath.Join(dir, "manager"))).To(Succeed())
	Expect(os.RemoveAll(filepath.Join(dir, "clone"))).To(Succeed())
	startEnvironment(sandbox.Bizfly)
	installCharts(sandbox.Bizfly)
	startManager(filepath.Join(dir, "manager"), "--cloud-poll-interval=100ms")
	applyNodes()
	deleteNodes()
})
