package bench

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
)

const gateway = "10.8.0.1"

func leased(*environment) {}

func static(w *environment) {
	w.networks = func(i int) []v1alpha1.Network {
		return []v1alpha1.Network{{Network: w.group.Spec.Networks[0].Network, Address: v1alpha1.Address(fmt.Sprintf("10.8.%d.%d/16", 1+i/250, 1+i%250)), Gateway: gateway}}
	}
}

func pooled(w *environment) {
	before := w.group.DeepCopy()
	w.group.Spec.Networks = []v1alpha1.Network{{
		Network: w.group.Spec.Networks[0].Network, Gateway: gateway, Pools: []v1alpha1.AddressPool{{From: "10.8.1.1", To: "10.8.255.1", PrefixLength: 16}},
	}}
	w.Expect(w.cluster.Client.Patch(w.b.Context(), w.group, client.MergeFrom(before))).To(Succeed())
}

// burstCPU returns the manager's CPU seconds for a small fleet whose addresses are set up by prepare.
func burstCPU(b *testing.B, prepare func(*environment)) float64 {
	w := newEnvironment(b, cloudSettings{provider: sandbox.VSphere})
	defer w.close()
	prepare(w)
	m := w.startManager()
	m.settle(1)
	idle := m.cpuSeconds()
	defer m.profileCPU()()
	w.apply(*fleetSize / 10)
	m.settle(0)
	return m.cpuSeconds() - idle
}

// BenchmarkAddresses compares bursts with static and pool addresses to one with DHCP.
func BenchmarkAddresses(b *testing.B) {
	var withDHCP, withStatic, withPool float64
	for b.Loop() {
		withDHCP += burstCPU(b, leased)
		withStatic += burstCPU(b, static)
		withPool += burstCPU(b, pooled)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(withDHCP/float64(b.N), "cpu-s/dhcp")
	b.ReportMetric(withStatic/withDHCP, "static-ratio")
	b.ReportMetric(withPool/withDHCP, "pool-ratio")
}
