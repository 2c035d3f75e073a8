package vsphere

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"strings"

	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/soap"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers/internal/pool"
)

// endpoint is all that a session depends on. It is comparable.
type endpoint struct {
	url                  url.URL
	username, password   string
	caBundle, thumbprint string
	insecure             bool
}

func newEndpoint(settings v1alpha1.Provider, secrets pool.Secrets) (endpoint, error) {
	spec, secret := settings.VSphere, secrets[string(settings.VSphere.CredentialsSecret)]
	u, err := soap.ParseURL(spec.Server)
	if err != nil || u == nil {
		return endpoint{}, invalid(v1alpha1.ReasonInvalidServer, "server", "%q is not a URL. Use one such as https://vcenter.example.com/sdk", spec.Server)
	}
	u.User = nil
	e := endpoint{
		url: *u, username: secret.Text("username"), password: secret.Text("password"),
		caBundle: spec.CABundle, thumbprint: bareHex(spec.Thumbprint), insecure: spec.Insecure,
	}
	if e.username == "" || e.password == "" {
		return endpoint{}, invalid(v1alpha1.ReasonInvalidCredentials, "credentialsSecret", "Secret %s is incomplete. Set its keys username and password", spec.CredentialsSecret)
	}
	return e, nil
}

func bareHex(thumbprint string) string {
	return strings.ToUpper(strings.ReplaceAll(thumbprint, ":", ""))
}

func (e endpoint) client() (*soap.Client, error) {
	c := soap.NewClient(&e.url, e.insecure)
	// vCenter picks its API version by these, and serves a very old one without them.
	c.Namespace, c.Version = "urn:"+vim25.Namespace, vim25.Version
	c.UserAgent = "managednode-operator"
	transport := c.DefaultTransport()
	// govmomi's own dialer ignores the context and has no timeout.
	transport.DialTLSContext = nil
	transport.MaxIdleConnsPerHost = maxCalls + 2
	c.Transport = keepAlive{transport}
	config := transport.TLSClientConfig
	switch {
	case e.caBundle != "":
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(e.caBundle)) {
			return nil, invalid(v1alpha1.ReasonInvalidServer, "caBundle", "no certificate can be read from it. Use the PEM format")
		}
	case e.thumbprint != "":
		// The pinned thumbprint replaces chain verification.
		config.InsecureSkipVerify = true
		config.VerifyConnection = e.verifyThumbprint
	}
	return c, nil
}

func (e endpoint) verifyThumbprint(state tls.ConnectionState) error {
	leaf := state.PeerCertificates[0]
	if sha256 := soap.ThumbprintSHA256(leaf); e.thumbprint != bareHex(sha256) && e.thumbprint != bareHex(soap.ThumbprintSHA1(leaf)) {
		return invalid(v1alpha1.ReasonInvalidServer, "thumbprint", "the certificate of %s has the thumbprint %s. If you trust that certificate, set this field to it", e.url.Host, sha256)
	}
	return nil
}
