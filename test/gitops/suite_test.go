//go:build gitops

// Package gitops runs Flux's kustomize-controller and Argo CD's CLI on artifacts/gitops. Run it with make test-gitops.
package gitops

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
)

func TestGitOps(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	RunSpecs(t, "GitOps")
}

var (
	ctx     = context.Background()
	example = filepath.Join(sandbox.Root(), "artifacts", "gitops")

	cluster *sandbox.Cluster
	cloud   sandbox.Cloud
	fleet   *guest.Fleet
)

var _ = BeforeSuite(func() {
	cluster = must(sandbox.StartCluster(ctx, func(c *sandbox.Cluster, ctx context.Context) error { return c.InstallChart(ctx) }))
	DeferCleanup(cluster.Stop)
	fleet = must(guest.Start(cluster.Config, clock.RealClock{}))
	cloud = must(sandbox.StartCloud(ctx, sandbox.VSphere, fleet))
	DeferCleanup(cloud.Close)
	DeferCleanup(fleet.Stop)
	Expect(cluster.Client.Create(ctx, sandbox.Credentials())).To(Succeed())
	DeferCleanup(must(cluster.StartManager(filepath.Join(sandbox.Root(), "bin", "manager"), GinkgoWriter)).Kill)
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func kubectl(args ...string) string {
	GinkgoHelper()
	return must(cluster.Kubectl(ctx, "", args...))
}

// isolated is the whole environment of a tool, so that it knows no cluster but the sandbox, and no cloud.
func isolated(home string) []string {
	return []string{"HOME=" + home, "TMPDIR=" + home, "KUBECONFIG=" + cluster.Kubeconfig, "AWS_EC2_METADATA_DISABLED=true"}
}
