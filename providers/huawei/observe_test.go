package huawei_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func broken(fault types.GomegaMatcher) types.GomegaMatcher {
	return And(one(providers.Broken), HaveField("Machines", HaveEach(HaveField("Fault", fault))))
}

func TestANodeBeingBuiltIsNoMachineYet(t *testing.T) {
	r, req := newRig(t), request("a")
	thaw := r.fake.Freeze()
	r.Expect(r.create(req)).To(Succeed())
	id := r.fake.Machines()[0].ID
	for _, phase := range []string{"Installing", "Build"} {
		r.fake.SetPhase(id, phase)
		r.await(req.Owner, busy())
		r.awaitLists()
		r.Expect(r.observe(req.Owner)).To(And(busy(), none()), phase)
	}
	thaw()
	r.destroy(req.Owner)
}

func TestANodeThatIsNeverBuiltIsBrokenAndCanBeDeleted(t *testing.T) {
	r, req := newRig(t), request("a")
	thaw := r.fake.Freeze()
	r.Expect(r.create(req)).To(Succeed())
	r.fake.SetPhase(r.fake.Machines()[0].ID, "Installing")
	r.await(req.Owner, busy(), none())
	r.records[req.Owner].Age, r.records[req.Owner].Joining = 2*time.Hour, true
	seen := r.await(req.Owner, idle(), broken(failWith(providers.Failed, "phase Installing")))
	r.Expect(r.cloud().Delete(t.Context(), seen.Machines[0])).To(Succeed())
	thaw()
	r.await(req.Owner, idle(), none())
}

func TestPhases(t *testing.T) {
	for power, phases := range map[providers.Power][]string{
		providers.Running: {"Abnormal", "Upgrading", "Repairing", "NewInThisRelease"},
		providers.Broken:  {"Error", "RepairFailed", "Shelved", "Unknow"},
	} {
		for _, phase := range phases {
			t.Run(phase, func(t *testing.T) {
				r := newRig(t)
				m := r.launch(request("a"))
				r.fake.SetPhase(m.SystemUUID, phase)
				r.restart()
				r.Expect(r.await(m.Owner)).To(And(idle(), one(power)))
				r.destroy(m.Owner)
			})
		}
	}
}

func TestAFailedNodeIsBrokenAndCanBeDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		quirks fake.Quirks
		text   string
	}{
		"with its job's reason": {fake.Quirks{}, fake.FailureReason},
		"when its job is gone":  {fake.Quirks{ForgetsJobs: true}, "phase Error"},
		"when shown as leaving": {fake.Quirks{ShowsErrorAsDeleting: true}, fake.FailureReason},
	} {
		t.Run(name, func(t *testing.T) {
			r, req := newRig(t), request("a")
			r.fake.SetQuirks(c.quirks)
			r.fake.FailNext(iaas.Errors)
			r.Expect(r.create(req)).To(Succeed())
			r.await(req.Owner, idle(), broken(failWith(providers.Failed, c.text)), HaveField("Failure", BeNil()))
			r.destroy(req.Owner)
		})
	}
}

func TestAReclaimedNodeIsExplainedByItsJob(t *testing.T) {
	for name, c := range map[string]struct {
		quirks fake.Quirks
		want   types.GomegaMatcher
	}{
		"failed":              {fake.Quirks{}, failWith(providers.Failed, fake.FailureReason)},
		"failed, with no UID": {fake.Quirks{OmitsUID: true}, failWith(providers.Failed, fake.FailureReason)},
		"sold out":            {fake.Quirks{SellsOutLate: true}, failWith(providers.SoldOut)},
	} {
		t.Run(name, func(t *testing.T) {
			r, req := newRig(t), request("a")
			r.fake.SetQuirks(c.quirks)
			if r.fake.FailNext(iaas.Vanishes); c.quirks.SellsOutLate {
				r.fake.SellOut(req.Flavor, req.Zone)
			}
			r.Expect(r.create(req)).To(Succeed())
			r.restart()
			r.Expect(r.await(req.Owner, idle())).To(And(none(), HaveField("Failure", c.want)))
			uid, _, _ := strings.Cut(r.records[req.Owner].Handle, "/")
			omitted := uid == ""
			r.Expect(omitted).To(Equal(c.quirks.OmitsUID))
			r.Expect(r.observe(req.Owner)).To(HaveField("PromisedID", uid))
		})
	}
}

func TestAnAcceptedCreateCallWithNoTraceIsWaitedOut(t *testing.T) {
	r, req := newRig(t), request("a")
	r.fake.SetQuirks(fake.Quirks{ForgetsJobs: true})
	r.fake.FailNext(iaas.Vanishes)
	r.Expect(r.create(req)).To(Succeed())
	r.Eventually(r.fake.Machines).Should(BeEmpty())
	r.restart()
	r.Expect(r.await(req.Owner)).To(And(busy(), none()))

	r.records[req.Owner].Age = r.describe().AppearsWithin
	r.Expect(r.observe(req.Owner)).To(And(idle(), none(), HaveField("Failure", BeNil())))
}

func TestANodeThatTheListOmitsIsNotAbsent(t *testing.T) {
	r, req := newRig(t), request("a")
	r.fake.SetQuirks(fake.Quirks{ListDelay: time.Hour})
	r.Expect(r.create(req)).To(Succeed())
	r.records[req.Owner].Age = time.Hour
	r.await(req.Owner, one(providers.Running))
	r.restart()
	r.destroy(req.Owner)
}

func TestAbsenceNeedsTheCluster(t *testing.T) {
	for _, quirk := range []bool{false, true} {
		t.Run(fmt.Sprint("listed as empty: ", quirk), func(t *testing.T) {
			r := newRig(t)
			r.fake.SetQuirks(fake.Quirks{ListsUnknownClusters: quirk})
			m := r.launch(request("a"))
			delete(r.records, m.Owner)
			r.fake.SetClusterGone(true)
			r.awaitError(m.Owner, failWith(providers.Invalid, "clusterID"))
			r.Expect(r.cloud().Delete(t.Context(), m)).To(failWith(providers.Invalid, "clusterID"))
			r.fake.SetClusterGone(false)
			r.destroy(m.Owner)
		})
	}
}

func TestAMissingListIsNotAnEmptyOne(t *testing.T) {
	for _, reply := range []fake.Reply{{Status: 200, Body: "{}"}, {Status: 200}, {Status: 302}, {Status: 200, Body: "<html>"}} {
		r := newRig(t)
		r.fake.Stage(iaas.List, slices.Repeat([]fake.Reply{reply}, 1000)...)
		r.awaitError(request("a").Owner, failWith(providers.Unavailable, "list the cluster's nodes"))
	}
}

func TestARenamedNodeIsNeitherGoneNorDeleted(t *testing.T) {
	r := newRig(t)
	m := r.launch(request("a"))
	name := r.fake.Machines()[0].Name
	r.fake.Rename(m.SystemUUID, "pet")
	r.Expect(r.cloud().Delete(t.Context(), m)).To(failWith(providers.NotFound, "left alone"))
	r.awaitError(m.Owner, failWith(providers.Invalid, "rename it to "+name))
	r.Expect(r.fake.Count(iaas.Delete)).To(BeZero())

	r.fake.Rename(m.SystemUUID, name)
	r.destroy(m.Owner)
}

func TestOnePagedListServesAllGroupsAndNodes(t *testing.T) {
	r := newRig(t)
	r.fake.SetPageSize(2)
	var owners []providers.Owner
	for _, name := range []string{"a", "b", "c"} {
		r.fake.AddForeignNode(name)
		owners = append(owners, r.launch(request(name)).Owner)
	}
	r.provider.Shutdown()
	r.start(time.Hour)
	r.await(owners[0], one(providers.Running))
	other, err := r.provider.Open("other", v1alpha1.Provider{HuaweiCCE: r.spec}, r.secrets)
	r.Expect(err).NotTo(HaveOccurred())

	calls := r.fake.Count(iaas.Any)
	for _, owner := range owners {
		r.Expect(r.observe(owner)).To(one(providers.Running))
	}
	r.Expect(other.List(t.Context(), "cluster", nil)).To(ConsistOf(owners))
	r.Expect(r.fake.Count(iaas.Any)).To(Equal(calls))

	r.restart()
	for _, owner := range owners {
		r.destroy(owner)
	}
	r.Expect(r.fake.Machines()).To(HaveLen(3))
}

func TestAPrefixThatWasCutShortPassesForNoOtherOwner(t *testing.T) {
	r := newRig(t)
	prefix := strings.Repeat("a", 20)
	m := r.launch(request(prefix + "-long"))
	list := func(known ...string) ([]providers.Owner, error) { return r.cloud().List(t.Context(), "cluster", known) }
	r.Expect(list(m.Owner.Name)).To(ConsistOf(m.Owner))
	r.Expect(list()).To(ConsistOf(HaveField("Name", prefix)))
	r.Expect(list(prefix)).To(ConsistOf(HaveField("Name", r.fake.Machines()[0].Name)))
	r.destroy(m.Owner)
}
