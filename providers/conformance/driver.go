package conformance

import (
	"cmp"
	"context"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega" //nolint:revive // This is test code.
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

var bootData = providers.BootData{ID: "boot-1", UserData: []byte("#cloud-config\n"), Metadata: []byte("instance-id: conformance\n")}

// driver uses a provider as the controller does. It never polls, so a change that is not reported through Notify fails the test.
type driver struct {
	*WithT
	Subject
	t *testing.T
	// ctx outlasts the test, for the clean-up.
	ctx context.Context //nolint:containedctx // A driver lives for one test.
	// cluster keeps this test's machines apart from all others in the cloud.
	cluster     string
	description providers.Description
	provider    providers.Provider
	cloud       providers.Cloud
	notified    chan struct{}
	// expectedID is the provider ID that the last create call returned, or empty.
	expectedID string
	// records has what the controller would have recorded for each owner.
	records map[providers.Owner]*providers.CreateRecord
}

func newDriver(t *testing.T, subject Subject) *driver {
	t.Helper()
	d := &driver{
		WithT: NewWithT(t), Subject: subject, t: t, ctx: context.WithoutCancel(t.Context()),
		cluster: "conformance-" + uuid.NewString(), records: map[providers.Owner]*providers.CreateRecord{},
	}
	var described bool
	d.description, described = d.Factory.Describe(d.Spec)
	d.Expect(described).To(BeTrue(), "the settings are for another provider")
	d.Options.Clock = cmp.Or[clock.Clock](d.Options.Clock, clock.RealClock{})
	d.Options.PollInterval = cmp.Or(d.Options.PollInterval, providers.DefaultPollInterval)
	d.Options.MaxClones = cmp.Or(d.Options.MaxClones, providers.DefaultMaxClones)
	t.Cleanup(func() { d.provider.Shutdown() })
	d.restart()
	return d
}

func (d *driver) restart() {
	if d.provider != nil {
		d.provider.Shutdown()
	}
	notified := make(chan struct{}, 1)
	d.Options.Notify = func(providers.Owner) {
		select {
		case notified <- struct{}{}:
		default:
		}
	}
	d.provider, d.notified = d.Factory.New(d.Options), notified
	secrets := map[string]providers.Secret{}
	for _, name := range d.description.Secrets {
		d.Expect(d.Secrets).To(HaveKey(name))
		secrets[name] = d.Secrets[name]
	}
	var err error
	d.cloud, err = d.provider.Open("conformance", d.Spec, secrets)
	d.Expect(err).NotTo(HaveOccurred())
}

// retry repeats a call that the provider or the cloud has queued or throttled.
func (d *driver) retry(call func() error) (err error) {
	d.Eventually(func() providers.Kind {
		err = call()
		return providers.KindOf(err)
	}, d.Timeout, d.Timeout/200).ShouldNot(BeElementOf(providers.Queued, providers.Throttled))
	return err
}

func (d *driver) must(call func() error) { d.Expect(d.retry(call)).To(Succeed()) }

func (d *driver) check() (info providers.GroupInfo) {
	d.must(func() (err error) { info, err = d.cloud.Check(d.ctx, []string{d.Network}); return err })
	return info
}

func (d *driver) request(name string) providers.CreateRequest {
	req := providers.CreateRequest{
		Owner: providers.Owner{Cluster: d.cluster, Name: name}, InstanceUID: uuid.NewString(),
		Name: d.cluster[:len("conformance-")+8] + "-" + name[:1], Size: d.Size,
		NICs: []providers.NIC{{Network: d.Network, Field: "spec.networks[0]", Primary: true}},
		// On a real cluster, no workload may land on the node.
		Join: providers.Join{Taints: []v1alpha1.Taint{{Key: "conformance", Effect: "NoSchedule"}}},
	}
	if d.description.Boot == providers.BootWithCreate {
		req.Boot = func(providers.BootFacts) (providers.BootData, error) { return bootData, nil }
	}
	if d.description.Flavors {
		offerings := slices.DeleteFunc(slices.Clone(d.check().Offerings), func(o v1alpha1.Offering) bool {
			return o.VCPUs < d.Size.VCPUs || o.MemorySizeInMb < d.Size.MemorySizeInMb || len(o.Zones) == 0 || o.OnRequest ||
				o.DiskSizeInMb > 0 && o.DiskSizeInMb < d.Size.DiskSizeInMb
		})
		d.Expect(offerings).NotTo(BeEmpty(), "no offering fits")
		o := slices.MinFunc(offerings, func(a, b v1alpha1.Offering) int {
			return int((a.VCPUs-b.VCPUs)<<12 + a.MemorySizeInMb - b.MemorySizeInMb)
		})
		req.Flavor, req.Zone, req.Size.VCPUs, req.Size.MemorySizeInMb = o.Name, o.Zones[0], o.VCPUs, o.MemorySizeInMb
		req.Size.DiskSizeInMb = cmp.Or(o.DiskSizeInMb, req.Size.DiskSizeInMb)
	}
	return req
}

// send records the create call as the controller does, and returns Create's error.
func (d *driver) send(req providers.CreateRequest) error {
	return d.retry(func() error {
		result, err := d.cloud.Create(d.ctx, req, func(_ context.Context, providerState string) error {
			d.records[req.Owner] = &providers.CreateRecord{InstanceUID: req.InstanceUID, ProviderState: providerState}
			return nil
		})
		if err == nil {
			d.Expect(d.records).To(HaveKey(req.Owner), "the create call was not committed")
			d.records[req.Owner].Handle, d.expectedID = result.Handle, result.ProviderID
		}
		return err
	})
}

func (d *driver) list(cluster string, known ...string) (owners []providers.Owner) {
	d.must(func() (err error) { owners, err = d.cloud.List(d.ctx, cluster, known); return err })
	return owners
}

func (d *driver) observe(owner providers.Owner) (seen providers.Observation) {
	record := d.records[owner]
	d.must(func() (err error) { seen, err = d.cloud.Observe(d.ctx, owner, record); return err })
	if record != nil && len(seen.Machines) > 0 {
		record.Provisioned, record.Handle, record.ProviderState = true, "", seen.Machines[0].ProviderState
	}
	return seen
}

func (d *driver) awaitNotify() {
	d.Eventually(d.notified, d.Timeout).Should(Receive(), "Notify was not called")
}

// await returns the first observation in which the cloud is not busy.
func (d *driver) await(owner providers.Owner) providers.Observation {
	for deadline := time.Now().Add(d.Timeout); ; d.awaitNotify() {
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
		if bootstrapper, ok := d.cloud.(providers.Bootstrapper); ok {
			d.must(func() error {
				return bootstrapper.Boot(d.ctx, req, func(_ *providers.Machine, macs []string) (providers.BootData, error) {
					d.Expect(macs).To(And(HaveLen(len(req.NICs)), HaveEach(Not(BeEmpty()))))
					return bootData, nil
				})
			})
		}
		d.awaitNotify()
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
		switch collector, _ := d.cloud.(providers.GarbageCollector); {
		case len(seen.Machines) > 0:
			d.must(func() error { return d.cloud.Delete(d.ctx, seen.Machines[0]) })
		case len(seen.OrphanedResources) > 0:
			d.must(func() error { return collector.CollectGarbage(d.ctx, owner, *d.records[owner]) })
		default:
			delete(d.records, owner)
			return
		}
	}
}

// cleanUp destroys what a failed test has left.
func (d *driver) cleanUp() {
	for owner := range d.records {
		d.t.Logf("Removing what was made for %s", owner)
		d.destroy(owner)
	}
	if d.t.Failed() && d.description.KeepsDisks() {
		d.deleteDisks(d.cluster)
	}
}
