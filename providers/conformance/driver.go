package conformance

import (
	"context"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega" //nolint:revive // This is test code.

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

var bootData = providers.BootData{ID: "boot-1", UserData: []byte("#cloud-config\n"), Metadata: []byte("instance-id: conformance\n")}

// driver uses a provider as the controller does. It never polls, so a change that is not announced fails the test.
type driver struct {
	*WithT
	Subject
	t *testing.T
	// ctx outlasts the test, for the clean-up.
	ctx context.Context //nolint:containedctx // A driver lives for one test.
	// cluster keeps this test's machines apart from all others in the cloud.
	cluster  string
	provider providers.Provider
	cloud    providers.Cloud
	woken    chan struct{}
	// promised is the ID that the last order was promised, or empty.
	promised string
	// orders has what the controller would have recorded for each owner.
	orders map[providers.Owner]*providers.CreateRecord
}

func newDriver(t *testing.T, subject Subject) *driver {
	t.Helper()
	d := &driver{
		WithT: NewWithT(t), Subject: subject, t: t, ctx: context.WithoutCancel(t.Context()),
		cluster: "conformance-" + uuid.NewString(), orders: map[providers.Owner]*providers.CreateRecord{},
	}
	t.Cleanup(func() { d.provider.Shutdown() })
	d.restart()
	return d
}

func (d *driver) restart() {
	if d.provider != nil {
		d.provider.Shutdown()
	}
	woken := make(chan struct{}, 1)
	d.provider, d.woken = d.New(), woken
	d.provider.Listen(func(providers.Owner) {
		select {
		case woken <- struct{}{}:
		default:
		}
	})
	d.Expect(d.provider.Serves(d.Spec)).To(BeTrue())
	secrets := map[string]providers.Secret{}
	for _, name := range d.provider.SecretNames(d.Spec) {
		d.Expect(d.Secrets).To(HaveKey(name))
		secrets[name] = d.Secrets[name]
	}
	var err error
	d.cloud, err = d.provider.Open("conformance", d.Spec, secrets)
	d.Expect(err).NotTo(HaveOccurred())
}

// patiently repeats a call that the provider or the cloud has put off.
func (d *driver) patiently(call func() error) (err error) {
	d.Eventually(func() providers.Kind {
		err = call()
		return providers.KindOf(err)
	}, d.Timeout, d.Timeout/200).ShouldNot(BeElementOf(providers.Queued, providers.Throttled))
	return err
}

func (d *driver) must(call func() error) { d.Expect(d.patiently(call)).To(Succeed()) }

func (d *driver) request(name string) providers.CreateRequest {
	req := providers.CreateRequest{
		Owner: providers.Owner{Cluster: d.cluster, Name: name}, InstanceUID: uuid.NewString(),
		Name: d.cluster[:len("conformance-")+8] + "-" + name[:1], Size: d.Size,
		NICs: []providers.NIC{{Network: d.Network, Field: "spec.networks[0]", Primary: true}},
		// On a real cluster, no workload may land on the node.
		Join: providers.Join{Taints: []v1alpha1.Taint{{Key: "conformance", Effect: "NoSchedule"}}},
	}
	if _, later := d.cloud.(providers.Bootstrapper); !later && !d.cloud.Traits().JoinsNodes {
		req.Boot = func([]netip.Prefix) (providers.BootData, error) { return bootData, nil }
	}
	if catalog, ok := d.cloud.(providers.Catalog); ok {
		var offerings []v1alpha1.Offering
		d.must(func() (err error) { offerings, err = catalog.Offerings(d.ctx); return err })
		offerings = slices.DeleteFunc(slices.Clone(offerings), func(o v1alpha1.Offering) bool {
			return o.VCPUs < d.Size.VCPUs || o.MemorySizeInMb < d.Size.MemorySizeInMb || len(o.Zones) == 0
		})
		d.Expect(offerings).NotTo(BeEmpty(), "no offering fits")
		o := slices.MinFunc(offerings, func(a, b v1alpha1.Offering) int {
			return int((a.VCPUs-b.VCPUs)<<12 + a.MemorySizeInMb - b.MemorySizeInMb)
		})
		req.Flavor, req.Zone, req.Size.VCPUs, req.Size.MemorySizeInMb = o.Name, o.Zones[0], o.VCPUs, o.MemorySizeInMb
	}
	return req
}

// send records the order as the controller does, and returns Create's error.
func (d *driver) send(req providers.CreateRequest) error {
	return d.patiently(func() error {
		handle, err := d.cloud.Create(d.ctx, req, func(_ context.Context, providerState string) error {
			d.orders[req.Owner] = &providers.CreateRecord{InstanceUID: req.InstanceUID, ProviderState: providerState}
			return nil
		})
		if err == nil {
			d.Expect(d.orders).To(HaveKey(req.Owner), "the order was not committed")
			d.orders[req.Owner].Handle = handle
			if promiser, ok := d.cloud.(providers.Promiser); ok {
				d.promised = promiser.Promise(req, handle)
			}
		}
		return err
	})
}

func (d *driver) list(cluster string, known ...string) (owners []providers.Owner) {
	d.must(func() (err error) { owners, err = d.cloud.List(d.ctx, cluster, known); return err })
	return owners
}

func (d *driver) observe(owner providers.Owner) (seen providers.Observation) {
	order := d.orders[owner]
	d.must(func() (err error) { seen, err = d.cloud.Observe(d.ctx, owner, order); return err })
	if order != nil && len(seen.Machines) > 0 {
		order.Provisioned, order.Handle, order.ProviderState = true, "", seen.Machines[0].ProviderState
	}
	return seen
}

func (d *driver) sleep() {
	d.Eventually(d.woken, d.Timeout).Should(Receive(), "no change was announced")
}

// await returns the first observation in which the cloud is not busy.
func (d *driver) await(owner providers.Owner) providers.Observation {
	for deadline := time.Now().Add(d.Timeout); ; d.sleep() {
		if seen := d.observe(owner); !seen.Busy {
			return seen
		}
		d.Expect(time.Now()).To(BeTemporally("<", deadline), "the cloud stays busy")
	}
}

// machine returns owner's one machine, once the cloud is not busy.
func (d *driver) machine(owner providers.Owner) *providers.Machine {
	seen := d.await(owner)
	d.Expect(seen.Failure).NotTo(HaveOccurred())
	d.Expect(seen.Machines).To(HaveLen(1))
	return seen.Machines[0]
}

// maxSteps is more than any provider needs to start or destroy a machine.
const maxSteps = 10

func (d *driver) start(req providers.CreateRequest) *providers.Machine {
	m := d.machine(req.Owner)
	for step := 0; m.Power != providers.Running; step++ {
		d.Expect(step).To(BeNumerically("<", maxSteps))
		d.Expect(m.Fault).NotTo(HaveOccurred())
		if booter, ok := d.cloud.(providers.Bootstrapper); ok {
			d.must(func() error {
				return booter.Boot(d.ctx, req, func(_ *providers.Machine, macs []string) (providers.BootData, error) {
					d.Expect(macs).To(And(HaveLen(len(req.NICs)), HaveEach(Not(BeEmpty()))))
					return bootData, nil
				})
			})
		}
		d.sleep()
		m = d.machine(req.Owner)
	}
	return m
}

func (d *driver) launch(req providers.CreateRequest) *providers.Machine {
	d.Expect(d.send(req)).To(Succeed())
	return d.start(req)
}

// destroy removes all that the cloud holds for owner.
func (d *driver) destroy(owner providers.Owner) {
	for step := 0; ; step++ {
		d.Expect(step).To(BeNumerically("<", maxSteps))
		seen := d.await(owner)
		switch sweeper, _ := d.cloud.(providers.GarbageCollector); {
		case len(seen.Machines) > 0:
			d.must(func() error { return d.cloud.Delete(d.ctx, seen.Machines[0]) })
		case len(seen.OrphanedResources) > 0:
			d.must(func() error { return sweeper.CollectGarbage(d.ctx, owner, *d.orders[owner]) })
		default:
			delete(d.orders, owner)
			return
		}
	}
}

// tidy destroys what a failed test has left.
func (d *driver) tidy() {
	for owner := range d.orders {
		d.t.Logf("Removing what was made for %s", owner)
		d.destroy(owner)
	}
}
