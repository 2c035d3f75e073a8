package aws_test

import (
	"context"
	"testing"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/aws"
	fake "github.com/managednode/operator/test/sandbox/aws"
	"github.com/managednode/operator/test/sandbox/iaas"
)

const interval, timeout = 5 * time.Millisecond, 20 * time.Second

var owner = providers.Owner{Cluster: "c", Name: "a"}

func startFake(t *testing.T) *fake.Server {
	t.Helper()
	server, err := fake.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func secretsOf(server *fake.Server) map[string]providers.Secret {
	return map[string]providers.Secret{"aws": server.Secrets()["aws"]}
}

// steppedClock has real timers, and a time that only the test moves.
type steppedClock struct {
	clock.RealClock
	*clocktesting.FakePassiveClock
}

func (c steppedClock) Now() time.Time                  { return c.FakePassiveClock.Now() }
func (c steppedClock) Since(t time.Time) time.Duration { return c.FakePassiveClock.Since(t) }

// cloud is all that the provider's Cloud is.
type cloud interface {
	providers.Cloud
	providers.PowerManager
	providers.DiskManager
	providers.Adopter
	providers.Configurer
	providers.GarbageCollector
}

// rig is the provider on a fake, with what the controller would have recorded.
type rig struct {
	*WithT
	t        *testing.T
	fake     *fake.Server
	spec     *v1alpha1.AWS
	clock    steppedClock
	provider providers.Provider
	record   *providers.CreateRecord
	facts    providers.BootFacts
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{WithT: NewWithT(t), t: t, fake: startFake(t), clock: steppedClock{FakePassiveClock: clocktesting.NewFakePassiveClock(time.Now())}}
	r.spec = r.fake.Provider().AWS
	r.SetDefaultEventuallyTimeout(timeout)
	r.restart()
	t.Cleanup(func() { r.provider.Shutdown() })
	return r
}

func (r *rig) restart() {
	if r.provider != nil {
		r.provider.Shutdown()
	}
	r.provider = aws.Factory.New(providers.Options{Clock: r.clock, Notify: func(providers.Owner) {}, PollInterval: interval})
}

func (r *rig) pass(d time.Duration) { r.clock.SetTime(r.clock.Now().Add(d)) }

func (r *rig) cloud() cloud {
	opened, err := r.provider.Open("lab", v1alpha1.Provider{AWS: r.spec}, secretsOf(r.fake))
	r.Expect(err).NotTo(HaveOccurred())
	whole, ok := opened.(cloud)
	r.Expect(ok).To(BeTrue())
	return whole
}

func (r *rig) check() (providers.GroupInfo, error) {
	return r.cloud().Check(r.t.Context(), []string{iaas.Network})
}

func errorOf[T any](_ T, err error) error { return err }

func (r *rig) request(userData string) providers.CreateRequest {
	return providers.CreateRequest{
		Owner: owner, InstanceUID: uuid.NewString(), Name: "a", Flavor: "m7i.large", Zone: fake.ZoneA, NICs: []providers.NIC{{Network: iaas.Network, Field: "spec.networks[0]", Primary: true}},
		Boot: func(facts providers.BootFacts) (providers.BootData, error) {
			r.facts = facts
			return providers.BootData{UserData: []byte(userData)}, nil
		},
	}
}

func (r *rig) create(req providers.CreateRequest) error {
	if r.record != nil && r.record.InstanceUID == req.InstanceUID {
		req.ProviderState = r.record.ProviderState
	}
	result, err := r.cloud().Create(r.t.Context(), req, func(_ context.Context, state string) error {
		r.record = &providers.CreateRecord{InstanceUID: req.InstanceUID, ProviderState: state, Joining: true}
		return nil
	})
	if err == nil && !req.DryRun {
		r.record.Handle = result.Handle
	}
	return err
}

func (r *rig) observe() (providers.Observation, error) {
	seen, err := r.cloud().Observe(r.t.Context(), owner, r.record)
	if len(seen.Machines) > 0 && r.record != nil {
		r.record.Provisioned, r.record.Handle, r.record.ProviderState = true, "", seen.Machines[0].ProviderState
	}
	return seen, err
}

func (r *rig) machine(matchers ...OmegaMatcher) *providers.Machine {
	var seen providers.Observation
	r.Eventually(func() (_ providers.Observation, err error) { seen, err = r.observe(); return seen, err }).
		Should(And(HaveField("Busy", false), HaveField("Machines", ConsistOf(And(matchers...)))))
	return seen.Machines[0]
}

func (r *rig) launch(req providers.CreateRequest) *providers.Machine {
	r.Expect(r.create(req)).To(Succeed())
	return r.machine()
}

func (r *rig) destroy(m *providers.Machine) {
	r.Eventually(r.cloud().Delete).WithArguments(r.t.Context(), m).Should(Succeed())
	r.Eventually(r.observe).Should(And(HaveField("Busy", false), HaveField("Machines", BeEmpty())))
}

func beOfKind(kind providers.Kind, texts ...string) OmegaMatcher {
	matchers := []OmegaMatcher{WithTransform(providers.KindOf, Equal(kind))}
	for _, text := range texts {
		matchers = append(matchers, MatchError(ContainSubstring(text)))
	}
	return And(matchers...)
}
