package openstack

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/httpapi"
	"github.com/managednode/operator/providers/internal/message"
)

// service is one of OpenStack's APIs.
type service struct {
	name, kind string
	// path is the version that the catalog may leave out.
	path, microversion string
}

var (
	// Nova 2.67, of the release Stein, takes the root volume's type. Cinder 3.42 grows an attached volume.
	compute = service{name: "Nova", kind: "compute", microversion: "2.67"}
	storage = service{name: "Cinder", kind: "block-storage", microversion: "3.42"}
	network = service{name: "Neutron", kind: "network", path: "v2.0"}
	images  = service{name: "Glance", kind: "image", path: "v2"}
)

// account is what a login has found out.
type account struct {
	region, project string
	services        map[service]*gophercloud.ServiceClient
	renewAt         time.Time
}

// scope leaves the address out, because several can lead to one project.
func (a *account) scope() string { return a.region + "/" + a.project }

// connect logs in if there is no token, or if it is old. Nova uses the caller's token until a server is built, so it must not be about to expire.
func (c *client) connect(ctx context.Context) (*account, error) {
	token := c.api.Token()
	if known := c.account.Load(); known == nil || c.clock.Now().After(known.renewAt) {
		if err := c.api.Reauthenticate(ctx, token); err != nil && known == nil {
			return nil, c.explain("log in", "Keystone", err)
		}
	}
	return c.account.Load(), nil
}

func (c *client) login(ctx context.Context) error {
	result := tokens.Create(ctx, c.keystone, &c.credentials.auth)
	if refusal, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](result.Err); ok && httpapi.Refused(refusal.Actual) && refusal.Actual != http.StatusTooManyRequests {
		// That includes the 404 for a deleted application credential, which says nothing about any server.
		return message.RetryAfter(gate.LoginPause, message.Reclassify(badCredentials("Keystone refused the login (HTTP %d)", refusal.Actual), providers.Unauthorized, v1alpha1.ReasonInvalidCredentials,
			"check auth_url and the credentials in clouds.yaml. Unchanged credentials are retried only every three minutes, to avoid locking the account"))
	} else if result.Err != nil {
		return c.explain("log in", "Keystone", result.Err)
	}
	token, tokenErr := result.ExtractToken()
	project, projectErr := result.ExtractProject()
	catalog, catalogErr := result.ExtractServiceCatalog()
	if cmp.Or(tokenErr, projectErr, catalogErr) != nil || project == nil || token.ID == "" {
		return unreadable("log in")
	}
	next := &account{project: project.ID, renewAt: c.clock.Now().Add(max(time.Until(token.ExpiresAt)/2, time.Minute))}
	if err := c.locate(next, catalog); err != nil {
		return message.RetryAfter(time.Minute, err)
	}
	// In another project, every server would seem to be gone.
	if known := c.account.Load(); known != nil && known.scope() != next.scope() {
		return message.RetryAfter(gate.LoginPause, invalid(v1alpha1.ReasonInvalidCredentials, "credentialsSecret", "the login is now for %s, not %s; set project_id in clouds.yaml", next.scope(), known.scope()))
	}
	c.account.Store(next)
	c.api.SetToken(token.ID)
	return nil
}

// locate finds the region and its services. Only Cinder may be missing.
func (c *client) locate(a *account, catalog *tokens.ServiceCatalog) *providers.Error {
	var regions []string
	for _, entry := range catalog.Entries {
		for _, e := range entry.Endpoints {
			if entry.Type == compute.kind {
				regions = append(regions, cmp.Or(e.RegionID, e.Region))
			}
		}
	}
	if regions, a.region = distinct(regions), c.credentials.where.Region; a.region == "" && len(regions) == 1 {
		a.region = regions[0]
	}
	a.services = map[service]*gophercloud.ServiceClient{}
	for _, s := range []service{compute, network, images, storage} {
		where := gophercloud.EndpointOpts{Region: a.region, Availability: c.credentials.where.Availability}
		where.ApplyDefaults(s.kind)
		if s == storage {
			where.Aliases = []string{"volumev3"} // The others are older versions.
		}
		address, err := openstack.V3EndpointURL(catalog, where) //nolint:staticcheck // Its successor calls each service, so one that is down would fail the login.
		switch {
		case err != nil && s == storage:
			continue
		case err != nil || a.region == "":
			return invalid(v1alpha1.ReasonInvalidPlacement, "region", "the catalog has no %s endpoint of %s in the region %q; choose from %s, and check interface in clouds.yaml",
				where.Availability, s.name, a.region, message.Choices(regions))
		case s.path != "":
			address = versioned(address, s.path)
		}
		a.services[s] = &gophercloud.ServiceClient{ProviderClient: c.api, Endpoint: address, Type: s.kind, Microversion: s.microversion}
	}
	return nil
}
