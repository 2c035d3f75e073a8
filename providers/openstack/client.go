package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/httpapi"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
)

// client is the one login of an endpoint. A call that is answered with 401 logs in again, and is repeated once.
type client struct {
	credentials credentials
	clock       clock.PassiveClock
	transport   *http.Transport
	api         *gophercloud.ProviderClient
	// keystone sends no token, and does not answer a 401 with a login.
	keystone   *gophercloud.ServiceClient
	account    atomic.Pointer[account]
	loginPause gate.Pause
}

func newClient(e endpoint, clock clock.PassiveClock) *client {
	parsed, unusable := e.parse()
	c := &client{credentials: parsed, clock: clock, transport: nova.NewTransport(parsed.trust)}
	c.keystone = &gophercloud.ServiceClient{ProviderClient: nova.NewClient("openstack", c.transport), Endpoint: parsed.auth.IdentityEndpoint}
	c.api = nova.NewClient("openstack", c.transport)
	c.api.UseTokenLock()
	c.api.SetToken("none") // So that callers share the first login, as they do any later one.
	c.api.ReauthFunc = func(ctx context.Context) error {
		if unusable != nil {
			return unusable
		}
		return c.loginPause.Try(ctx, clock, func() error { return c.login(ctx) })
	}
	return c
}

// call is one request.
type call struct {
	// what completes "cannot ...".
	what    string
	service service
	// method is GET if empty.
	method, path string
	// key, if set, wraps the body and the reply, as in {"server": {...}}.
	key        string
	body, into any
	// creates says that the call makes something, so that a lost reply leaves its outcome unknown.
	creates bool
	// secret is what an error might echo.
	secret string
}

// failure is an error with the cloud's answer, if one came.
type failure struct {
	error
	status int
}

func (f failure) Unwrap() error { return f.error }

func statusOf(err error) int {
	f, _ := errors.AsType[failure](err)
	return f.status
}

func (c *client) do(ctx context.Context, r call) error {
	account, err := c.connect(ctx)
	if err != nil {
		return err
	}
	api := account.services[r.service]
	if api == nil {
		return providers.Invalidf(v1alpha1.ReasonInvalidDisk, "cannot %s: the region %s has no %s; remove disks, bootFromVolume and volumeTypes", r.what, account.region, r.service.name)
	}
	var reply map[string]json.RawMessage
	opts := &gophercloud.RequestOpts{OkCodes: []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent}}
	if r.body != nil {
		if r.method, opts.JSONBody = http.MethodPost, r.body; r.key != "" {
			opts.JSONBody = map[string]any{r.key: r.body}
		}
	}
	if r.into != nil {
		opts.JSONResponse = &reply
		if r.key == "" {
			opts.JSONResponse = r.into
		}
	}
	resp, err := api.Request(ctx, cmp.Or(r.method, http.MethodGet), api.ServiceURL(r.path), opts)
	if err == nil {
		_ = resp.Body.Close()
		if r.into == nil || r.key == "" || json.Unmarshal(reply[r.key], r.into) == nil {
			return nil
		}
		err = unreadable(r.what)
	}
	if relogin, ok := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err); ok {
		return c.explain("log in", "Keystone", relogin.ErrReauth)
	} else if repeated, ok := errors.AsType[*gophercloud.ErrErrorAfterReauthentication](err); ok {
		err = repeated.ErrOriginal
	}
	refusal, _ := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	typed := c.explain(r.what, r.service.name, err, r.secret)
	if r.creates && !httpapi.Refused(refusal.Actual) && !httpapi.NotSent(err) {
		typed = message.Reclassify(typed, providers.OutcomeUnknown, "", "it may have been created")
	}
	return failure{typed, refusal.Actual}
}

var overQuota = regexp.MustCompile(`(?i)quota|LimitExceeded`)

// explain types an error, and keeps secrets out of it.
func (c *client) explain(what, service string, err error, secrets ...string) *providers.Error {
	if typed, ok := errors.AsType[*providers.Error](err); ok {
		return typed
	}
	refusal, answered := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if !answered {
		return providers.Errorf(providers.Unavailable, "cannot %s: %v", what, err)
	}
	// Each service has its own name for the one object in an error's body.
	var body map[string]struct{ Message string }
	var detail string
	_ = json.Unmarshal(refusal.Body, &body)
	for _, fault := range body {
		detail = max(detail, fault.Message)
	}
	status := refusal.Actual
	typed := providers.Errorf(httpapi.Kind(status), "cannot %s: %s answered HTTP %d", what, service, status)
	if detail != "" {
		typed.Message += " (" + c.redact(detail, secrets...) + ")"
	}
	switch {
	case status == http.StatusNotFound && detail == "" && service != images.name:
		typed.Kind = providers.Unavailable // That is a gateway's answer, not the service's.
	case status == http.StatusTooManyRequests:
		typed.RetryAfter = httpapi.RetryAfter(refusal.ResponseHeader, 15*time.Minute)
	case status == http.StatusNotAcceptable:
		typed = message.Reclassify(typed, providers.Invalid, v1alpha1.ReasonInvalidServer, "the operator needs the release Stein or a later one")
	case status != http.StatusBadRequest && httpapi.Refused(status) && overQuota.MatchString(detail):
		typed = message.Reclassify(typed, providers.Exhausted, v1alpha1.ReasonQuotaExceeded, "raise the project's quota")
	}
	return typed
}

func (c *client) redact(text string, secrets ...string) string {
	return nova.Filter.Excerpt(text, append(secrets, c.credentials.auth.Password, c.credentials.auth.ApplicationCredentialSecret, c.api.Token())...)
}

// unreadable quotes nothing of the reply.
func unreadable(what string) *providers.Error {
	return providers.Errorf(providers.Unavailable, "cannot %s: OpenStack's reply has an unexpected format", what)
}

// list reads all pages. It fails rather than let an odd reply pass for a shorter list.
func list[T any](ctx context.Context, c *client, from service, path, key string, filter url.Values) (all []T, _ error) {
	what := "list the " + strings.ReplaceAll(key, "_", " ")
	for query, seen := filter.Encode(), map[string]bool{}; !seen[query]; {
		seen[query] = true
		var page map[string]json.RawMessage
		if err := c.do(ctx, call{what: what, service: from, path: path + "?" + query, into: &page}); providers.KindOf(err) == providers.NotFound {
			return nil, failure{message.Reclassify(err, providers.Unavailable, "", ""), statusOf(err)}
		} else if err != nil {
			return nil, err
		}
		var items []T
		if json.Unmarshal(page[key], &items) != nil || items == nil {
			return nil, unreadable(what)
		}
		all = append(all, items...)
		// Glance has next, and Cinder's types have their links under the singular. Most pages have none.
		var links []gophercloud.Link
		var next string
		_, _, _ = json.Unmarshal(page["next"], &next), json.Unmarshal(page[key+"_links"], &links), json.Unmarshal(page[strings.TrimSuffix(key, "s")+"_links"], &links)
		for _, link := range links {
			if link.Rel == "next" {
				next = link.Href
			}
		}
		if next == "" || len(items) == 0 {
			return all, nil
		}
		// Behind a proxy, the link's host is often wrong. The token goes only where the catalog says.
		_, query, _ = strings.Cut(next, "?")
	}
	return nil, unreadable(what)
}

// get returns nil for what does not exist.
func get[T any](ctx context.Context, c *client, from service, key, id string) (*T, error) {
	var item *T
	err := c.do(ctx, call{what: "read " + key + " " + id, service: from, path: key + "s/" + url.PathEscape(id), key: key, into: &item})
	if providers.KindOf(err) == providers.NotFound {
		return nil, nil
	} else if err == nil && item == nil {
		return nil, unreadable("read " + key + " " + id)
	}
	return item, err
}

// remove succeeds for what does not exist.
func (c *client) remove(ctx context.Context, from service, path string) error {
	if err := c.do(ctx, call{what: "delete " + path, service: from, method: http.MethodDelete, path: path}); providers.KindOf(err) != providers.NotFound {
		return err
	}
	return nil
}
