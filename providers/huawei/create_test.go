package huawei_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func commitNothing(context.Context, string) error { return nil }

func TestRefusalsAreTyped(t *testing.T) {
	for name, c := range map[string]struct {
		reply        fake.Reply
		kind         providers.Kind
		reason, text string
	}{
		"sold out, whatever the status": {refusal(500, "CCE_CM.0021"), providers.SoldOut, "", "c7.large.2 in xx-west-1a"},
		"cluster full":                  {refusal(400, "CCE.01400014"), providers.Exhausted, v1alpha1.ReasonQuotaExceeded, "quota"},
		"tenant quota":                  {refusal(400, "CCE.01400019"), providers.Exhausted, v1alpha1.ReasonQuotaExceeded, "quota"},
		"VPC quota":                     {refusal(400, "CCE.01400020"), providers.Exhausted, v1alpha1.ReasonQuotaExceeded, "quota"},
		"no permission for agencies":    {refusal(403, "CCE.01403008"), providers.Unauthorized, "", "agencies"},
		"cluster busy":                  {refusal(400, "CCE.01400023"), providers.Throttled, "", "busy"},
		"bad request":                   {refusal(400, "CCE_CM.0004"), providers.Invalid, v1alpha1.ReasonInvalidSpec, "refused"},
		"foreign subnet":                {refusal(400, "CCE.01400002"), providers.Invalid, v1alpha1.ReasonInvalidNetwork, "VPC"},
		"keys revoked":                  {refusal(401, "CCE.01401001"), providers.Unauthorized, "", "credentials"},
		"no permission":                 {refusal(403, "CCE.01403001"), providers.Unauthorized, "", "grant"},
		"no permission, says IAM":       {refusal(403, "APIGW.0302"), providers.Unauthorized, "", "grant"},
		"temporary conflict":            {refusal(403, "CCE.01403009"), providers.Unavailable, "", "temporary"},
		"no body":                       {fake.Reply{Status: 429}, providers.Throttled, "", "HTTP 429"},
		"camel case": {
			fake.Reply{Status: 400, Body: `{"errorCode":"CCE.01400013","errorMessage":"no disks","message":"40 are used"}`},
			providers.Exhausted, v1alpha1.ReasonQuotaExceeded, "no disks: 40 are used",
		},
		"two codes": {
			fake.Reply{Status: 400, Body: `{"error_code":"CCE_CM.0004","error_msg":"bad","errorCode":"CCE.01400025"}`},
			providers.SoldOut, "", "CCE_CM.0004, CCE.01400025",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fake.Stage(iaas.Create, c.reply)
			err := r.create(request("a"))
			r.Expect(err).To(failWith(c.kind, c.text))
			r.Expect(typed(err).Reason).To(Equal(c.reason))
			r.Expect(r.fake.Count(iaas.Create)).To(Equal(1))
		})
	}
}

func TestErrorsAreShortAndHoldNoSecret(t *testing.T) {
	r := newRig(t)
	password := strings.Repeat("JDYkc2FsdCR4", 10)
	r.fake.Stage(iaas.Create, fake.Reply{Status: 400, Body: `{"error_msg":"` + fake.SecretKey + ` $6$salt$hash\n` + password + strings.Repeat(" word", 5000) + `"}`})
	message := r.create(request("a")).Error()
	r.Expect(message).To(ContainSubstring(": [redacted] [redacted] [redacted] word"))
	r.Expect(len(message)).To(BeNumerically("<", 500))
}

func TestAnUnclearAnswerLeavesOneNodeThatIsFound(t *testing.T) {
	for name, reply := range map[string]fake.Reply{
		"dropped":     {Drop: true},
		"HTML 502":    {Status: 502, Body: "<html>Bad Gateway</html>"},
		"JSON 500":    refusal(500, "CCE.01500001"),
		"redirect":    {Status: 302},
		"undecodable": {Status: 201, Body: `{"metadata":`},
		"empty":       {Status: 201, Body: `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			r, req := newRig(t), request("a")
			reply.Performed = true
			r.fake.Stage(iaas.Create, reply)
			show := r.fake.Hide()
			r.Expect(r.create(req)).To(failWith(providers.OutcomeUnknown))
			r.await(req.Owner, idle(), none(), HaveField("Failure", BeNil()))

			show()
			r.Expect(r.await(req.Owner, one(providers.Running)).Machines[0].InstanceUID).To(Equal(req.InstanceUID))
			r.Expect(r.fake.Count(iaas.Create)).To(Equal(1))
			r.destroy(req.Owner)
		})
	}
}

func TestACreateCallSentTwice(t *testing.T) {
	t.Run("yields two nodes that are both reported", func(t *testing.T) {
		r, req := newRig(t), request("a")
		r.launch(req)
		r.Expect(r.create(req)).To(Succeed())
		r.await(req.Owner, HaveField("Machines", HaveLen(2)))
		r.destroy(req.Owner)
	})
	t.Run("is not called off by the refusal of its name", func(t *testing.T) {
		r, req := newRig(t), request("a")
		r.fake.SetQuirks(fake.Quirks{RefusesDuplicateNames: true})
		r.launch(req)
		r.Expect(r.create(req)).To(failWith(providers.OutcomeUnknown))
		r.destroy(req.Owner)
	})
}

func TestACreateCallThatNeverLeftIsNoMystery(t *testing.T) {
	r := newRig(t)
	var cut atomic.Bool
	r.provider.DialWith(func(ctx context.Context, network, address string) (net.Conn, error) {
		if cut.Load() {
			return nil, &net.OpError{Op: "dial", Net: network, Err: errors.New("connection refused")}
		}
		return dialLoopback(ctx, network, address)
	}).DialForEachCall()
	_, err := r.cloud().Create(t.Context(), request("a"), func(context.Context, string) error {
		cut.Store(true)
		return nil
	})
	r.Expect(err).To(failWith(providers.Unavailable, "connection refused"))
	r.Expect(r.fake.Count(iaas.Create)).To(BeZero())
}

func TestCreateCallsGoOneAtATimeAndEndWithTheirContext(t *testing.T) {
	r := newRig(t)
	r.fake.Stage(iaas.Create, fake.Reply{Hang: true})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cloud, done := r.cloud(), make(chan error, 1)
	go func() { _, err := cloud.Create(ctx, request("a"), commitNothing); done <- err }()
	r.Eventually(r.fake.Count).WithArguments(iaas.Create).Should(Equal(1))

	r.Expect(r.create(request("b"))).To(failWith(providers.Queued))
	r.Expect(r.records).To(BeEmpty())
	cancel()
	r.Eventually(done).Should(Receive(failWith(providers.OutcomeUnknown)))
}

func TestQuotaBalanceAndThrottlingPauseCreateCallsButNotDeletions(t *testing.T) {
	for name, c := range map[string]struct {
		refusal iaas.Refusal
		kind    providers.Kind
		reason  string
	}{
		"quota":    {iaas.Quota, providers.Exhausted, v1alpha1.ReasonQuotaExceeded},
		"balance":  {iaas.Balance, providers.Exhausted, v1alpha1.ReasonBalanceTooLow},
		"throttle": {iaas.Throttle, providers.Throttled, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			m := r.launch(request("a"))
			r.fake.Refuse(c.refusal)
			for _, name := range []string{"b", "c"} {
				r.Expect(typed(r.create(request(name)))).To(And(
					HaveField("Kind", c.kind), HaveField("Reason", c.reason), HaveField("RetryAfter", BeNumerically(">", 30*time.Second))))
			}
			r.Expect(r.fake.Count(iaas.Create)).To(Equal(2))
			r.destroy(m.Owner)

			r.fake.Refuse(iaas.None)
			r.clock.jump(10 * time.Minute)
			r.destroy(r.launch(request("b")).Owner)
		})
	}
}

func TestAFractionalRetryAfterIsHonored(t *testing.T) {
	r := newRig(t)
	r.fake.Stage(iaas.Create, fake.Reply{Status: 429, RetryAfter: "200.5"})
	r.Expect(typed(r.create(request("a"))).RetryAfter).To(BeNumerically("~", 215*time.Second, 30*time.Second))
}

func TestAFlavorThatCannotBeHadLeavesRoomForTheNext(t *testing.T) {
	r, req := newRig(t), request("a")
	r.fake.SetTurbo(true)
	r.fake.SellOut(req.Flavor, fake.ZoneA)
	r.Expect(r.create(req)).To(failWith(providers.SoldOut, "CCE_CM.0021"))
	req.Flavor = "s6.large.2"
	r.Expect(r.create(req)).To(failWith(providers.SoldOut, "CCE.01400025"))
	req.Flavor, req.Zone = "c7.large.2", fake.ZoneB
	r.destroy(r.launch(req).Owner)
}

func TestAnUnknownKeyPairMakesNothing(t *testing.T) {
	r := newRig(t)
	r.spec.KeyPair = "lost"
	r.Expect(r.create(request("a"))).To(failWith(providers.Invalid, "key pair lost"))
	r.await(request("a").Owner, idle(), none())
}

func TestANodeThatExceedsAQuotaDoesNotBlockSmallerOnes(t *testing.T) {
	r, big := newRig(t), request("big")
	r.fake.EditAccount(func(a *fake.Account) { a.Quotas.VCPUs = 4 })
	big.Flavor, big.Size.VCPUs, big.Size.MemorySizeInMb = "c7.2xlarge.4", 8, 32768
	for range 2 {
		r.Expect(r.create(big)).To(failWith(providers.Exhausted, "CPU quota"))
	}
	r.Expect(r.fake.Count(iaas.Create)).To(Equal(1))
	r.destroy(r.launch(request("small")).Owner)
}
