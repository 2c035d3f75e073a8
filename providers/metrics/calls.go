// Package metrics counts the requests that providers send to their clouds.
package metrics

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// Calls counts the requests that providers send to their clouds.
var Calls = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "managednode_cloud_calls_total", Help: "Requests to a cloud, by outcome: ok, refused, throttled, failed or unanswered.",
}, []string{"provider", "outcome"})

// counted has the names of the providers that have made a call.
var counted sync.Map

// CountCall counts a request by the HTTP status of its answer, which is zero if none came.
func CountCall(provider string, status int) {
	// Prometheus sees no increase in a series that begins with its first failure.
	if _, known := counted.LoadOrStore(provider, true); !known {
		for _, outcome := range []string{"ok", "refused", "throttled", "failed", "unanswered"} {
			Calls.WithLabelValues(provider, outcome)
		}
	}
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
