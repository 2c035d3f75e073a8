package aws_test

import (
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/aws"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func TestALaunchThatIsSentAgainMakesNoSecondInstance(t *testing.T) {
	r := newRig(t)
	req, show := r.request("one token"), r.fake.Hide()
	r.fake.LoseReply()
	r.Expect(r.create(req)).To(beOfKind(providers.OutcomeUnknown))
	r.restart()

	elsewhere := req
	elsewhere.Zone = fake.ZoneB
	r.Expect(r.create(elsewhere)).To(beOfKind(providers.Queued, fake.ZoneA), "the token would not count there")
	r.Expect(r.create(req)).To(Succeed())
	req.Boot = r.request("another token").Boot
	r.Expect(r.create(req)).To(Succeed())
	r.record.Age = 30 * time.Minute
	r.Consistently(r.observe).Should(And(HaveField("Busy", true), HaveField("Failure", Not(HaveOccurred()))))
	show()
	r.machine()
	r.Expect(r.fake.Instances()).To(HaveLen(1))
}

func TestALaunchThatIsSoldOutWhenSentAgainMovesOnAtOnce(t *testing.T) {
	r := newRig(t)
	req := r.request("")
	r.fake.Reject("ec2:RunInstances", http.StatusBadGateway, "Odd", "")
	r.Expect(r.create(req)).To(beOfKind(providers.OutcomeUnknown))
	r.fake.Reject("ec2:RunInstances", 0, "", "")
	r.fake.SellOut(req.Flavor, req.Zone)
	r.Expect(r.create(req)).To(beOfKind(providers.SoldOut))
	req.Zone = fake.ZoneB
	r.Expect(r.launch(req)).To(HaveField("Zone", fake.ZoneB))
}

func TestAVolumeThatItsKeyMakesVanishIsReported(t *testing.T) {
	r := newRig(t)
	r.spec.VolumeTypes = []v1alpha1.EBSVolumeType{{Name: "secret", KMSKeyID: fake.DeniedKey}}
	req := providers.DiskRequest{Cluster: owner.Cluster, Tag: providers.NewDiskTag(owner, "uid", "lab", "data"), SizeInMb: 1024, Zone: fake.ZoneA}
	r.Expect(r.cloud().CreateDisk(t.Context(), req)).To(Succeed())
	r.Eventually(r.fake.Volumes).Should(BeEmpty())
	r.pass(6 * time.Minute)
	r.Expect(r.cloud().Disks(t.Context(), providers.DiskQuery{Owner: owner})).To(HaveField("Disks", BeEmpty()))
	r.Expect(r.cloud().CreateDisk(t.Context(), req)).To(beOfKind(providers.Invalid, fake.DeniedKey))
	r.spec.VolumeTypes[0].KMSKeyID = "alias/allowed"
	r.Expect(r.cloud().CreateDisk(t.Context(), req)).To(Succeed())
}

func TestALaunchWhoseInstanceIsGoneFails(t *testing.T) {
	r := newRig(t)
	req := r.request("")
	r.fake.FailNext(iaas.Vanishes)
	r.fake.LoseReply()
	r.Expect(r.create(req)).NotTo(Succeed())
	r.Eventually(r.observe).Should(HaveField("Failure", beOfKind(providers.Failed, "Server.InternalError")))

	r.fake.Purge()
	r.restart()
	r.Expect(r.create(req)).To(Succeed())
	r.Eventually(r.observe).Should(HaveField("Failure", beOfKind(providers.Failed, "no longer lists")), "or its token would be sent for ever")
}

func TestAnInstanceThatReadsMissIsNotGoneUntilLagCannotExplainIt(t *testing.T) {
	r := newRig(t)
	r.launch(r.request(""))
	missing := func() error { _, err := r.observe(); return err }
	for range 2 {
		show := r.fake.Hide()
		r.Eventually(missing).Should(beOfKind(providers.Queued, "reads lag"))
		r.pass(4 * time.Minute)
		r.Consistently(missing).Should(beOfKind(providers.Queued))
		show()
		r.Eventually(missing).Should(Succeed())
		r.Consistently(missing).Should(Succeed())
	}
	defer r.fake.Hide()()
	r.Eventually(missing).Should(HaveOccurred())
	r.pass(5 * time.Minute)
	r.Expect(r.observe()).To(HaveField("Gone", "EC2 no longer lists the instance"))
	r.restart()
	r.record.Gone = true
	r.Expect(r.observe()).To(HaveField("Machines", BeEmpty()))
}

func TestOldReadsTakeNothingBack(t *testing.T) {
	r := newRig(t)
	r.fake.SetQuirks(fake.Quirks{Lag: 300 * time.Millisecond})
	// holds fails on any observation that the controller would act on, and that does not match.
	holds := func(matcher OmegaMatcher) {
		r.Consistently(func() bool {
			seen, err := r.observe()
			matches, _ := matcher.Match(seen)
			return providers.KindOf(err) == providers.Queued || seen.Busy || err == nil && matches
		}, 500*time.Millisecond, interval).Should(BeTrue())
	}
	r.Expect(r.create(r.request(""))).To(Succeed())
	holds(HaveField("Machines", ConsistOf(And(HaveField("Power", providers.Running), HaveField("Size.DiskSizeInMb", int32(20480))))))
	m := r.machine()

	r.Expect(r.cloud().SetPower(t.Context(), m, providers.PowerOff)).To(Succeed())
	holds(HaveField("Machines", ConsistOf(HaveField("Power", providers.Stopped))))
	m.Size.VCPUs, m.Size.MemorySizeInMb = 4, 16384
	r.Expect(r.cloud().Resize(t.Context(), m, m.Size, "m7i.xlarge")).To(Succeed())
	r.Expect(r.cloud().SetPower(t.Context(), m, providers.PowerOn)).To(Succeed())
	holds(HaveField("Machines", ConsistOf(And(HaveField("Power", providers.Running), HaveField("Size", m.Size)))))

	r.Expect(r.cloud().Delete(t.Context(), m)).To(Succeed())
	holds(HaveField("Machines", BeEmpty()))
}

func TestAVolumeIsCreatedAndGrownOnceInSpiteOfLag(t *testing.T) {
	r := newRig(t)
	r.fake.SetQuirks(fake.Quirks{Lag: 300 * time.Millisecond})
	req := providers.DiskRequest{Cluster: owner.Cluster, Tag: providers.NewDiskTag(owner, "uid", "lab", "data"), SizeInMb: 1024, Zone: fake.ZoneA}
	disks := func() ([]providers.Disk, error) {
		list, err := r.cloud().Disks(t.Context(), providers.DiskQuery{Owner: owner})
		return list.Disks, err
	}
	r.Expect(r.cloud().CreateDisk(t.Context(), req)).To(Succeed())
	r.Consistently(disks, 500*time.Millisecond, interval).Should(HaveLen(1))
	found, _ := disks()
	r.Eventually(func() ([]providers.Disk, error) {
		_ = r.cloud().GrowDisk(t.Context(), nil, found[0], 2048)
		return disks()
	}, timeout, interval).Should(ConsistOf(HaveField("SizeInMb", int64(2048))))
	r.Consistently(disks).Should(ConsistOf(HaveField("SizeInMb", int64(2048))))
	r.Expect(r.fake.Volumes()).To(ConsistOf(And(HaveField("Modifications", 1), HaveField("Encrypted", true))))

	r.Expect(r.cloud().DeleteDisk(t.Context(), found[0])).To(Succeed())
	r.Consistently(disks).Should(BeEmpty())
	r.Expect(r.cloud().CreateDisk(t.Context(), req)).To(Succeed())
	r.Expect(r.fake.Volumes()).To(HaveLen(1), "the same disk can be created again")
}

func TestAVolumeThatWaitsForItsLastModificationIsReported(t *testing.T) {
	r := newRig(t)
	req := providers.DiskRequest{Cluster: owner.Cluster, Tag: providers.NewDiskTag(owner, "uid", "lab", "data"), SizeInMb: 1024, Zone: fake.ZoneA}
	r.Expect(r.cloud().CreateDisk(t.Context(), req)).To(Succeed())
	list, err := r.cloud().Disks(t.Context(), providers.DiskQuery{Owner: owner})
	r.Expect(list.Disks, err).To(HaveLen(1))
	r.fake.Reject("ec2:ModifyVolume", http.StatusBadRequest, "IncorrectModificationState", "")
	r.Eventually(func() error { return r.cloud().GrowDisk(t.Context(), nil, list.Disks[0], 2048) }).Should(beOfKind(providers.Throttled, "last modification must end first"))
}

func TestNoFailedReadPassesForAMissingInstance(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusForbidden, http.StatusNotFound, http.StatusServiceUnavailable} {
		r := newRig(t)
		r.launch(r.request(""))
		r.fake.Reject("ec2:DescribeInstances", status, "Odd", "")
		r.restart()
		r.Expect(r.observe()).Error().To(HaveOccurred(), "HTTP %d", status)
	}
}
