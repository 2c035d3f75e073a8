package bizfly_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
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
	"github.com/managednode/operator/providers/bizfly"
	fake "github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/iaas"
)

const (
	interval = 10 * time.Millisecond
	timeout  = 10 * time.Second

	bootToken = "abcdef.0123456789abcdef"
	userData  = "#cloud-config\nruncmd: [kubeadm join --token " + bootToken + "]\n"
)

// quirkSets are the two ways in which the fake plays what only a live account could settle.
var quirkSets = map[string]fake.Quirks{"with no quirk": {}, "with every quirk": fake.Contrary()}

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
	secrets := map[string]providers.Secret{}
	for name, data := range server.Secrets() {
		secrets[name] = data
	}
	return secrets
}

// skewedClock can jump ahead. Its timers stay real.
type skewedClock struct {
	clock.RealClock
	skew atomic.Int64
}

func (c *skewedClock) Now() time.Time                  { return time.Now().Add(time.Duration(c.skew.Load())) }
func (c *skewedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
func (c *skewedClock) jump(d time.Duration)            { c.skew.Add(int64(d)) }

type cloud interface {
	providers.Cloud
	providers.GarbageCollector
}

// rig is a provider on a fake. When the test ends it destroys what was created, and the fake must have nothing that is provably ours.
type rig struct {
	*WithT
	t        *testing.T
	ctx      context.Context //nolint:containedctx // It outlasts the test, for the clean-up.
	fake     *fake.Server
	clock    *skewedClock
	provider providers.Provider
	spec     *v1alpha1.Bizfly
	secrets  map[string]providers.Secret
	// records has what the controller would have recorded.
	records map[providers.Owner]*providers.CreateRecord
}

func newRig(t *testing.T, quirks fake.Quirks) *rig {
	t.Helper()
	server := startFake(t)
	server.SetQuirks(quirks)
	r := &rig{
		WithT: NewWithT(t), t: t, ctx: context.WithoutCancel(t.Context()), fake: server, clock: &skewedClock{},
		spec: server.Provider().Bizfly, secrets: secretsOf(server), records: map[providers.Owner]*providers.CreateRecord{},
	}
	r.SetDefaultEventuallyTimeout(timeout)
	r.restart()
	t.Cleanup(func() {
		defer r.provider.Shutdown()
		for owner := range r.records {
			r.destroy(owner)
		}
		server.RemoveAbandonedVolumes()
		r.Expect(server.Leftovers()).To(BeEmpty())
	})
	return r
}

func bothWays(t *testing.T, test func(*rig)) {
	t.Helper()
	for name, quirks := range quirkSets {
		t.Run(name, func(t *testing.T) { test(newRig(t, quirks)) })
	}
}

func (r *rig) restart() {
	if r.provider != nil {
		r.provider.Shutdown()
	}
	r.provider = bizfly.Factory.New(providers.Options{ClusterVersion: func() (string, error) { return clusterVersion, nil }, Clock: r.clock, PollInterval: interval, Notify: func(providers.Owner) {}})
}

func (r *rig) open() (providers.Cloud, error) {
	return r.provider.Open("group", v1alpha1.Provider{Bizfly: r.spec}, r.secrets)
}

// cloud opens the group as it is now.
func (r *rig) cloud() cloud {
	opened, err := r.open()
	r.Expect(err).NotTo(HaveOccurred())
	c, ok := opened.(cloud)
	r.Expect(ok).To(BeTrue())
	return c
}

func (r *rig) describe() providers.Description {
	description, ok := bizfly.Factory.Describe(v1alpha1.Provider{Bizfly: r.spec})
	r.Expect(ok).To(BeTrue())
	return description
}

func (r *rig) check(networks ...string) error {
	_, err := r.cloud().Check(r.ctx, networks)
	return err
}

func request(name string) providers.CreateRequest {
	return providers.CreateRequest{
		Owner: providers.Owner{Cluster: "cluster", Name: name}, InstanceUID: uuid.NewString(), Name: name,
		Flavor: "p4a.2c_4g", Zone: "HN1", Size: v1alpha1.Size{VCPUs: 2, MemorySizeInMb: 4096, DiskSizeInMb: 10240},
		NICs: []providers.NIC{{Network: iaas.Network, Field: "spec.networks[0]", Primary: true}},
		Boot: boot(userData),
	}
}

func boot(data string) func(providers.BootFacts) (providers.BootData, error) {
	return func(providers.BootFacts) (providers.BootData, error) {
		return providers.BootData{UserData: []byte(data)}, nil
	}
}

func (r *rig) create(req providers.CreateRequest) error {
	var record *providers.CreateRecord
	result, err := r.cloud().Create(r.ctx, req, func(_ context.Context, providerState string) error {
		record = &providers.CreateRecord{InstanceUID: req.InstanceUID, ProviderState: providerState}
		r.records[req.Owner] = record
		return nil
	})
	if record != nil {
		record.Handle, record.Provisioned = result.Handle, err != nil && providers.KindOf(err) != providers.OutcomeUnknown
	}
	return err
}

func (r *rig) observe(owner providers.Owner) (providers.Observation, error) {
	record := r.records[owner]
	seen, err := r.cloud().Observe(r.ctx, owner, record)
	if len(seen.Machines) > 0 {
		record.Provisioned, record.Handle, record.ProviderState = true, "", seen.Machines[0].ProviderState
	} else if seen.Failure != nil {
		record.Provisioned = true
	}
	return seen, err
}

// await returns the first observation in which the cloud is not busy.
func (r *rig) await(owner providers.Owner) (seen providers.Observation) {
	r.t.Helper()
	r.Eventually(func() (_ providers.Observation, err error) {
		seen, err = r.observe(owner)
		return seen, err
	}).Should(HaveField("Busy", false))
	return seen
}

func (r *rig) launch(req providers.CreateRequest) *providers.Machine {
	r.t.Helper()
	r.Expect(r.create(req)).To(Succeed())
	seen := r.await(req.Owner)
	r.Expect(seen.Machines).To(ConsistOf(HaveField("Power", providers.Running)))
	return seen.Machines[0]
}

// sent launches a machine, and returns the request that the fake got for it.
func (r *rig) sent(req providers.CreateRequest) fake.CreateRequest {
	r.t.Helper()
	return r.fake.RequestOf(r.launch(req).SystemUUID)
}

func (r *rig) collectGarbage(owner providers.Owner) error {
	return r.cloud().CollectGarbage(r.ctx, owner, *r.records[owner])
}

// destroy takes steps until the provider sees nothing of owner's. It returns what was reported as unproven on the way.
func (r *rig) destroy(owner providers.Owner) (unproven []string) {
	r.t.Helper()
	r.Eventually(func() (providers.Observation, error) {
		seen := r.await(owner)
		unproven = append(unproven, seen.Unproven...)
		switch {
		case len(seen.Machines) > 0:
			return seen, r.cloud().Delete(r.ctx, seen.Machines[0])
		case len(seen.OrphanedResources) > 0:
			return seen, r.collectGarbage(owner)
		}
		return seen, nil
	}).Should(And(HaveField("Machines", BeEmpty()), HaveField("OrphanedResources", BeEmpty())))
	delete(r.records, owner)
	return slices.Compact(slices.Sorted(slices.Values(unproven)))
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.Copy(w, strings.NewReader(body))
	}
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
