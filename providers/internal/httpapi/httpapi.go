// Package httpapi interprets the outcome of a request to a cloud's HTTP API.
package httpapi

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/metrics"
)

// Refused reports whether the service has looked at a request and said no.
// Any other failure may be a gateway's, which cannot know what the service did.
func Refused(status int) bool { return status/100 == 4 && status != http.StatusRequestTimeout }

// Kind returns the usual meaning of a status other than 2xx.
func Kind(status int) providers.Kind {
	switch {
	case !Refused(status):
		return providers.Unavailable
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return providers.Unauthorized
	case status == http.StatusNotFound:
		return providers.NotFound
	case status == http.StatusTooManyRequests:
		return providers.Throttled
	}
	return providers.Failed
}

// NotSent reports whether a request failed before it could reach the service.
func NotSent(err error) bool {
	op, failed := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || failed && (op.Op == "dial" || op.Op == "proxyconnect")
}

// RetryAfter returns the wait that a response asks for, or zero. limit keeps a bad header from pausing an endpoint for hours.
func RetryAfter(header http.Header, limit time.Duration) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, limit.Seconds()) * float64(time.Second))
	}
	if at, err := http.ParseTime(text); err == nil {
		return min(max(time.Until(at), 0), limit)
	}
	return 0
}

// TransportFunc is a function that is an http.RoundTripper.
type TransportFunc func(*http.Request) (*http.Response, error)

// RoundTrip implements http.RoundTripper.
func (f TransportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Counted returns a transport that counts its requests in the provider's metrics.
func Counted(provider string, next http.RoundTripper) TransportFunc {
	return func(r *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(r)
		if err != nil {
			metrics.CountCall(provider, 0)
			return nil, err
		}
		metrics.CountCall(provider, resp.StatusCode)
		return resp, nil
	}
}
