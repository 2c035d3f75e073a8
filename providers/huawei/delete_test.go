package huawei_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func TestADeletionCanBeRepeatedAtAnyPoint(t *testing.T) {
	for _, quirk := range []bool{false, true} {
		t.Run(fmt.Sprint("repeat refused: ", quirk), func(t *testing.T) {
			r := newRig(t)
			r.fake.SetQuirks(fake.Quirks{RefusesRepeatedDelete: quirk})
			m := r.launch(request("a"))
			thaw := r.fake.Freeze()
			r.Expect(r.cloud().Delete(t.Context(), m)).To(Succeed())
			// The guest may still run, so the machine must not be reported as off.
			r.Expect(r.await(m.Owner, one(providers.Broken))).To(busy())

			// A deletion that drags on is asked for again.
			r.clock.jump(5 * time.Minute)
			r.await(m.Owner, idle(), one(providers.Broken))
			r.Expect(r.cloud().Delete(t.Context(), m)).To(Succeed())
			r.Expect(r.observe(m.Owner)).To(And(busy(), one(providers.Broken)))

			thaw()
			r.await(m.Owner, idle(), none())
			r.Expect(r.cloud().Delete(t.Context(), m)).To(Succeed())
			r.Expect(r.fake.Count(iaas.Delete)).To(Equal(2))
		})
	}
}

func TestSomeoneElsesDeletionIsAFault(t *testing.T) {
	r := newRig(t)
	m := r.launch(request("a"))
	thaw := r.fake.Freeze()
	r.fake.Destroy(m.SystemUUID)
	r.await(m.Owner, idle(), broken(failWith(providers.Failed, "Deleting")))
	thaw()
	r.await(m.Owner, idle(), none(), HaveField("Failure", BeNil()))
}

func TestARefusedDeletionIsNotTakenForOneUnderWay(t *testing.T) {
	r := newRig(t)
	r.fake.SetQuirks(fake.Quirks{RefusesDeleteWhileInstalling: true})
	m := r.launch(request("a"))
	r.fake.SetPhase(m.SystemUUID, "Installing")
	r.Expect(r.cloud().Delete(t.Context(), m)).To(failWith(providers.Unavailable, "Installing"))

	r.fake.SetPhase(m.SystemUUID, "Active")
	r.fake.Stage(iaas.Delete, refusal(403, "CCE.01403001"))
	r.Expect(r.cloud().Delete(t.Context(), m)).To(failWith(providers.Unauthorized))
	r.destroy(m.Owner)
}

func TestDeleteNeedsAnID(t *testing.T) {
	r := newRig(t)
	r.Expect(r.cloud().Delete(t.Context(), &providers.Machine{Owner: request("a").Owner})).To(failWith(providers.NotFound))
	r.Expect(r.fake.Count(iaas.Any)).To(BeZero())
}
