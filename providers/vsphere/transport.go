package vsphere

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/soap"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers/internal/pool"
	"github.com/managednode/operator/providers/metrics"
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

const (
	// callTimeout bounds one request. None is slow by nature, since long work runs as a task.
	callTimeout = 30 * time.Second
	// maxTrailer is far more than ever follows a SOAP envelope.
	maxTrailer = 4096
)

// keepAlive reads each answer to its end. govmomi stops at the end of the envelope, so a long answer would cost a new TLS connection.
// It also sends each request in one piece, where govmomi's would take a copy buffer and several chunks.
type keepAlive struct{ *http.Transport }

func (t keepAlive) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil && r.ContentLength == 0 {
		body, err := io.ReadAll(r.Body)
		if err = errors.Join(err, r.Body.Close()); err != nil {
			return nil, err
		}
		r = r.WithContext(r.Context())
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		if len(body) == 0 {
			r.Body = http.NoBody
		}
	}
	response, err := t.Transport.RoundTrip(r)
	if err == nil {
		response.Body = drained{response.Body}
	}
	return response, err
}

type drained struct{ io.ReadCloser }

func (d drained) Close() error {
	_, _ = io.CopyN(io.Discard, d.ReadCloser, maxTrailer) // At worst the connection is not used again.
	return d.ReadCloser.Close()
}

// timed bounds each request, and records each answer.
type timed struct {
	soap.RoundTripper
	liveness *liveness
}

func (t timed) RoundTrip(ctx context.Context, req, res soap.HasFault) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := t.RoundTripper.RoundTrip(ctx, req, res)
	if ctx.Err() == nil {
		t.liveness.answered()
	}
	metrics.CountCall("vsphere", statusOf(err))
	return err
}

// statusOf counts a fault as a client error, although SOAP sends it with the status 500.
func statusOf(err error) int {
	switch {
	case err == nil:
		return http.StatusOK
	case soap.IsSoapFault(err):
		return http.StatusBadRequest
	}
	return 0
}

// maxSilence is how long maxCalls calls may go unanswered before further ones fail at once.
const maxSilence = 3 * time.Second

// liveness notices a vCenter that has stopped answering, so that workers do not wait for it.
type liveness struct {
	calls      atomic.Int32
	lastAnswer atomic.Pointer[time.Time]
}

func (l *liveness) answered() { l.lastAnswer.Store(new(time.Now())) }

// begin counts a call until end is called. Silence counts from the first call in flight.
func (l *liveness) begin() (end func()) {
	if l.calls.Load() == 0 {
		l.answered()
	}
	l.calls.Add(1)
	return func() { l.calls.Add(-1) }
}

func (l *liveness) silent() bool {
	return l.calls.Load() >= maxCalls && time.Since(*l.lastAnswer.Load()) > maxSilence
}
