package conformance

import (
	"context"
	"errors"

	. "github.com/onsi/gomega" //nolint:revive // This is test code.

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

func resizes(d *driver) {
	req := d.request("a")
	first := d.launch(req)
	defer d.destroy(req.Owner)
	resizer, ok := d.cloud.(providers.Resizer)
	if !ok {
		d.Expect(first.Resizing).To(BeZero())
		return
	}
	d.Expect(first.Resizing).To(And(HaveField("Cold", true), HaveField("Disk", true)))

	// until repeats a step, with a restart after each, until the machine is as wanted.
	m := first
	until := func(done func() bool, step func(providers.Resizer) error) {
		for i := 0; !done(); i++ {
			d.Expect(i).To(BeNumerically("<", maxSteps))
			d.must(func() error { return step(resizer) })
			m = d.machine(req.Owner)
			d.restart()
			resizer, _ = d.cloud.(providers.Resizer)
		}
	}
	size := m.Size
	size.DiskSizeInMb += 10240
	until(func() bool { return m.Size == size }, func(r providers.Resizer) error { return r.Resize(d.ctx, m, size, m.Flavor) })
	d.Expect(m.Power).To(Equal(providers.Running))

	d.Size = v1alpha1.Size{VCPUs: size.VCPUs + 1, MemorySizeInMb: size.MemorySizeInMb + 1024, DiskSizeInMb: size.DiskSizeInMb}
	bigger := d.request("a")
	until(func() bool { return m.Power == providers.Stopped }, func(r providers.Resizer) error { return r.PowerOff(d.ctx, m) })
	until(func() bool { return m.Size == bigger.Size }, func(r providers.Resizer) error { return r.Resize(d.ctx, m, bigger.Size, bigger.Flavor) })
	until(func() bool { return m.Power == providers.Running }, func(r providers.Resizer) error { return r.PowerOn(d.ctx, m) })
	d.must(func() error { return resizer.Reset(d.ctx, m) })
	d.Expect(d.machine(req.Owner)).To(And(
		HaveField("Power", providers.Running), HaveField("ProviderID", first.ProviderID), HaveField("InstanceUID", req.InstanceUID), HaveField("Size", bigger.Size)))
}

func rehearses(d *driver) {
	req := d.request("a")
	m := d.launch(req)
	d.Expect(m.Disks).To(ContainElement(v1alpha1.ActualDisk{Name: "root", SizeInMb: int64(m.Size.DiskSizeInMb)}), "a Replace must list what it destroys")
	refusal, next := errors.New("only a rehearsal"), d.request("a")
	next.DryRun = true
	d.Expect(d.patiently(func() error {
		_, err := d.cloud.Create(d.ctx, next, func(context.Context, string) error { return refusal })
		return err
	})).To(BeIdenticalTo(refusal))
	d.Expect(d.machine(req.Owner).ProviderID).To(Equal(m.ProviderID))
	d.destroy(req.Owner)
}
