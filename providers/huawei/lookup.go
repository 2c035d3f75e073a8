package huawei

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/def"
)

// lookupTimeout is short, because a firewall may drop all calls to a service that only checks need.
const lookupTimeout = 10 * time.Second

// outage is a failed lookup that is expected to work later.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// callAside is call for what is optional. It only borrows the keys, so that it neither pauses nor delays other calls.
func callAside[R any](ctx context.Context, c *client, s service, address string, timeout time.Duration,
	send func(*core.HcHttpClient) (*R, error),
) (*R, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	k, err := c.credentials.borrow(ctx)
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
	reply, err := callAside(ctx, c, s, address, lookupTimeout, send)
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
	field := func(name, tag string, in def.LocationType) *def.FieldDef {
		return def.NewFieldDef().WithName(name).WithJsonTag(tag).WithLocationType(in)
	}
	return lookUp(ctx, c, s, func(sdk *core.HcHttpClient) (*R, error) {
		reply := new(R)
		_, err := sdk.Sync(&p, def.NewHttpRequestDefBuilder().
			WithMethod(http.MethodGet).WithPath(path).WithContentType("application/json").WithResponse(reply).
			WithRequestField(field("Object", "object", def.Path)).
			WithRequestField(field("ID", "id", def.Query)).
			WithRequestField(field("Name", "name", def.Query)).
			WithRequestField(field("DomainID", "domain_id", def.Query)).
			WithRequestField(field("Usage", "usage", def.Query)).Build())
		return reply, err
	})
}
