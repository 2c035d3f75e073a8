package nova

import (
	"crypto/tls"
	"net"
	"net/http"
	"regexp"
	"time"

	"github.com/google/uuid"
	"github.com/gophercloud/gophercloud/v2"

	"github.com/managednode/operator/providers/internal/httpapi"
	"github.com/managednode/operator/providers/internal/message"
)

const (
	callTimeout = 30 * time.Second
	// The limits on a reply's body. The first leaves room for some ten thousand servers.
	maxBody      = 64 << 20
	maxErrorBody = 64 << 10
)

// NewTransport takes nil for the system's CAs.
func NewTransport(trust *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 12, TLSClientConfig: trust,
		// Shorter than a call's, so that a failure to connect can be told from a lost reply.
		DialContext: (&net.Dialer{Timeout: callTimeout / 3}).DialContext,
	}
}

// NewClient returns a client without a token, whose calls count in the provider's metrics.
func NewClient(provider string, transport http.RoundTripper) *gophercloud.ProviderClient {
	pc := &gophercloud.ProviderClient{HTTPClient: http.Client{
		Transport: bounded{httpapi.Counted(provider, transport)}, Timeout: callTimeout,
		// gophercloud would strip its own token, but forward a password in a body.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	pc.UserAgent.Prepend("managednode-operator")
	return pc
}

// bounded limits the size of a body, which gophercloud would read whole.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.RoundTripper.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	limit := int64(maxBody)
	if resp.StatusCode >= http.StatusMultipleChoices {
		limit = maxErrorBody
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, limit)
	return resp, nil
}

// Filter is for the cloud's messages, which can quote a request with its user data.
var Filter = message.Filter{MaxLength: 240, Hide: hideEchoes}

var (
	// echo is where a message begins to quote a request or a server.
	echo = regexp.MustCompile(`(?i)[{]|#cloud-config|#!|(user_?data|password|secret|token)\S?\s*[:=]`)
	// opaque is what may be a secret that we do not know: a bootstrap token, or any long run such as base64.
	opaque = regexp.MustCompile(`\b[a-z0-9]{6}[.][a-z0-9]{16}\b|[A-Za-z0-9+/=_-]{28,}`)
)

// hideEchoes removes quoted requests, and secrets that the provider does not know.
func hideEchoes(text string) string {
	if at := echo.FindStringIndex(text); at != nil {
		text = text[:at[0]] + message.Placeholder
	}
	return opaque.ReplaceAllStringFunc(text, func(run string) string {
		if len(run) == len(uuid.Nil.String()) && uuid.Validate(run) == nil {
			return run
		}
		return message.Placeholder
	})
}
