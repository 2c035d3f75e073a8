package openstack

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"go.yaml.in/yaml/v3"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/pool"
)

// endpoint is all that a session depends on.
type endpoint struct{ cloudsYAML, ca, cloud, region string }

func newEndpoint(settings v1alpha1.Provider, secrets pool.Secrets) (endpoint, error) {
	spec := settings.OpenStack
	secret := secrets[string(spec.CredentialsSecret)]
	if len(secret["clouds.yaml"]) == 0 {
		return endpoint{}, badCredentials("Secret %s has no key clouds.yaml; add it", spec.CredentialsSecret)
	}
	// cacert is the key that Cluster API's Secrets have.
	return endpoint{string(secret["clouds.yaml"]), cmp.Or(secret.Text("ca.crt"), secret.Text("cacert")), string(spec.Cloud), string(spec.Region)}, nil
}

func badCredentials(format string, args ...any) error {
	return invalid(v1alpha1.ReasonInvalidCredentials, "credentialsSecret", format, args...)
}

// credentials is an entry of clouds.yaml.
type credentials struct {
	auth  tokens.AuthOptions
	where gophercloud.EndpointOpts
	trust *tls.Config
}

var yamlLine = regexp.MustCompile(`line \d+`)

// parse does not use clouds.Parse, which reads the environment, and the files that an entry names.
func (e endpoint) parse() (c credentials, err error) {
	var file clouds.Clouds
	if err := yaml.Unmarshal([]byte(e.cloudsYAML), &file); err != nil {
		// The parser's own message can quote a secret.
		return c, badCredentials("clouds.yaml cannot be read at %s; correct its indentation, or put the value in quotes", cmp.Or(yamlLine.FindString(err.Error()), "some line"))
	}
	names := slices.Sorted(maps.Keys(file.Clouds))
	if e.cloud == "" && len(names) == 1 {
		e.cloud = names[0]
	}
	entry, found := file.Clouds[e.cloud]
	switch {
	case len(names) == 0:
		return c, badCredentials("clouds.yaml has no entry under the key clouds; add one")
	case !found:
		return c, invalid(v1alpha1.ReasonInvalidCredentials, "cloud", "set it to one of the entries of clouds.yaml: %s", message.Choices(names))
	}
	c.where.Region = cmp.Or(e.region, entry.RegionName)
	c.where.Availability = gophercloud.Availability(strings.TrimSuffix(cmp.Or(entry.Interface, entry.EndpointType, "public"), "URL"))
	if c.trust, err = e.trust(entry); err != nil {
		return c, err
	}
	c.auth, err = authOptions(cmp.Or(entry.AuthInfo, &clouds.AuthInfo{}))
	return c, err
}

func (e endpoint) trust(entry clouds.Cloud) (*tls.Config, error) {
	trust := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: entry.Verify != nil && !*entry.Verify} //nolint:gosec // The file asks for it.
	switch {
	case entry.ClientCertFile != "" || entry.ClientKeyFile != "":
		return nil, badCredentials("clouds.yaml names a client certificate, which is not supported; remove cert and key")
	case e.ca != "":
		if trust.RootCAs = x509.NewCertPool(); !trust.RootCAs.AppendCertsFromPEM([]byte(e.ca)) {
			return nil, badCredentials("the key ca.crt has no PEM certificate; put the cloud's CA there")
		}
	case entry.CACertFile != "":
		return nil, badCredentials("cacert in clouds.yaml names a file, and the operator reads none; add that file to the Secret under the key ca.crt, or remove cacert")
	}
	return trust, nil
}

func authOptions(a *clouds.AuthInfo) (o tokens.AuthOptions, _ error) {
	if u, err := url.Parse(a.AuthURL); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil {
		return o, badCredentials("clouds.yaml needs auth.auth_url, such as https://keystone.example.com:5000/v3; a profile is not looked up")
	}
	o.IdentityEndpoint = versioned(a.AuthURL, "v3")
	// Keystone takes an ID or a name, never both.
	domain := func(id, name string) (string, string) {
		if id == "" && name == "" {
			id, name = a.DomainID, a.DomainName
		}
		if id == "" && name != "" {
			return "", name
		}
		return cmp.Or(id, a.DefaultDomain, "default"), ""
	}
	if o.UserID = a.UserID; o.UserID == "" {
		o.Username = a.Username
		o.DomainID, o.DomainName = domain(a.UserDomainID, a.UserDomainName)
	}
	user := cmp.Or(a.UserID, a.Username) != ""
	switch {
	case a.ApplicationCredentialSecret != "" && (a.ApplicationCredentialID != "" || a.ApplicationCredentialName != "" && user):
		// It has its own project, and Keystone refuses a scope beside it.
		o.ApplicationCredentialID, o.ApplicationCredentialName, o.ApplicationCredentialSecret = a.ApplicationCredentialID, a.ApplicationCredentialName, a.ApplicationCredentialSecret
	case a.Password == "" || !user:
		return o, badCredentials("clouds.yaml needs application_credential_id and application_credential_secret under auth, or username and password")
	case a.ProjectID != "":
		o.Password, o.Scope.ProjectID = a.Password, a.ProjectID
	case a.ProjectName != "":
		o.Password, o.Scope.ProjectName = a.Password, a.ProjectName
		o.Scope.DomainID, o.Scope.DomainName = domain(a.ProjectDomainID, a.ProjectDomainName)
	default:
		return o, badCredentials("clouds.yaml needs project_id or project_name under auth, beside the password")
	}
	return o, nil
}

// versioned returns the address of a service with its version and a slash, whether or not it had them.
func versioned(address, version string) string {
	return strings.TrimSuffix(strings.TrimRight(address, "/"), "/"+version) + "/" + version + "/"
}
