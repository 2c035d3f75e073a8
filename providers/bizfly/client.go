package bizfly

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"sync/atomic"

	"github.com/gophercloud/gophercloud/v2"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/httpapi"
	"github.com/managednode/operator/providers/internal/nova"
)

const jsonType = "application/json; charset=utf-8"

// The catalog's names for the services in use.
const (
	serverService = "cloud_server"
	engineService = "kubernetes_engine"
)

// client is the one login of an endpoint. A token's lifetime is not known, so
// none is assumed: a call that is answered with 401 logs in again and is repeated once.
type client struct {
	endpoint  endpoint
	clock     clock.PassiveClock
	transport *http.Transport
	// anonymous sends no token, and does not answer a 401 with a login.
	api, anonymous *gophercloud.ProviderClient
	account        atomic.Pointer[account]
	loginPause     gate.Pause
}

// noToken stands for the token before the first login, which is then shared like any later one.
const noToken = "none"

func newClient(e endpoint, c clock.PassiveClock) *client {
	cl := &client{endpoint: e, clock: c, transport: nova.NewTransport(nil)}
	cl.api, cl.anonymous = nova.NewClient("bizfly", cl.transport), nova.NewClient("bizfly", cl.transport)
	cl.api.UseTokenLock()
	cl.api.SetToken(noToken)
	// gophercloud runs one login at a time.
	cl.api.ReauthFunc = func(ctx context.Context) error {
		return cl.loginPause.Try(ctx, c, func() error { return cl.login(ctx) })
	}
	return cl
}

// call is one request.
type call struct {
	// what completes "cannot ...".
	what string
	// service is serverService if empty.
	service      string
	method, path string
	header       map[string]string
	body, into   any
	// secrets are what an error might echo, beside the session's own.
	secrets []string
}

// callStatus is the HTTP status of a call, or unsent or lost.
type callStatus int

const (
	// unsent is for a call that cannot have had an effect.
	unsent callStatus = 0
	// lost is for one that may have, and whose reply did not come or cannot be read.
	lost callStatus = -1
)

// refused reports whether the cloud has looked at the call and said no.
func (a callStatus) refused() bool { return httpapi.Refused(int(a)) }

func (c *client) connect(ctx context.Context) (*account, error) {
	if c.account.Load() == nil {
		if err := c.api.Reauthenticate(ctx, noToken); err != nil {
			return nil, typed("log in", err)
		}
	}
	return c.account.Load(), nil
}

// do makes a call. It retries only after a 401, which says that nothing was done.
func (c *client) do(ctx context.Context, r call) (callStatus, error) {
	account, err := c.connect(ctx)
	if err != nil {
		return unsent, err
	}
	name := cmp.Or(r.service, serverService)
	if account.services[name] == "" {
		return unsent, invalid(v1alpha1.ReasonInvalidPlacement, "region", "cannot %s: Bizfly offers no %s in %s; use another region", r.what, name, c.endpoint.region)
	}
	return c.send(ctx, &gophercloud.ServiceClient{
		ProviderClient: c.api, Endpoint: account.services[name] + "/",
		MoreHeaders: map[string]string{"X-Auth-Type": "token", "X-Project-ID": account.project},
	}, r)
}

func (c *client) send(ctx context.Context, service *gophercloud.ServiceClient, r call) (callStatus, error) {
	opts := &gophercloud.RequestOpts{
		JSONBody: r.body, KeepResponseBody: true,
		OkCodes:     []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent},
		MoreHeaders: map[string]string{"Content-Type": jsonType, "Accept": jsonType},
	}
	maps.Copy(opts.MoreHeaders, r.header)
	resp, err := service.Request(ctx, r.method, service.ServiceURL(r.path), opts)
	if err == nil {
		defer resp.Body.Close()
		if err = r.decode(resp); err == nil {
			return callStatus(resp.StatusCode), nil
		}
	}
	if relogin, ok := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err); ok {
		return unsent, typed("log in", relogin.ErrReauth)
	}
	if refusal, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); ok {
		return callStatus(refusal.Actual), classify(r.what, refusal, c.redact(messageOf(refusal.Body), r.secrets...))
	}
	if httpapi.NotSent(err) {
		return unsent, typed(r.what, err)
	}
	return lost, typed(r.what, err)
}

// decode reads the whole reply. gophercloud would ignore what follows the first value.
func (r call) decode(resp *http.Response) error {
	body, err := io.ReadAll(resp.Body)
	if err != nil || r.into == nil || resp.StatusCode == http.StatusNoContent {
		return err
	}
	return json.Unmarshal(body, r.into)
}

func (c *client) redact(text string, more ...string) string {
	return nova.Filter.Excerpt(text, append([]string{c.endpoint.credentials.Password, c.endpoint.credentials.Secret, c.api.Token()}, more...)...)
}

// read makes a GET through the gate.
func (s *session) read(ctx context.Context, r call) error {
	r.method = http.MethodGet
	return s.reads.Do(ctx, func() error {
		_, err := s.do(ctx, r)
		return err
	})
}

// readList reads a bare array. Anything else is an error, so that no odd reply passes for an empty list.
func readList[T any](ctx context.Context, s *session, what, path string) ([]T, error) {
	var items []T
	if err := s.read(ctx, call{what: what, path: path, into: &items}); err != nil {
		return nil, err
	}
	if items == nil {
		return nil, unreadable(what)
	}
	return items, nil
}

// remove makes a call that deletes something, for which 404 is success.
func (s *session) remove(ctx context.Context, r call) error {
	r.method = cmp.Or(r.method, http.MethodDelete)
	if status, err := s.do(ctx, r); status != http.StatusNotFound {
		return err
	}
	return nil
}
