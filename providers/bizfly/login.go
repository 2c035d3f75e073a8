package bizfly

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/pool"
)

const defaultEndpoint = "https://manage.bizflycloud.vn"

// endpoint is all that a session depends on. It is comparable.
type endpoint struct {
	// url ends in /api.
	url, region string
	credentials credentials
}

// credentials is the body of a login.
type credentials struct {
	Method   string `json:"auth_method"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
	ID       string `json:"credential_id,omitempty"`
	Secret   string `json:"credential_secret,omitempty"`
	Project  string `json:"project_id,omitempty"`
}

func newEndpoint(settings v1alpha1.Provider, secrets pool.Secrets) (endpoint, error) {
	spec, secret := settings.Bizfly, secrets[string(settings.Bizfly.CredentialsSecret)]
	base := strings.TrimRight(cmp.Or(string(spec.Endpoint), defaultEndpoint), "/")
	if !isHTTP(base) {
		return endpoint{}, invalid(v1alpha1.ReasonInvalidServer, "endpoint", "this is not a URL; use one such as %s", defaultEndpoint)
	}
	e := endpoint{url: strings.TrimSuffix(base, "/api") + "/api", region: canonicalRegion(string(spec.Region))}
	// An application credential wins, so that a Secret can switch to one without downtime.
	if id, key := secret.Text("applicationCredentialID"), secret.Text("applicationCredentialSecret"); id != "" && key != "" {
		e.credentials = credentials{Method: "application_credential", ID: id, Secret: key}
	} else if name, password := secret.Text("username"), secret.Text("password"); name != "" && password != "" {
		e.credentials = credentials{Method: "password", Username: name, Password: password}
	} else {
		return endpoint{}, invalid(v1alpha1.ReasonInvalidCredentials, "credentialsSecret",
			"Secret %s needs the keys username and password, or applicationCredentialID and applicationCredentialSecret", spec.CredentialsSecret)
	}
	e.credentials.Project = string(spec.ProjectID)
	return e, nil
}

func isHTTP(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && u.User == nil
}

var regionNames = map[string]string{"hn": "HaNoi", "hanoi": "HaNoi", "hcm": "HoChiMinh", "hochiminh": "HoChiMinh", "vc-hanoi": "VC-HaNoi"}

// canonicalRegion is for the service catalog as well as for users: the catalog spells one region in several ways.
func canonicalRegion(name string) string {
	name = strings.ToLower(name)
	return cmp.Or(regionNames[name], name)
}

// account is what a login has found out.
type account struct {
	project string
	// services maps the names of the region's services to their URLs.
	services map[string]string
}

func (c *client) login(ctx context.Context) error {
	gateway := &gophercloud.ServiceClient{ProviderClient: c.anonymous, Endpoint: c.endpoint.url + "/"}
	// The catalog comes first, so that the password is sent only to Bizfly's gateway.
	services, err := c.readCatalog(ctx, gateway)
	if err != nil {
		return err
	}
	var reply struct {
		Token   string `json:"token"`
		Project string `json:"project_id"`
	}
	status, err := c.send(ctx, gateway, call{what: "log in", method: http.MethodPost, path: "token", body: c.endpoint.credentials, into: &reply})
	switch {
	case status.refused() && status != http.StatusTooManyRequests || err == nil && reply.Token == "":
		refusal := invalid(v1alpha1.ReasonInvalidCredentials, "credentialsSecret",
			"Bizfly refused the login (HTTP %d); correct the Secret, and check projectID. Unchanged credentials are retried only every three minutes, to avoid locking the account", status)
		refusal.Kind, refusal.RetryAfter = providers.Unauthorized, gate.LoginPause
		return refusal
	case err != nil:
		return err
	}
	project, err := c.agreeOnProject(reply.Project)
	if err != nil {
		return err
	}
	c.account.Store(&account{project: project, services: services})
	c.api.SetToken(reply.Token)
	return nil
}

// agreeOnProject keeps a session in one project. In any other, every server would seem to be gone.
func (c *client) agreeOnProject(got string) (string, error) {
	want := c.endpoint.credentials.Project
	if earlier := c.account.Load(); earlier != nil {
		want = earlier.project
	}
	var err *providers.Error
	switch {
	case got == "" && want == "":
		err = invalid(v1alpha1.ReasonInvalidCredentials, "projectID", "the login names no project; create the NodeGroup with projectID")
	case got != "" && want != "" && got != want:
		err = invalid(v1alpha1.ReasonInvalidCredentials, "projectID", "the login is for project %s, not %s; use credentials of the group's project", got, want)
	default:
		return cmp.Or(want, got), nil
	}
	return "", message.RetryAfter(gate.LoginPause, err)
}

func (c *client) readCatalog(ctx context.Context, gateway *gophercloud.ServiceClient) (map[string]string, error) {
	var reply struct {
		Services []struct {
			Name    string `json:"canonical_name"`
			Region  string `json:"region"`
			Enabled *bool  `json:"enabled"`
			URL     string `json:"service_url"`
		} `json:"services"`
	}
	status, err := c.send(ctx, gateway, call{what: "read the service catalog", method: http.MethodGet, path: "auth/service", into: &reply})
	if status == http.StatusNotFound || err == nil && len(reply.Services) == 0 {
		return nil, invalid(v1alpha1.ReasonInvalidServer, "endpoint", "%s has no service catalog; use the address of Bizfly's API, such as %s", c.endpoint.url, defaultEndpoint)
	} else if err != nil {
		return nil, err
	}
	services := map[string]string{}
	var regions []string
	for _, s := range reply.Services {
		region := canonicalRegion(s.Region)
		if s.Name != serverService && s.Name != engineService || s.Enabled != nil && !*s.Enabled || region == "" || !isHTTP(s.URL) {
			continue
		}
		if s.Name == serverService {
			regions = append(regions, region)
		}
		if region != c.endpoint.region || services[s.Name] != "" {
			continue
		}
		services[s.Name] = strings.TrimRight(s.URL, "/")
		// A token that was issued over TLS does not travel without it.
		if rest, plain := strings.CutPrefix(services[s.Name], "http://"); plain && strings.HasPrefix(c.endpoint.url, "https://") {
			services[s.Name] = "https://" + rest
		}
	}
	if services[serverService] == "" {
		return nil, invalid(v1alpha1.ReasonInvalidPlacement, "region", "Bizfly has no servers in %q; create the NodeGroup with one of %s", c.endpoint.region, message.Choices(regions))
	}
	return services, nil
}
