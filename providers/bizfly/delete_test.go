package bizfly_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func (r *rig) expectOnly(ids ...string) {
	r.t.Helper()
	r.Expect(r.fake.Leftovers()).To(BeEmpty())
	r.Expect(ids).To(HaveEach(Satisfy(r.fake.Has)))
}

// expectAbandonedReported checks that exactly the disks which no server got were reported, and then removes them.
func (r *rig) expectAbandonedReported(unproven []string) {
	r.t.Helper()
	r.Expect(r.fake.Calls(fake.DeleteVolume)).To(BeZero())
	r.Expect(unproven).To(HaveLen(len(r.fake.AbandonedVolumes())))
	for _, text := range unproven {
		r.Expect(text).To(MatchRegexp(`^volume \S+ \(a_rootdisk, 20 GiB\)$`))
	}
	r.fake.RemoveAbandonedVolumes()
}

func TestDeleteTakesOnlyWhatIsOurs(t *testing.T) {
	bothWays(t, func(r *rig) {
		before := r.fake.AddVolume("a_rootdisk", 20)
		m := r.launch(request("a"))
		theirs := []string{before, r.fake.AttachVolume(m.SystemUUID), r.fake.AddVolume("a_rootdisk", 20), r.fake.AddPort(iaas.Network, "a-0")}
		ourPort := strings.TrimPrefix(r.fake.Leftovers()[2], "port ")
		theirs = append(theirs, r.fake.AddPort(iaas.Network, ourPort+"-copy"))
		r.restart()
		r.destroy(m.Owner)
		r.expectOnly(theirs...)
	})
}

func TestAFailedCreateCallLeavesOnlyItsUnprovenDisk(t *testing.T) {
	for _, form := range []fake.TaskFailure{fake.SuccessFalse, fake.StringResult, fake.NullResult, fake.TaskNotFound} {
		for name, failure := range map[string]iaas.Failure{"vanishes": iaas.Vanishes, "errors": iaas.Errors} {
			for _, rollsBack := range []bool{false, true} {
				t.Run(fmt.Sprint(name, form, rollsBack), func(t *testing.T) {
					r := newRig(t, fake.Quirks{TaskFailure: form, RollsBackVolume: rollsBack})
					theirs := []string{r.fake.AddVolume("a_rootdisk", 20), r.fake.AddPort(iaas.Network, "a-0")}
					r.fake.FailNext(failure)
					req := request("a")
					r.Expect(r.create(req)).To(Succeed())
					theirs = append(theirs, r.fake.AddVolume("a_rootdisk", 30), r.fake.AddVolume("data_rootdisk", 20))
					if form == fake.TaskNotFound {
						// Earlier, the task may only be late on record.
						r.records[req.Owner].Age = r.describe().ResendAfter
					}
					r.restart()
					if seen := r.await(req.Owner); failure == iaas.Errors {
						r.Expect(seen.Machines).To(ConsistOf(And(HaveField("Power", providers.Broken), HaveField("Fault", HaveOccurred()))))
					} else {
						r.Expect(seen.Failure).To(failWith(providers.SoldOut))
					}
					r.expectAbandonedReported(r.destroy(req.Owner))
					r.expectOnly(theirs...)
				})
			}
		}
	}
}

func TestAnUnansweredCreateCallThatFailsLeavesOnlyItsUnprovenDisk(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.fake.LoseReply()
		r.fake.FailNext(iaas.Vanishes)
		r.Expect(r.create(request("a"))).To(failWith(providers.OutcomeUnknown))
		r.expectAbandonedReported(r.destroy(request("a").Owner))
		r.Expect(r.fake.Leftovers()).To(BeEmpty())
	})
}

func TestTwoCreateCallsForANodeYieldOneServer(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.fake.SetBuildTime(time.Second)
		r.fake.LoseReply()
		req := request("a")
		r.Expect(r.create(req)).To(failWith(providers.OutcomeUnknown))
		req.ProviderState = r.records[req.Owner].ProviderState
		r.launch(req)
		r.Expect(r.fake.Machines()).To(HaveLen(1))
	})
}

func TestARefusedCreateCallClaimsNoDisk(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.fake.Refuse(iaas.Quota)
	r.Expect(r.create(request("a"))).To(failWith(providers.Exhausted))
	// Another cluster has begun to build a server of the same name.
	theirs := r.fake.AddVolume("a_rootdisk", 20)
	r.destroy(request("a").Owner)
	r.expectOnly(theirs)
}

func TestADiskThatOnlyMatchesByNameIsReportedAndLeft(t *testing.T) {
	for _, failure := range []iaas.Failure{iaas.Vanishes, iaas.Errors} {
		r := newRig(t, fake.Quirks{RollsBackVolume: true})
		r.fake.FailNext(failure)
		req := request("a")
		r.Expect(r.create(req)).To(Succeed())
		// Another cluster has begun to build a server of the same name and size.
		theirs := r.fake.AddVolume("a_rootdisk", 20)
		r.Expect(r.destroy(req.Owner)).To(ContainElement(ContainSubstring(theirs)))
		r.Expect(r.fake.Calls(fake.DeleteVolume)).To(BeZero())
	}
}

func TestOfTheDisksThatTheFirstReleaseRecordedOnlyTheRootIsDeleted(t *testing.T) {
	r := newRig(t, fake.Quirks{RootDiskSurvives: true})
	m := r.launch(request("a"))
	theirs := r.fake.AddVolume("a_rootdisk", 20)
	r.Expect(m.ProviderState).To(MatchRegexp(`^{"name":"a","server":"[^"]+","root":"[^"]+"}$`))
	r.records[m.Owner].ProviderState = strings.TrimSuffix(m.ProviderState, "}") + `,"resent":true,"strays":["` + theirs + `"]}`
	r.restart()
	r.Expect(r.destroy(m.Owner)).To(ConsistOf(ContainSubstring(theirs)))
	r.expectOnly(theirs)
}

func TestANameDoesNotChooseBetweenTwoBootableDisks(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	m := r.launch(request("a"))
	theirs := r.fake.AttachBootableVolume(m.SystemUUID, "a_rootdisk")
	r.restart()
	r.Expect(r.await(m.Owner).Machines[0].Disks).To(HaveLen(1), "the recorded ID decides")

	// The object is restored without its status, and our disk has been renamed.
	ours := regexp.MustCompile(`"root":"([^"]+)"`).FindStringSubmatch(m.ProviderState)[1]
	r.fake.RenameVolume(ours, "system")
	r.records[m.Owner].ProviderState = ""
	r.restart()
	r.Expect(r.await(m.Owner).Machines[0].Disks).To(BeEmpty())
	r.Expect(r.destroy(m.Owner)).To(ConsistOf(ContainSubstring(theirs), ContainSubstring(ours)))
	r.Expect([]string{theirs, ours}).To(HaveEach(Satisfy(r.fake.Has)))
	r.fake.RemoveVolume(ours)
}

func TestADiskSeenOnAServerDuringItsBuildIsDeleted(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	req := request("a")
	r.Expect(r.create(req)).To(Succeed())
	id := r.fake.Machines()[0].ID
	r.fake.SetStatus(id, "BUILD")
	r.records[req.Owner].Handle = ""
	r.restart()
	r.Expect(r.observe(req.Owner)).To(And(HaveField("Busy", true), HaveField("Machines", BeEmpty())))
	r.fake.RemoveServer(id)
	r.Expect(r.destroy(req.Owner)).To(BeEmpty())
	r.Expect(r.fake.Leftovers()).To(BeEmpty())
}

func TestFailingCreateCallsLeaveABoundedNumberOfDisks(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	req := request("a")
	r.fake.SellOut(req.Flavor, req.Zone)
	for range 10 {
		r.Expect(r.create(req)).To(Succeed())
		r.Expect(r.destroy(req.Owner)).To(HaveLen(1), "each disk is reported for its own create call")
	}
	req.Zone = "HN2"
	r.Expect(r.create(req)).To(failWith(providers.Invalid, "10 unattached volumes", "a_rootdisk"))
	r.fake.RemoveAbandonedVolumes()
	r.launch(req)
}

func TestBKEKeepsTheRecordOfAnotherServerWithTheName(t *testing.T) {
	for cluster, leaves := range map[string]bool{fake.ClusterID: false, "another": true} {
		r := newRig(t, fake.Quirks{})
		r.spec = r.fake.BKEProvider().Bizfly
		m := r.launch(request("a"))
		r.fake.AddServer("a", map[string]string{"bke_cluster_id": cluster})
		r.fake.AddServer("a2", map[string]string{"bke_cluster_id": fake.ClusterID})
		if unproven := r.destroy(m.Owner); leaves {
			r.Expect(r.fake.Left()).To(ConsistOf("a"))
		} else {
			r.Expect(r.fake.Left()).To(BeEmpty())
			r.Expect(unproven).To(ConsistOf(HavePrefix("BKE's record of node a")))
		}
	}
}

func TestBKENeedsItsEndpointsOnlyForNewServers(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.spec = r.fake.BKEProvider().Bizfly
	m := r.launch(request("a"))
	r.spec.BKE.LogEndpoint = ""
	r.Expect(r.create(request("b"))).To(failWith(providers.Invalid, "bke.logEndpoint", "unencrypted"))
	r.spec.BKE.JoinEndpoint = ""
	r.Expect(r.create(request("b"))).To(failWith(providers.Invalid, "bke.joinEndpoint", "unencrypted"))
	r.Expect(r.dryRun(request("a"))).To(failWith(providers.Invalid, "bke.joinEndpoint"))
	r.Expect(r.fake.Count(iaas.Create)).To(Equal(1))

	r.Expect(r.check()).To(Succeed())
	r.Expect(r.await(m.Owner).Machines).To(ConsistOf(m))
	r.destroy(m.Owner)
	r.Expect(r.fake.Left()).To(ConsistOf("a"))
}

func TestKeepsWhatAServerOutOfSightUses(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	m := r.launch(request("a"))
	r.fake.SetUnlisted(m.SystemUUID, true)
	r.restart()
	r.Expect(r.await(m.Owner).Machines).To(ConsistOf(m))
	r.Expect(r.collectGarbage(m.Owner)).To(failWith(providers.Queued, "still exists"))
	r.fake.SetUnlisted(m.SystemUUID, false)

	defer r.fake.Hide()()
	r.Expect(r.collectGarbage(m.Owner)).To(failWith(providers.Unavailable, "attached"))
	r.Expect(r.fake.Leftovers()).To(HaveLen(3))
}

func TestALockedServerWaitsForAPerson(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	m := r.launch(request("a"))
	r.fake.SetLocked(m.SystemUUID, true)
	r.Expect(typed(r.cloud().Delete(r.ctx, m)).Reason).To(Equal(v1alpha1.ReasonDeletionProtected))
	r.fake.SetLocked(m.SystemUUID, false)
}

func TestARefusalByAServerAtRestIsReported(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	m := r.launch(request("a"))
	for status, kind := range map[int]providers.Kind{http.StatusConflict: providers.Failed, http.StatusNotFound: providers.NotFound} {
		r.fake.Fail(fake.DeleteServer, status)
		r.Expect(r.cloud().Delete(r.ctx, m)).To(failWith(kind, fmt.Sprint("HTTP ", status)))
	}
	r.fake.Fail(fake.DeleteServer, 0)
}

func TestAConflictOnAVolumeAtRestIsReported(t *testing.T) {
	r, req := newRig(t, fake.Quirks{}), request("a")
	manager, _ := r.cloud().(providers.DiskManager)
	tag := providers.NewDiskTag(req.Owner, "uid", "group", "data")
	r.Expect(manager.CreateDisk(r.ctx, providers.DiskRequest{Cluster: req.Owner.Cluster, Tag: tag, SizeInMb: 20 << 10, Zone: req.Zone, Flavor: req.Flavor})).To(Succeed())
	var list providers.DiskList
	r.Eventually(func() (_ []providers.Disk, err error) {
		list, err = manager.Disks(r.ctx, providers.DiskQuery{Owner: req.Owner})
		return list.Disks, err
	}).Should(ConsistOf(HaveField("Busy", false)))

	r.fake.Fail(fake.DeleteVolume, http.StatusConflict)
	r.Expect(manager.DeleteDisk(r.ctx, list.Disks[0])).To(failWith(providers.Unavailable, "HTTP 409"))
	r.fake.Fail(fake.DeleteVolume, 0)
	r.Expect(manager.DeleteDisk(r.ctx, list.Disks[0])).To(Succeed())
	r.Eventually(r.fake.Leftovers).Should(BeEmpty())
}

func TestBKEJoinsAndLeaves(t *testing.T) {
	bothWays(t, func(r *rig) {
		r.spec = r.fake.BKEProvider().Bizfly
		req := request("a")
		req.Boot, req.Join.Script = nil, "ip route add 172.30.0.0/16 via 10.0.0.253\n"
		req.NICs = append([]providers.NIC{{Network: iaas.PrivateNetwork}}, req.NICs...)
		m := r.launch(req)
		r.Expect(r.fake.RequestOf(m.SystemUUID).WAN).To(BeTrue())
		r.Expect(r.fake.Machines()[0].Join).To(And(
			HaveField("ProviderID", m.ProviderID), HaveField("NodeIP.String()", "10.0.0.100"), HaveField("Script", ContainSubstring(req.Join.Script))))
		r.Expect(fmt.Sprint(*m)).NotTo(ContainSubstring(fake.ClusterToken))

		r.Expect(r.cloud().Delete(r.ctx, m)).To(Succeed())
		r.Expect(r.fake.Left()).To(BeEmpty())
		r.restart()
		r.destroy(m.Owner)
		r.Expect(r.fake.Left()).To(ConsistOf("a"))
	})
}

func TestAFailingLeaveDoesNotHoldADeletion(t *testing.T) {
	r := newRig(t, fake.Quirks{})
	r.spec = r.fake.BKEProvider().Bizfly
	r.fake.Fail(fake.LeaveCluster, http.StatusBadGateway)
	r.destroy(r.launch(request("a")).Owner)
	r.Expect(r.fake.Calls(fake.LeaveCluster)).To(Equal(3))
}
