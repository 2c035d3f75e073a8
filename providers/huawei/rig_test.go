package huawei_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/huawei"
	fake "github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

const (
	interval = 10 * time.Millisecond
	timeout  = 20 * time.Second
)

func TestMain(m *testing.M) {
	// The SDK fetches Pod Identity keys through the default transport.
	http.DefaultTransport = &http.Transport{DialContext: dialLoopback}
	os.Exit(m.Run())
}

func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	if !strings.HasPrefix(address, "127.0.0.1:") {
		return nil, fmt.Errorf("%s is not the fake", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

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
	return map[string]providers.Secret{fake.SecretName: server.Secrets()[fake.SecretName]}
}

// skewedClock can jump ahead. Its timers stay real.
type skewedClock struct {
	clock.RealClock
	skew atomic.Int64
}

func (c *skewedClock) Now() time.Time                  { return time.Now().Add(time.Duration(c.skew.Load())) }
func (c *skewedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
func (c *skewedClock) jump(d time.Duration)            { c.skew.Add(int64(d)) }

// rig is a provider on a fake, which must have nothing of ours when the test ends.
type rig struct {
	*WithT
	t        *testing.T
	fake     *fake.Server
	clock    *skewedClock
	provider *huawei.Provider
	spec     *v1alpha1.HuaweiCCE
	secrets  map[string]providers.Secret
	// records has what the controller would have recorded.
	records map[providers.Owner]*providers.CreateRecord
}

func newRig(t *testing.T) *rig {
	t.Helper()
	server := startFake(t)
	r := &rig{
		WithT: NewWithT(t), t: t, fake: server, clock: &skewedClock{},
		spec: server.Provider().HuaweiCCE, secrets: secretsOf(server), records: map[providers.Owner]*providers.CreateRecord{},
	}
	r.SetDefaultEventuallyTimeout(timeout)
	r.restart()
	t.Cleanup(func() {
		r.provider.Shutdown()
		r.Expect(server.Leftovers()).To(BeEmpty())
	})
	return r
}

func (r *rig) restart() {
	if r.provider != nil {
		r.provider.Shutdown()
	}
	r.start(interval)
}

func (r *rig) start(interval time.Duration) {
	r.provider = huawei.New(providers.Options{Clock: r.clock, PollInterval: interval, Notify: func(providers.Owner) {}}).DialWith(dialLoopback)
}

func (r *rig) describe() providers.Description {
	description, ok := huawei.Factory.Describe(v1alpha1.Provider{HuaweiCCE: r.spec})
	r.Expect(ok).To(BeTrue())
	return description
}

// cloud opens the group as it is now.
func (r *rig) cloud() providers.Cloud {
	cloud, err := r.provider.Open("group", v1alpha1.Provider{HuaweiCCE: r.spec}, r.secrets)
	r.Expect(err).NotTo(HaveOccurred())
	return cloud
}

func (r *rig) check(networks ...string) error {
	_, err := r.cloud().Check(r.t.Context(), networks)
	return err
}

func (r *rig) offerings() []v1alpha1.Offering {
	info, err := r.cloud().Check(r.t.Context(), nil)
	r.Expect(err).NotTo(HaveOccurred())
	return info.Offerings
}

func request(name string) providers.CreateRequest {
	return providers.CreateRequest{
		Owner: providers.Owner{Cluster: "cluster", Name: name}, InstanceUID: uuid.NewString(), Name: name,
		Flavor: "c7.large.2", Zone: fake.ZoneA, Size: v1alpha1.Size{VCPUs: 2, MemorySizeInMb: 4096, DiskSizeInMb: 10240},
		NICs: []providers.NIC{{Network: iaas.Network, Field: "spec.networks[0]", Primary: true}},
	}
}

func (r *rig) create(req providers.CreateRequest) error {
	result, err := r.cloud().Create(r.t.Context(), req, func(_ context.Context, providerState string) error {
		r.records[req.Owner] = &providers.CreateRecord{InstanceUID: req.InstanceUID, ProviderState: providerState}
		return nil
	})
	if err == nil {
		r.records[req.Owner].Handle = result.Handle
	}
	return err
}

func (r *rig) observe(owner providers.Owner) (providers.Observation, error) {
	record := r.records[owner]
	seen, err := r.cloud().Observe(r.t.Context(), owner, record)
	if record != nil && len(seen.Machines) > 0 {
		record.Provisioned, record.Handle, record.ProviderState = true, "", seen.Machines[0].ProviderState
	}
	return seen, err
}

// await returns the first observation that satisfies all the matchers.
func (r *rig) await(owner providers.Owner, matchers ...types.GomegaMatcher) (seen providers.Observation) {
	r.t.Helper()
	r.Eventually(func() (_ providers.Observation, err error) {
		seen, err = r.observe(owner)
		return seen, err
	}).Should(And(matchers...))
	return seen
}

func (r *rig) awaitError(owner providers.Owner, matcher types.GomegaMatcher) {
	r.t.Helper()
	r.Eventually(func() error { _, err := r.observe(owner); return err }).Should(matcher)
}

// awaitLists returns once the provider has taken in a list that began after the call.
func (r *rig) awaitLists() {
	r.t.Helper()
	r.Eventually(r.fake.Count).WithArguments(iaas.List).Should(BeNumerically(">=", r.fake.Count(iaas.List)+3))
}

func (r *rig) launch(req providers.CreateRequest) *providers.Machine {
	r.t.Helper()
	r.Expect(r.create(req)).To(Succeed())
	return r.await(req.Owner, idle(), one(providers.Running)).Machines[0]
}

func (r *rig) destroy(owner providers.Owner) {
	r.t.Helper()
	for _, m := range r.await(owner, idle(), HaveField("Machines", Not(BeEmpty()))).Machines {
		r.Expect(r.cloud().Delete(r.t.Context(), m)).To(Succeed())
	}
	r.await(owner, idle(), none())
}

// sent returns a part of the last create call's body as JSON, or null.
func (r *rig) sent(path ...string) json.RawMessage {
	bodies := r.fake.CreateRequests()
	part := json.RawMessage(bodies[len(bodies)-1])
	for _, key := range path {
		var object map[string]json.RawMessage
		r.Expect(json.Unmarshal(part, &object)).To(Succeed())
		if part = object[key]; part == nil {
			return json.RawMessage("null")
		}
	}
	return part
}

func idle() types.GomegaMatcher { return HaveField("Busy", false) }
func busy() types.GomegaMatcher { return HaveField("Busy", true) }
func none() types.GomegaMatcher { return HaveField("Machines", BeEmpty()) }

func one(power providers.Power) types.GomegaMatcher {
	return HaveField("Machines", ConsistOf(HaveField("Power", power)))
}

func typed(err error) providers.Error {
	if e, ok := errors.AsType[*providers.Error](err); ok {
		return *e
	}
	return providers.Error{Message: fmt.Sprint(err)}
}

// failWith matches an error of a kind whose message has all the texts.
func failWith(kind providers.Kind, texts ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HaveField("Kind", kind)}
	for _, text := range texts {
		matchers = append(matchers, HaveField("Message", ContainSubstring(text)))
	}
	return WithTransform(typed, And(matchers...))
}

func refusal(status int, code string) fake.Reply {
	return fake.Reply{Status: status, Body: fmt.Sprintf(`{"error_code":%q,"error_msg":"refused"}`, code)}
}
