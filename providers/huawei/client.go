package huawei

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/auth"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/auth/basic"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/auth/global"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/config"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/def"
	cce "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/httpapi"
)

const (
	callTimeout = 30 * time.Second
	// Without a user agent, the SDK writes an ID to the home directory.
	userAgent = "managednode-operator"
)

// client makes single calls to one cluster and its project. It never retries.
type client struct {
	endpoint
	transport   http.RoundTripper
	credentials *credentials
	// foundProject is the region's, once findProject has looked it up.
	foundProject atomic.Pointer[string]
}

func newClient(e endpoint, transport http.RoundTripper, c clock.PassiveClock) *client {
	return &client{endpoint: e, transport: httpapi.Counted("huaweiCCE", transport), credentials: newCredentials(e, c)}
}

// call runs send with an SDK client of its own, which is the only way to give the SDK a context.
// An error that is already typed means that nothing was sent, or that the keys were rejected.
func call[R any](ctx context.Context, c *client, s service, send func(*core.HcHttpClient) (*R, error)) (reply *R, err error) {
	address, err := c.url(s)
	if err == nil && !s.global() {
		err = c.findProject(ctx)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = c.credentials.use(ctx, func(k keys) error {
		reply, err = withSDK(ctx, c, s, address, k, send)
		return err
	})
	return reply, err
}

// callCCE is call for a method of CCE's client.
func callCCE[Q, R any](ctx context.Context, c *client, method func(*cce.CceClient, *Q) (*R, error), request *Q) (*R, error) {
	return call(ctx, c, cceService, func(sdk *core.HcHttpClient) (*R, error) { return method(cce.NewCceClient(sdk), request) })
}

// withSDK runs send with a client that looks nothing up. Given a region, it would ask IAM for the project's or the account's ID.
func withSDK[R any](ctx context.Context, c *client, s service, address string, k keys, send func(*core.HcHttpClient) (*R, error)) (_ *R, err error) {
	builder := core.NewHcHttpClientBuilder()
	var signer auth.ICredential
	// Both setters refuse an empty key. A builder that was given none would call the metadata service.
	if s.global() {
		builder.WithCredentialsType("global.Credentials")
		signer, err = global.NewCredentialsBuilder().WithAk(k.access).WithSk(k.secret).WithSecurityToken(k.token).SafeBuild()
	} else {
		signer, err = basic.NewCredentialsBuilder().WithAk(k.access).WithSk(k.secret).WithSecurityToken(k.token).WithProjectId(c.projectID()).SafeBuild()
	}
	if err != nil {
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidCredentials, "cannot sign with the credentials: %v", err)
	}
	transport := httpapi.TransportFunc(func(r *http.Request) (*http.Response, error) { return c.transport.RoundTrip(r.WithContext(ctx)) })
	sdk, err := builder.WithEndpoints([]string{address}).WithCredential(signer).WithErrorHandler(errorHandler{k}).
		WithHttpConfig(config.DefaultHttpConfig().WithUserAgent(userAgent).WithHttpRoundTripper(transport)).SafeBuild()
	if err != nil {
		return nil, providers.Errorf(providers.Failed, "cannot create a client for %s: %v", address, err)
	}
	return send(sdk)
}

// pageSize is the most that ECS gives at a time.
const pageSize = 1000

// allPages reads a list that has no token for the next page, and so ends with a short one.
func allPages[T any](id func(T) string, page func(marker *string) (*[]T, error)) ([]T, error) {
	var all []T
	var marker *string
	for seen := map[string]bool{}; ; seen[*marker] = true {
		items, err := page(marker)
		if err != nil {
			return nil, err
		}
		if items == nil {
			return nil, errEmptyReply
		}
		all = append(all, *items...)
		if len(*items) < pageSize {
			return all, nil
		}
		if marker = new(id(all[len(all)-1])); seen[*marker] {
			return nil, errRepeatedPages
		}
	}
}

// value reads one of the SDK's optional fields, any of which can be missing.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// optional leaves a zero value out of a request.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// lookupTimeout is short, because a firewall may drop all calls to a service that only checks need.
const lookupTimeout = 10 * time.Second

// outage is a failed lookup that is expected to work later.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// callOptional is call for what is optional. Its outcome says nothing about the keys, so it neither pauses nor delays other calls.
// It does not try keys that were rejected.
func callOptional[R any](ctx context.Context, c *client, s service, address string, timeout time.Duration,
	send func(*core.HcHttpClient) (*R, error),
) (*R, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if _, rejection := c.credentials.status(); rejection != nil {
		return nil, rejection
	}
	k, err := c.credentials.keys(ctx)
	if err != nil {
		return nil, err
	}
	return withSDK(ctx, c, s, address, k, send)
}

// lookUp makes a call that only a check needs.
func lookUp[R any](ctx context.Context, c *client, s service, send func(*core.HcHttpClient) (*R, error)) (*R, error) {
	address, err := c.url(s)
	if err != nil {
		return nil, err
	}
	reply, err := callOptional(ctx, c, s, address, lookupTimeout, send)
	if isOutage(s, err) {
		return nil, outage{err}
	}
	return reply, err
}

func isOutage(s service, err error) bool {
	if r, ok := errors.AsType[*apiError](err); ok {
		return r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError && r.status != http.StatusNotImplemented
	}
	// An optional service may never be reachable from the cluster.
	_, unanswered := errors.AsType[*url.Error](err)
	return unanswered && !s.optional()
}

// notFound reports whether the service says that the object does not exist. A gateway or a proxy answers 404 for a call that it does not know.
func notFound(err error) bool {
	r, ok := errors.AsType[*apiError](err)
	return ok && r.status == http.StatusNotFound && r.message != "" &&
		!slices.ContainsFunc(r.codes, func(code string) bool { return strings.HasPrefix(code, "APIG") })
}

// parameters are those of all the calls that get makes. Object fills {object} in the path.
type parameters struct {
	Object   *string `json:"object,omitempty"`
	ID       *string `json:"id,omitempty"`
	Name     *string `json:"name,omitempty"`
	DomainID *string `json:"domain_id,omitempty"`
	Usage    *string `json:"usage,omitempty"`
}

// lookupReply is embedded in each reply that get decodes.
type lookupReply struct {
	HttpStatusCode int `json:"-"` //nolint:revive // The SDK sets it by this name.
}

// get is a lookup with our own reply type. The SDK's package for a service would add megabytes for one call.
func get[R any](ctx context.Context, c *client, s service, path string, p parameters) (*R, error) {
	return lookUp(ctx, c, s, getter[R](path, p))
}

func getter[R any](path string, p parameters) func(*core.HcHttpClient) (*R, error) {
	field := func(name, tag string, in def.LocationType) *def.FieldDef {
		return def.NewFieldDef().WithName(name).WithJsonTag(tag).WithLocationType(in)
	}
	return func(sdk *core.HcHttpClient) (*R, error) {
		reply := new(R)
		_, err := sdk.Sync(&p, def.NewHttpRequestDefBuilder().
			WithMethod(http.MethodGet).WithPath(path).WithContentType("application/json").WithResponse(reply).
			WithRequestField(field("Object", "object", def.Path)).
			WithRequestField(field("ID", "id", def.Query)).
			WithRequestField(field("Name", "name", def.Query)).
			WithRequestField(field("DomainID", "domain_id", def.Query)).
			WithRequestField(field("Usage", "usage", def.Query)).Build())
		return reply, err
	}
}
