// Package metrics counts the requests that providers send to their clouds.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
)

// Calls counts the requests that providers send to their clouds.
var Calls = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "managednode_cloud_calls_total", Help: "Requests to a cloud, by outcome: ok, refused, throttled, failed or unanswered.",
}, []string{"provider", "outcome"})

// CountCall counts a request by the HTTP status of its answer, which is zero if none came.
func CountCall(provider string, status int) {
	outcome := "ok"
	switch {
	case status == 0:
		outcome = "unanswered"
	case status == http.StatusTooManyRequests:
		outcome = "throttled"
	case status >= http.StatusInternalServerError:
		outcome = "failed"
	case status >= http.StatusBadRequest:
		outcome = "refused"
	}
	Calls.WithLabelValues(provider, outcome).Inc()
}

// Counted is a transport that counts its requests.
type Counted struct {
	Provider string
	http.RoundTripper
}

// RoundTrip implements http.RoundTripper.
func (c Counted) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := c.RoundTripper.RoundTrip(r)
	if err != nil {
		CountCall(c.Provider, 0)
		return nil, err
	}
	CountCall(c.Provider, resp.StatusCode)
	return resp, nil
}
