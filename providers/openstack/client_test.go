package openstack_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/openstack"
	"github.com/managednode/operator/test/sandbox/iaas"
	fake "github.com/managednode/operator/test/sandbox/openstack"
)

var owner = providers.Owner{Cluster: "c", Name: "a"}

const userData = "#cloud-config\nruncmd: [join abcdef.0123456789abcdef]\n"

// rig is the provider on a fake, behind a gateway that can answer in its place.
type rig struct {
	*WithT
	fake   *fake.Server
	cloud  providers.Cloud
	answer atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	logins atomic.Int32
	ahead  atomic.Int64
}

type shiftedClock struct {
	clock.RealClock
	ahead *atomic.Int64
}

func (c shiftedClock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

func (c shiftedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{WithT: NewWithT(t), fake: startFake(t)}
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.HasSuffix(req.URL.Path, "/tokens") {
			r.logins.Add(1)
		}
		if answer := r.answer.Load(); answer == nil || !(*answer)(w, req) {
			r.fake.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(gateway.Close)
	provider := openstack.Factory.New(providers.Options{Clock: shiftedClock{ahead: &r.ahead}, Notify: func(providers.Owner) {}, PollInterval: interval})
	t.Cleanup(provider.Shutdown)
	var err error
	r.cloud, err = provider.Open("lab", r.fake.Provider(), map[string]providers.Secret{"openstack": fake.SecretsAt(gateway.URL)["openstack"]})
	r.Expect(err).NotTo(HaveOccurred())
	r.SetDefaultEventuallyTimeout(timeout)
	return r
}

func (r *rig) replyTo(method, suffix string, status int, body string) {
	r.answer.Store(new(func(w http.ResponseWriter, req *http.Request) bool {
		if req.Method != method || !strings.HasSuffix(req.URL.Path, suffix) {
			return false
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
		return true
	}))
}

func request() providers.CreateRequest {
	return providers.CreateRequest{
		Owner: owner, InstanceUID: "uid", Name: "a", Flavor: "c2.m4", Zone: "az1", NICs: []providers.NIC{{Network: iaas.Network, Primary: true}},
		Boot: func(providers.BootFacts) (providers.BootData, error) {
			return providers.BootData{UserData: []byte(userData)}, nil
		},
	}
}

func (r *rig) create(ctx context.Context) (providers.CreateResult, error) {
	return r.cloud.Create(ctx, request(), func(context.Context, string) error { return nil })
}

func TestTheAnswersToACreateCallAreToldApart(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte(userData))
	for _, c := range []struct {
		path   string
		status int
		body   string
		want   providers.Kind
	}{
		{"/servers", 403, `{"forbidden": {"message": "Quota exceeded for cores"}}`, providers.Exhausted},
		{"/servers", 403, `{"forbidden": {"message": "Policy doesn't allow os_compute_api:servers:create"}}`, providers.Unauthorized},
		{"/servers", 400, `{"badRequest": {"message": "Invalid input. Value: ` + encoded + `"}}`, providers.Invalid},
		{"/servers", 400, fmt.Sprintf(`{"badRequest": {"message": %q}}`, "Not valid: "+userData), providers.Invalid},
		{"/servers", 406, `{"computeFault": {"message": "Version 2.67 is not supported"}}`, providers.Invalid},
		{"/servers", 429, "", providers.Throttled},
		{"/servers", 504, "<html>" + encoded, providers.OutcomeUnknown},
		{"/servers", 202, "{}", providers.OutcomeUnknown},
		{"/ports", 409, `{"NeutronError": {"message": "Quota exceeded for resources: ['port']."}}`, providers.Exhausted},
		{"/ports", 409, `{"NeutronError": {"message": "No more IP addresses available"}}`, providers.OutOfCapacity},
		{"/ports", 500, "", providers.OutcomeUnknown},
	} {
		r := newRig(t)
		r.replyTo(http.MethodPost, c.path, c.status, c.body)
		_, err := r.create(t.Context())
		r.Expect(providers.KindOf(err)).To(Equal(c.want), "%d %s: %v", c.status, c.body, err)
		r.Expect(err.Error()).NotTo(Or(ContainSubstring("0123456789"), ContainSubstring(encoded[:12])))
	}
}

func TestNoOddReplyPassesForAMissingServer(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
	}{{200, "{}"}, {200, `{"servers": null}`}, {200, "<html>"}, {404, "<html>"}, {404, `{"itemNotFound": {"message": "marker not found"}}`}, {302, ""}} {
		r := newRig(t)
		r.replyTo(http.MethodGet, "/servers/detail", c.status, c.body)
		_, err := r.cloud.Observe(t.Context(), owner, nil)
		r.Expect(providers.KindOf(err)).To(Equal(providers.Unavailable), "%d %s: %v", c.status, c.body, err)
	}
}

func TestAServerThatTheListMissesIsFoundByItsPort(t *testing.T) {
	r := newRig(t)
	r.replyTo(http.MethodGet, "/servers/detail", 200, `{"servers": []}`)
	result, err := r.create(t.Context())
	r.Expect(err).NotTo(HaveOccurred())
	r.Eventually(r.cloud.Observe).WithArguments(t.Context(), owner, &providers.CreateRecord{Age: time.Hour}).Should(HaveField("Machines", ConsistOf(HaveField("ProviderID", result.ProviderID))))
	r.Expect(r.create(t.Context())).Error().To(MatchError(ContainSubstring("still exists")))
	r.Expect(r.fake.Machines()).To(HaveLen(1))
}

func TestACreateCallThatArrivesAfterItsRepeatYieldsNoServer(t *testing.T) {
	r := newRig(t)
	var late *http.Request
	r.answer.Store(new(func(w http.ResponseWriter, req *http.Request) bool {
		if late != nil || !strings.HasSuffix(req.URL.Path, "/servers") {
			return false
		}
		body, _ := io.ReadAll(req.Body)
		late = req.Clone(context.WithoutCancel(req.Context()))
		late.Body = io.NopCloser(bytes.NewReader(body))
		w.WriteHeader(http.StatusGatewayTimeout)
		return true
	}))
	_, err := r.create(t.Context())
	r.Expect(providers.KindOf(err)).To(Equal(providers.OutcomeUnknown))
	r.Expect(r.create(t.Context())).Error().NotTo(HaveOccurred())
	r.fake.ServeHTTP(httptest.NewRecorder(), late)
	r.Expect(r.fake.Count(iaas.Create)).To(Equal(2))
	r.Expect(r.fake.Leftovers()).To(ConsistOf(HavePrefix("server"), HavePrefix("port"), HavePrefix("volume")))
}

func TestATokenIsRenewedBeforeItExpiresAndAfterItIsRevoked(t *testing.T) {
	r := newRig(t)
	check := func(logins int32) {
		r.Expect(r.cloud.Check(t.Context(), nil)).To(HaveField("Scope", fake.Region+"/"+fake.Project))
		r.Expect(r.logins.Load()).To(Equal(logins))
	}
	check(1)
	check(1)
	r.ahead.Store(int64(40 * time.Minute))
	check(2)
	r.fake.Revoke(false)
	check(3)

	r.fake.Revoke(true)
	for range 3 {
		_, err := r.cloud.Check(t.Context(), nil)
		r.Expect(providers.KindOf(err)).To(Equal(providers.Unauthorized))
	}
	r.Expect(r.logins.Load()).To(BeEquivalentTo(4), "a refused login is not repeated at once")
}
