//go:build guest

// Package guest joins real guests, with real cloud-init, kubeadm and kubelet, to a real
// control plane. They run on a real libvirtd, or behind a simulated vCenter. Run it with make test-guest.
package guest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/libvirtd"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

const (
	// The host is .1 on both of the guests' networks.
	frontNet, backNet = "10.77.0.", "10.78.0."
	// apiHost is on neither, so only a custom route leads to the API server.
	apiHost  = "172.30.0.1"
	endpoint = apiHost + ":6443"
	// router leads there. It is on the second network, but in no subnet of a guest.
	router = "169.254.0.1"
	// bootTimeout allows for emulation on a busy host.
	bootTimeout = 10 * time.Minute
)

var bridges = map[string]string{vcenter.StandardNetwork: "front", vcenter.DistributedNetwork: "back"}

var (
	ctx     = context.Background()
	image   = os.Getenv("GUEST_IMAGE")
	dir     string
	cluster *sandbox.Cluster
	vc      *vcenter.Server
	guests  *hypervisor
)

func TestGuests(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	RunSpecs(t, "Real guests")
}

var _ = BeforeSuite(func() {
	ctrl.SetLogger(logr.Discard())
	Expect(image).NotTo(BeEmpty(), "run this through make test-guest")
	Expect(libvirtd.CheckNamespace()).To(Succeed())
	dir = GinkgoT().TempDir()
	ip("link set lo up")
	ip("address add " + apiHost + "/32 dev lo")
	for bridge, network := range map[string]string{"front": frontNet, "back": backNet} {
		ip("link add " + bridge + " type bridge")
		ip("address add " + network + "1/24 dev " + bridge)
		ip("link set " + bridge + " up")
	}
	ip("address add " + router + "/32 dev back")

	cluster = must(sandbox.Attach(ctx, startControlPlane(), dir))
	vc = must(vcenter.Start(ctx))
	DeferCleanup(vc.Close)
	guests = newHypervisor()
	Expect(cluster.Client.Create(ctx, sandbox.Credentials())).To(Succeed())
	manager := cluster.ManagerCommand(filepath.Join(sandbox.Root(), "bin", "manager"))
	manager.SysProcAttr = background()
	DeferCleanup(must(sandbox.StartProcess(manager, logFile("manager"))).Stop)
})

var _ = JustAfterEach(func() {
	if report := CurrentSpecReport(); report.Failed() && report.State != types.SpecStateInterrupted {
		for _, log := range must(filepath.Glob(filepath.Join(dir, "*.log"))) {
			text := must(os.ReadFile(log))
			GinkgoWriter.Printf("--- the end of %s\n%s\n", filepath.Base(log), text[max(0, len(text)-5000):])
		}
	}
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func run(program string, args ...string) string {
	GinkgoHelper()
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s %v: %s", program, args, out)
	return string(out)
}

func ip(words string) {
	GinkgoHelper()
	run("ip", strings.Fields(words)...)
}

func asset(name string) string { return filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), name) }

func write(name, content string) string {
	GinkgoHelper()
	file := filepath.Join(dir, name)
	Expect(os.MkdirAll(filepath.Dir(file), 0o700)).To(Succeed())
	Expect(os.WriteFile(file, []byte(content), 0o600)).To(Succeed())
	return file
}

func logFile(name string) *os.File {
	file := must(os.Create(filepath.Join(dir, name+".log")))
	DeferCleanup(file.Close)
	return file
}
