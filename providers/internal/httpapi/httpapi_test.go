package httpapi

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestRetryAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "NaN": 0, "7": 7 * time.Second, "1.5": 1500 * time.Millisecond, "1e99": time.Hour,
		"Fri, 01 Jan 2100 00:00:00 GMT": time.Hour, "Sat, 01 Jan 2000 00:00:00 GMT": 0,
	} {
		NewWithT(t).Expect(RetryAfter(http.Header{"Retry-After": {text}}, time.Hour)).To(Equal(want), text)
	}
}

func TestNotSent(t *testing.T) {
	for err, want := range map[error]bool{
		&net.OpError{Op: "dial"}: true, &net.OpError{Op: "proxyconnect"}: true, &tls.CertificateVerificationError{}: true,
		&net.OpError{Op: "read"}: false, &net.OpError{Op: "write"}: false, io.EOF: false,
	} {
		NewWithT(t).Expect(NotSent(&url.Error{Err: err})).To(Equal(want), "%#v", err)
	}
}
