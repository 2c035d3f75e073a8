// Package conformance tests a provider against the contract in package providers.
package conformance

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega" //nolint:revive // This is test code.

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Subject is a provider and a cloud to test it on.
type Subject struct {
	Factory providers.Factory
	// Options are passed to Factory.New. The suite sets Notify, and fills in the operator's defaults.
	Options providers.Options
	Spec    v1alpha1.Provider
	Secrets map[string]providers.Secret
	// Size and Network are a size and a network that the cloud offers.
	Size    v1alpha1.Size
	Network string
	// LoseReply makes the cloud carry out the next create, and drop its answer.
	// A real cloud has none, and the suite then drops the handle itself.
	LoseReply func()
	// PowerOffGuest acts for a guest that has no operating system, and so cannot follow a request to shut down. It may be nil.
	PowerOffGuest func(*providers.Machine)
	// Leftovers names all that the provider has made and the cloud still holds.
	// A real cloud has none, so only the provider's own list is checked.
	Leftovers func() []string
	// Timeout bounds the wait for any one change.
	Timeout time.Duration
}

const unknownNetwork = "no-such-network"

// Run runs the suite. setUp is called for each test. What a failed test has made is destroyed.
func Run(t *testing.T, setUp func(t *testing.T) Subject) {
	t.Helper()
	tests := map[string]func(*driver){
		"resolves a group, and refuses an unknown network": resolves,
		"takes a machine from nothing to running and back": createsAndDeletes,
		"creates nothing that was not committed":           needsCommit,
		"refuses a bad request before the commit":          refusesEarly,
		"finds its machine after a restart, with no state": survivesRestart,
		"finishes a deletion after a restart":              deletesAcrossRestart,
		"yields one machine when the reply is lost":        survivesLostReply,
		"resizes a machine, where the cloud can":           resizes,
		"checks a replacement in a dry run":                dryRuns,
		"implements what its capabilities say":             matchesCapabilities,
		"keeps the machines of other owners apart":         keepsOwnersApart,
		"keeps a data disk for the next machine":           keepsDisks,
		"adds, grows and detaches a data disk":             with(providers.RetainedDisks, changesDisks),
		"never shares a data disk":                         with(providers.RetainedDisks, keepsDisksApart),
		"keeps machines on different hosts":                with(providers.Spread, choosesHosts),
	}
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		t.Run(name, func(t *testing.T) {
			d := newDriver(t, setUp(t))
			defer d.cleanUp()
			tests[name](d)
			d.Expect(d.list(d.cluster)).To(BeEmpty())
			if d.Leftovers != nil {
				d.Expect(d.Leftovers()).To(BeEmpty())
			}
		})
	}
}

// with runs a test where the cloud has a feature. Elsewhere, the cloud must tell users why not.
func with(feature providers.Feature, test func(*driver)) func(*driver) {
	return func(d *driver) {
		if why, unsupported := d.description.Unsupported[feature]; unsupported {
			d.Expect(why).NotTo(BeEmpty())
			return
		}
		test(d)
	}
}

func resolves(d *driver) {
	scope := d.check().Scope
	d.Expect(scope).NotTo(BeEmpty())
	d.Expect(d.observe(d.request("a").Owner)).To(Equal(providers.Observation{Scope: scope}))

	_, err := d.cloud.Check(d.ctx, []string{unknownNetwork})
	d.Expect(providers.KindOf(err)).To(Equal(providers.Invalid))
	d.Expect(err).To(MatchError(ContainSubstring(unknownNetwork)))
}

func matchesCapabilities(d *driver) {
	_, bootstrapper := d.cloud.(providers.Bootstrapper)
	d.Expect(bootstrapper).To(Equal(d.description.Boot == providers.BootAfterCreate), "a Cloud is a Bootstrapper exactly if Boot is BootAfterCreate")
	_, powerManager := d.cloud.(providers.PowerManager)
	d.Expect(powerManager).To(Equal(d.description.PowerControl), "a Cloud is a PowerManager exactly if PowerControl is set")
	_, adopter := d.cloud.(providers.Adopter)
	_, unsupported := d.description.Unsupported[providers.Adoption]
	d.Expect(adopter).To(Equal(!unsupported), "a Cloud is an Adopter exactly if Adoption is supported")
	_, diskManager := d.cloud.(providers.DiskManager)
	d.Expect(diskManager).To(Equal(d.description.KeepsDisks()), "a Cloud is a DiskManager exactly if RetainedDisks is supported")
	_, spreader := d.cloud.(providers.Spreader)
	_, unsupported = d.description.Unsupported[providers.Spread]
	d.Expect(spreader).To(Equal(!unsupported && !d.description.SpreadsItself), "a Cloud is a Spreader exactly if Spread is supported, and it does not spread by itself")
	_, ruleKeeper := d.cloud.(providers.RuleKeeper)
	d.Expect(ruleKeeper).To(Equal(d.description.SpreadRules), "a Cloud is a RuleKeeper exactly if SpreadRules is set")
	listed := len(d.check().Offerings) > 0
	d.Expect(listed).To(Equal(d.description.Flavors), "Check lists offerings exactly if Flavors is set")

	_, described := d.Factory.Describe(v1alpha1.Provider{})
	d.Expect(described).To(BeFalse(), "Describe accepted settings that are not the provider's")
}

func createsAndDeletes(d *driver) {
	// The longest name that a ManagedNode can have.
	req := d.request(strings.Repeat("a", 253))
	m := d.launch(req)
	d.Expect(m).To(And(HaveField("Owner", req.Owner), HaveField("InstanceUID", req.InstanceUID), HaveField("Flavor", req.Flavor)))
	if req.Zone != "" || !slices.Contains(d.description.Zones, m.Zone) {
		d.Expect(m.Zone).To(Equal(req.Zone), "without a zone, the provider may pick one of its own")
	}
	d.Expect(d.expectedID).To(BeElementOf("", m.ProviderID))
	d.Expect([]string{m.ProviderID, m.SystemUUID, m.Location}).To(HaveEach(Not(BeEmpty())))
	d.Expect(m.Size).To(And(HaveField("VCPUs", req.Size.VCPUs), HaveField("MemorySizeInMb", req.Size.MemorySizeInMb)))
	d.Expect(m.Size.DiskSizeInMb).To(BeNumerically(">=", req.Size.DiskSizeInMb))
	d.Expect(d.list(d.cluster, "b", req.Owner.Name)).To(ConsistOf(req.Owner))
	d.Expect(d.list(d.cluster)).To(HaveLen(1))
	if bootstrapper, ok := d.cloud.(providers.Bootstrapper); ok {
		d.Expect(m).To(And(HaveField("UserDataID", bootData.ID), HaveField("Wiped", false)))
		d.must(func() error { return bootstrapper.WipeUserData(d.ctx, req.Owner) })
		d.Expect(d.machine(req.Owner)).To(And(HaveField("UserDataID", ""), HaveField("Wiped", true)))
	}
	if power, ok := d.cloud.(providers.PowerManager); ok {
		d.must(func() error { return power.SetPower(d.ctx, m, providers.ShutDown) })
		if d.PowerOffGuest != nil {
			d.PowerOffGuest(m)
		}
		for d.machine(req.Owner).Power != providers.Stopped {
			d.awaitNotify()
		}
	}
	d.destroy(req.Owner)
	d.Expect(d.list(d.cluster)).To(BeEmpty())

	next := d.request(req.Owner.Name)
	d.Expect(d.launch(next)).To(And(HaveField("InstanceUID", next.InstanceUID), HaveField("ProviderID", Not(Equal(m.ProviderID)))))
	d.destroy(next.Owner)
}

func needsCommit(d *driver) {
	refusal := errors.New("the intent was not recorded")
	req := d.request("a")
	d.Expect(d.retry(func() error {
		_, err := d.cloud.Create(d.ctx, req, func(context.Context, string) error { return refusal })
		return err
	})).To(BeIdenticalTo(refusal))
	d.records[req.Owner] = &providers.CreateRecord{InstanceUID: req.InstanceUID}
	d.Expect(d.await(req.Owner)).To(And(HaveField("Machines", BeEmpty()), HaveField("OrphanedResources", BeEmpty())))
}

func refusesEarly(d *driver) {
	req := d.request("a")
	req.NICs[0].Network = unknownNetwork
	err := d.send(req)
	d.Expect(providers.KindOf(err)).To(Equal(providers.Invalid), "%v", err)
	d.Expect(d.records).To(BeEmpty(), "a bad request was committed")
}

func survivesRestart(d *driver) {
	req := d.request("a")
	d.Expect(d.send(req)).To(Succeed())
	d.restart()
	m := d.start(req)

	// As after a restore from a backup without status.
	d.restart()
	d.records[req.Owner] = &providers.CreateRecord{Provisioned: true}
	var seen providers.Observation
	d.must(func() (err error) { seen, err = d.cloud.Observe(d.ctx, req.Owner, nil); return err })
	d.Expect(seen.Machines).To(ConsistOf(HaveField("ProviderID", m.ProviderID)))
	d.Expect(seen.Machines[0].InstanceUID).NotTo(BeEmpty())
	d.Expect(req.InstanceUID).To(HavePrefix(seen.Machines[0].InstanceUID))
	d.Expect(d.list(d.cluster)).To(ConsistOf(req.Owner))
	d.destroy(req.Owner)
}

func deletesAcrossRestart(d *driver) {
	req := d.request("a")
	m := d.launch(req)
	d.must(func() error { return d.cloud.Delete(d.ctx, m) })
	d.restart()
	d.destroy(req.Owner)
}

func survivesLostReply(d *driver) {
	req := d.request("a")
	if d.LoseReply == nil {
		d.Expect(d.send(req)).To(Succeed())
		d.records[req.Owner].Handle = ""
	} else {
		d.LoseReply()
		err := d.send(req)
		d.Expect(providers.KindOf(err)).To(Equal(providers.OutcomeUnknown), "%v", err)
	}
	d.restart()
	// Before the create call may be sent again, it must have left a trace.
	window := min(d.description.ResendAfter, d.Timeout)
	d.Eventually(func() bool {
		seen := d.observe(req.Owner)
		return seen.Busy || len(seen.Machines) > 0
	}, window, window/200).Should(BeTrue())
	d.start(req)
	d.Expect(d.list(d.cluster)).To(HaveLen(1))
	d.destroy(req.Owner)
}

func keepsOwnersApart(d *driver) {
	ours, theirs := d.request("a"), d.request("b")
	theirs.Owner = providers.Owner{Cluster: "another-" + uuid.NewString(), Name: ours.Owner.Name}
	m := d.launch(theirs)
	d.records[ours.Owner] = &providers.CreateRecord{Provisioned: true}
	d.Expect(d.await(ours.Owner).Machines).To(BeEmpty())
	d.Expect(d.list(d.cluster, ours.Owner.Name)).To(BeEmpty())

	// Not even the ID of their machine leads to it.
	mistaken := *m
	mistaken.Owner = ours.Owner
	if power, ok := d.cloud.(providers.PowerManager); ok {
		d.Expect(providers.KindOf(d.retry(func() error { return power.SetPower(d.ctx, &mistaken, providers.ShutDown) }))).To(Equal(providers.NotFound))
	}
	d.Expect(providers.KindOf(d.retry(func() error { return d.cloud.Delete(d.ctx, &mistaken) }))).To(Equal(providers.NotFound))
	d.destroy(ours.Owner)
	d.Expect(d.machine(theirs.Owner)).To(HaveField("Power", providers.Running))
	d.destroy(theirs.Owner)
}

func resizes(d *driver) {
	req := d.request("a")
	first := d.launch(req)
	defer d.destroy(req.Owner)
	power, ok := d.cloud.(providers.PowerManager)
	if !ok {
		d.Expect(first.Resizing).To(BeZero())
		return
	}
	local := slices.ContainsFunc(d.check().Offerings, func(o v1alpha1.Offering) bool { return o.DiskSizeInMb > 0 })
	d.Expect(first.Resizing).To(And(HaveField("Cold", true), HaveField("Disk", !local)), "a disk grows unless it comes with the flavor")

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
	if !local {
		size.DiskSizeInMb += 10240
	}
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
