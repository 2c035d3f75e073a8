package gate

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

func TestOnlyARequestForAPauseBlocksLaterCalls(t *testing.T) {
	for kind, pause := range map[providers.Kind]time.Duration{providers.Throttled: time.Minute, providers.Exhausted: 5 * time.Minute, providers.SoldOut: 0} {
		g, clock, calls := NewWithT(t), clocktesting.NewFakeClock(time.Now()), 0
		gate := New(clock, 1)
		call := func() providers.Kind {
			return providers.KindOf(gate.Do(t.Context(), func() error { calls++; return providers.Errorf(kind, "no") }))
		}
		g.Expect(call()).To(Equal(kind))
		if pause > 0 {
			clock.Step(pause - time.Second)
			g.Expect(call()).To(Equal(kind))
			g.Expect(calls).To(Equal(1))
		}
		clock.Step(pause/5 + time.Second)
		g.Expect(call()).To(Equal(kind))
		g.Expect(calls).To(Equal(2))
	}
}

func TestACallerDoesNotWaitOutASlowCall(t *testing.T) {
	gate := New(clocktesting.NewFakeClock(time.Now()), 1)
	err := gate.Do(t.Context(), func() error { return gate.Do(t.Context(), func() error { return nil }) })
	NewWithT(t).Expect(providers.KindOf(err)).To(Equal(providers.Queued))
}

func TestWhichCreateCallsARefusalPauses(t *testing.T) {
	refused := Demand{VCPUs: 4, MemoryMiB: 8192, DiskGiB: 40, NICs: 2, DiskType: "SSD"}
	for name, c := range map[string]struct {
		reason          string
		includesBalance bool
		edit            func(*Demand)
		paused          bool
	}{
		"the same":                    {v1alpha1.ReasonQuotaExceeded, false, func(*Demand) {}, true},
		"more":                        {v1alpha1.ReasonQuotaExceeded, false, func(d *Demand) { d.VCPUs++ }, true},
		"fewer vCPUs":                 {v1alpha1.ReasonQuotaExceeded, false, func(d *Demand) { d.VCPUs-- }, false},
		"less memory":                 {v1alpha1.ReasonQuotaExceeded, false, func(d *Demand) { d.MemoryMiB-- }, false},
		"a smaller disk":              {v1alpha1.ReasonQuotaExceeded, false, func(d *Demand) { d.DiskGiB-- }, false},
		"fewer interfaces":            {v1alpha1.ReasonQuotaExceeded, false, func(d *Demand) { d.NICs-- }, false},
		"another disk type":           {v1alpha1.ReasonQuotaExceeded, false, func(d *Demand) { d.DiskType = "HDD" }, false},
		"less, on a low balance":      {v1alpha1.ReasonBalanceTooLow, false, func(d *Demand) { d.VCPUs-- }, true},
		"less, if balance is a quota": {v1alpha1.ReasonBalanceTooLow, true, func(d *Demand) { d.VCPUs-- }, false},
	} {
		t.Run(name, func(t *testing.T) {
			g, clock := NewWithT(t), clocktesting.NewFakeClock(time.Now())
			gate, quota, next := New(clock, 1), &Quota{IncludesBalance: c.includesBalance}, refused
			c.edit(&next)
			g.Expect(gate.Create(t.Context(), quota, refused, func() error {
				return &providers.Error{Kind: providers.Exhausted, Reason: c.reason}
			})).To(HaveField("RetryAfter", BeNumerically(">=", 5*time.Minute)))

			create := func() error { return gate.Create(t.Context(), quota, next, func() error { return nil }) }
			clock.Step(5*time.Minute - time.Second)
			g.Expect(create() != nil).To(Equal(c.paused))
			clock.Step(time.Minute + time.Second)
			g.Expect(create()).To(Succeed())
		})
	}
}

func TestAFailedLoginIsNotRepeatedAtOnce(t *testing.T) {
	for retryAfter, lasts := range map[time.Duration]time.Duration{0: time.Second, LoginPause: LoginPause} {
		g, clock, calls := NewWithT(t), clocktesting.NewFakeClock(time.Now()), 0
		var pause Pause
		login := func() error { calls++; return &providers.Error{RetryAfter: retryAfter} }
		g.Expect(pause.Try(t.Context(), clock, login)).To(HaveField("RetryAfter", retryAfter))
		clock.Step(lasts / 2)
		g.Expect(pause.Try(t.Context(), clock, login)).To(HaveField("RetryAfter", retryAfter/2))
		g.Expect(calls).To(Equal(1))

		clock.Step(lasts / 2)
		canceled, cancel := context.WithCancel(t.Context())
		cancel()
		g.Expect(pause.Try(canceled, clock, login)).To(HaveOccurred())
		g.Expect(calls).To(Equal(2))
		g.Expect(pause.Err(clock)).To(Succeed(), "a caller that gave up pauses nobody")
	}
}
