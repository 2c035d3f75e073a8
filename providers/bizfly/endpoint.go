package bizfly

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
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

// canonicalRegion is for the service catalog as well as for users: the catalog spells one region in several ways.
func canonicalRegion(name string) string {
	switch name = strings.ToLower(name); name {
	case "hn", "hanoi":
		return "HaNoi"
	case "hcm", "hochiminh":
		return "HoChiMinh"
	case "vc-hanoi":
		return "VC-HaNoi"
	}
	return name
}
