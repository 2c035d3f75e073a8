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
	power, ok := d.cloud.(providers.PowerManager)
	if !ok {
		d.Expect(first.Resizing).To(BeZero())
		return
	}
	d.Expect(first.Resizing).To(And(HaveField("Cold", true), HaveField("Disk", true)))

	// until repeats a step, with a restart after each, until the machine is as wanted.
	m := first
	until := func(done func() bool, step func(providers.PowerManager) error) {
		for i := 0; !done(); i++ {
			d.Expect(i).To(BeNumerically("<", maxSteps))
			d.must(func() error { return step(power) })
			m = d.machine(req.Owner)
			d.restart()
			power, _ = d.cloud.(providers.PowerManager)
		}
	}
	size := m.Size
	size.DiskSizeInMb += 10240
	until(func() bool { return m.Size == size }, func(r providers.PowerManager) error { return r.Resize(d.ctx, m, size, m.Flavor) })
	d.Expect(m.Power).To(Equal(providers.Running))

	d.Size = v1alpha1.Size{VCPUs: size.VCPUs + 1, MemorySizeInMb: size.MemorySizeInMb + 1024, DiskSizeInMb: size.DiskSizeInMb}
	bigger := d.request("a")
	until(func() bool { return m.Power == providers.Stopped }, func(r providers.PowerManager) error { return r.SetPower(d.ctx, m, providers.PowerOff) })
	until(func() bool { return m.Size == bigger.Size }, func(r providers.PowerManager) error { return r.Resize(d.ctx, m, bigger.Size, bigger.Flavor) })
	until(func() bool { return m.Power == providers.Running }, func(r providers.PowerManager) error { return r.SetPower(d.ctx, m, providers.PowerOn) })
	d.must(func() error { return power.SetPower(d.ctx, m, providers.Reset) })
	d.Expect(d.machine(req.Owner)).To(And(
		HaveField("Power", providers.Running), HaveField("ProviderID", first.ProviderID), HaveField("InstanceUID", req.InstanceUID), HaveField("Size", bigger.Size)))
}

func dryRuns(d *driver) {
	req := d.request("a")
	m := d.launch(req)
	d.Expect(m.Disks).To(ContainElement(v1alpha1.ActualDisk{Name: "root", SizeInMb: int64(m.Size.DiskSizeInMb)}), "a Replace must list what it destroys")
	next := d.request("a")
	next.DryRun = true
	commits := 0
	count := func(context.Context, string) error { commits++; return errors.New("a dry run called commit") }
	for _, commit := range []providers.Commit{count, nil} {
		var result providers.CreateResult
		d.must(func() (err error) { result, err = d.cloud.Create(d.ctx, next, commit); return err })
		d.Expect(commits).To(BeZero(), "a dry run called commit")
		d.Expect(result).To(BeZero())
	}
	d.Expect(d.machine(req.Owner).ProviderID).To(Equal(m.ProviderID))
	d.destroy(req.Owner)
}
