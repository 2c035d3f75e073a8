//go:build libvirt

// Package libvirt tests the libvirt provider against real libvirtd daemons, with real QEMU domains that have an empty disk. Run it with make test-libvirt.
package libvirt

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/libvirt"
	"github.com/managednode/operator/test/sandbox/libvirtd"
)

const (
	base    = "base.qcow2"
	network = "lan"
	bridge  = "bridge:br0"
	timeout = time.Minute
)

var (
	ctx = context.Background()
	// The tests share two hosts, and each leaves them as it found them.
	hostA, hostB *libvirtd.Host
	smallest     = v1alpha1.Size{VCPUs: 1, MemorySizeInMb: 512, DiskSizeInMb: 1024}
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	if err := libvirtd.CheckNamespace(); err != nil {
		panic(err)
	}
	// libvirtd listens on loopback only if there is another address too.
	for _, command := range []string{"link set lo up", "link add br0 up type bridge", "address add 10.79.0.1/24 dev br0"} {
		run("ip", strings.Fields(command)...)
	}
	hostA = startHost("a")
	defer hostA.Close()
	hostB = startHost("b")
	defer hostB.Close()
	m.Run()
}

func startHost(name string) *libvirtd.Host {
	h := must(libvirtd.Start(ctx, name))
	run("qemu-img", "create", "-f", "qcow2", filepath.Join(h.PoolDir(), base), "64M")
	check(h.AddNetwork(ctx, network, "<forward mode='bridge'/><bridge name='br0'/>"))
	return h
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func run(program string, args ...string) {
	if out, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%s %v: %v: %s", program, args, err, out))
	}
}

func virsh(h *libvirtd.Host, args ...string) string { return must(h.Virsh(ctx, args...)) }

func leftovers() []string {
	return append(must(hostA.Leftovers(ctx, base)), must(hostB.Leftovers(ctx, base))...)
}

func providerOn(hosts ...v1alpha1.LibvirtHost) v1alpha1.Provider {
	return v1alpha1.Provider{Libvirt: &v1alpha1.Libvirt{Hosts: hosts, BaseVolume: base}}
}

func newGomega(t *testing.T) *WithT {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(timeout)
	g.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	return g
}

// open returns a group's cloud, as a manager that has just started has it.
func open(t *testing.T, spec v1alpha1.Provider, secret providers.Secret) providers.Cloud {
	provider := libvirt.Factory.New(providers.Options{Clock: clock.RealClock{}, Notify: func(providers.Owner) {}})
	t.Cleanup(provider.Shutdown)
	spec.Libvirt.CredentialsSecret = "keys"
	return must(provider.Open("lab", spec, map[string]providers.Secret{"keys": secret}))
}
