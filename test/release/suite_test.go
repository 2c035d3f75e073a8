//go:build release

// Package release installs and runs what make dist has written. Run it with make test-release.
package release

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
)

func TestRelease(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	RunSpecs(t, "Release")
}

var (
	ctx     = context.Background()
	example = filepath.Join(sandbox.Root(), "artifacts", "examples", "example.yaml")

	cluster *sandbox.Cluster
	cloud   sandbox.Cloud
	logs    *gbytes.Buffer
)

// startEnvironment starts an empty cluster and a cloud, until the spec or its ordered container ends.
func startEnvironment(provider string) {
	cluster, logs = must(sandbox.StartCluster(ctx, nil)), gbytes.NewBuffer()
	DeferCleanup(cluster.Stop)
	fleet := must(guest.Start(cluster.Config, clock.RealClock{}))
	cloud = must(sandbox.StartCloud(ctx, provider, fleet))
	DeferCleanup(cloud.Close)
	DeferCleanup(fleet.Stop)
	kubectl("label", "namespace", sandbox.Namespace, "pod-security.kubernetes.io/enforce=restricted")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// dist returns the one file in dist/ that matches.
func dist(pattern string) string {
	GinkgoHelper()
	files := must(filepath.Glob(filepath.Join(sandbox.Root(), "dist", pattern)))
	Expect(files).To(HaveLen(1), "run this through make test-release")
	return files[0]
}

func run(dir, program string, args ...string) string {
	GinkgoHelper()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s %v: %s", program, args, out)
	return string(out)
}

func kubectl(args ...string) string {
	GinkgoHelper()
	return must(cluster.Kubectl(ctx, "", args...))
}

func helm(args ...string) string {
	GinkgoHelper()
	return must(cluster.Helm(ctx, args...))
}

func write(content []byte) string {
	file := filepath.Join(GinkgoT().TempDir(), "file.yaml")
	Expect(os.WriteFile(file, content, 0o600)).To(Succeed())
	return file
}

// groupValues returns a values file with a provider's example group and its Secrets.
func groupValues(provider string) string {
	type secret = map[string]string
	values := struct {
		NodeGroups map[string]v1alpha1.NodeGroupSpec `json:"nodeGroups"`
		Secrets    map[string]secret                 `json:"secrets"`
	}{map[string]v1alpha1.NodeGroupSpec{"lab": must(sandbox.ExampleGroup(provider, cloud)).Spec}, map[string]secret{}}
	for name, data := range cloud.Secrets() {
		values.Secrets[name] = secret{}
		for key, value := range data {
			values.Secrets[name][key] = string(value)
		}
	}
	return write(must(yaml.Marshal(values)))
}

func installCharts(provider string, flags ...string) {
	GinkgoHelper()
	helm("install", "managednode-crds", dist("managednode-crds-*.tgz"))
	Expect(cluster.AwaitCRDs(ctx)).To(Succeed())
	helm(append([]string{"install", "managednode-operator", dist("managednode-operator-*.tgz"), "--values", groupValues(provider)}, flags...)...)
	Expect(cluster.AssumeOperator(ctx)).To(Succeed())
}

func startManager(binary string, args ...string) *sandbox.Manager {
	manager := must(cluster.StartManager(binary, io.MultiWriter(logs, GinkgoWriter), args...))
	DeferCleanup(manager.Kill)
	return manager
}

func applyNodes() {
	GinkgoHelper()
	kubectl("apply", "--filename", example)
	kubectl("wait", "--filename", example, "--for=condition=Ready", "--timeout=60s")
	Expect(cloud.Machines()).To(HaveLen(3))
}

func deleteNodes() {
	GinkgoHelper()
	kubectl("delete", "--filename", example, "--timeout=60s")
	Expect(cloud.Leftovers()).To(BeEmpty())
	Expect(kubectl("get", "nodes", "--output=name")).To(BeEmpty())
	Expect(string(logs.Contents())).NotTo(ContainSubstring("is forbidden"))
}
