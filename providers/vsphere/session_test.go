package vsphere_test

import (
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/vsphere"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// useOptions replaces the fixture's provider.
func (f *fixture) useOptions(change func(*providers.Options)) {
	options := defaultOptions
	change(&options)
	f.provider = vsphere.Factory.New(options)
	f.t.Cleanup(f.provider.Shutdown)
}

func TestRejectedLoginDoesNotLockTheAccount(t *testing.T) {
	f, clock := newFixture(t), clocktesting.NewFakeClock(time.Now())
	f.useOptions(func(o *providers.Options) { o.Clock = clock })
	f.vc.SetPassword("another")
	for range 4 {
		f.Expect(f.cloud().Check(t.Context(), nil)).Error().To(HaveField("Kind", providers.Unauthorized))
		f.Expect(f.vc.Count("Login")).To(Equal(1))
		clock.Step(time.Minute)
	}
	f.vc.SetPassword(vcenter.Password)
	f.Expect(f.cloud().Check(t.Context(), nil)).Error().NotTo(HaveOccurred())
}

func TestSilentVCenterFailsFast(t *testing.T) {
	f := newFixture(t)
	cloud := f.cloud()
	check := func() error {
		_, err := cloud.Check(t.Context(), nil)
		return err
	}
	f.Expect(check()).To(Succeed())

	resume := f.vc.Hang()
	defer resume()
	errs := make(chan error, 1000)
	var calls sync.WaitGroup
	f.Eventually(func() chan error {
		calls.Go(func() { errs <- check() })
		return errs
	}, 20*time.Second, 50*time.Millisecond).Should(Receive(HaveField("Kind", providers.Unavailable)))
	resume()
	calls.Wait()
	f.Expect(check()).To(Succeed())
}

func TestWatchSurvivesRestartOfVCenter(t *testing.T) {
	f, req, notified := newFixture(t), request("a"), make(chan providers.Owner, 1000)
	f.useOptions(func(o *providers.Options) { o.Notify = func(owner providers.Owner) { notified <- owner } })
	vm := f.launch(req)
	f.Expect(f.vc.Restart(t.Context())).To(Succeed())
	f.Eventually(func() int { return f.vc.Count("CreateFilter") }, 20*time.Second).Should(Equal(2))
	for len(notified) > 0 {
		<-notified
	}
	f.Expect(vcenter.Await(vm.PowerOff(t.Context()))).To(Succeed())
	f.Eventually(notified, 20*time.Second).Should(Receive(Equal(req.Owner)))
}
