// Package problem turns errors into what a user reads in a condition, and into back-off.
package problem

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const (
	firstRetry = time.Second
	// stalledRetry is the first retry of what a person must fix. Edits to
	// objects wake the controllers at once; this is for a fix in the cloud.
	stalledRetry = 30 * time.Second
	longestRetry = 5 * time.Minute
	// unavailableRetry caps the back-off during an outage, so that work resumes soon after it.
	unavailableRetry = 30 * time.Second
)

// Problem is something that keeps an object from its goal.
type Problem struct {
	Reason string
	// Message says what is wrong and what to do.
	Message string
	// Stalled is true where only a person can fix it.
	Stalled bool

	kind       providers.Kind
	retryAfter time.Duration
}

func (p *Problem) Error() string { return p.Message }

// Err returns p as an error that is nil if p is.
func (p *Problem) Err() error {
	if p == nil {
		return nil
	}
	return p
}

// Stalledf returns a problem that only a person can fix.
func Stalledf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...), Stalled: true}
}

// Transientf returns a problem that may go away by itself.
func Transientf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

var reasons = map[providers.Kind]string{
	providers.Invalid:        v1alpha1.ReasonInvalidSpec,
	providers.Ambiguous:      v1alpha1.ReasonAmbiguous,
	providers.OutOfCapacity:  v1alpha1.ReasonOutOfCapacity,
	providers.SoldOut:        v1alpha1.ReasonSoldOut,
	providers.Exhausted:      v1alpha1.ReasonQuotaExceeded,
	providers.Queued:         v1alpha1.ReasonQueued,
	providers.Throttled:      v1alpha1.ReasonThrottled,
	providers.Unauthorized:   v1alpha1.ReasonUnauthorized,
	providers.NotFound:       v1alpha1.ReasonNotFound,
	providers.Unavailable:    v1alpha1.ReasonCloudUnavailable,
	providers.OutcomeUnknown: v1alpha1.ReasonOutcomeUnknown,
	providers.Failed:         v1alpha1.ReasonCloudError,
}

// All classifies each item of providers.Errors.
func All(err error) (all []*Problem) {
	for _, item := range providers.Split(err) {
		all = append(all, Of(item))
	}
	return all
}

// Of classifies err, or the first of several, and returns nil for nil. What is neither a Problem nor a
// cloud's error comes from the Kubernetes API.
func Of(err error) *Problem {
	if err == nil {
		return nil
	}
	err = providers.Split(err)[0]
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	e, ok := errors.AsType[*providers.Error](err)
	if apierrors.IsForbidden(err) {
		return &Problem{Reason: v1alpha1.ReasonClusterError, Message: err.Error() + ". If the operator lacks this right, turn its feature on: in the chart's features, or from config/rbac"}
	} else if !ok {
		return &Problem{Reason: v1alpha1.ReasonClusterError, Message: err.Error()}
	}
	return &Problem{
		Reason:     cmp.Or(e.Reason, reasons[e.Kind]),
		Message:    err.Error(),
		Stalled:    e.Kind == providers.Invalid || e.Kind == providers.Ambiguous || e.Kind == providers.Unauthorized || e.Kind == providers.Exhausted,
		kind:       e.Kind,
		retryAfter: e.RetryAfter,
	}
}

// Backoff returns how long to wait after the nth failure in a row.
func (p *Problem) Backoff(n int) time.Duration {
	first, longest := firstRetry, longestRetry
	switch {
	case p.retryAfter > 0:
		return p.retryAfter
	case p.SoldOut():
		return firstRetry // The next attempt is for another flavor or zone.
	case p.Stalled:
		first = stalledRetry
	case p.kind == providers.Unavailable || p.kind == providers.Throttled:
		longest = unavailableRetry
	}
	return Doubling(first, longest, n)
}

// Doubling returns the nth delay of an exponential back-off, counted from one.
func Doubling(first, longest time.Duration, n int) (delay time.Duration) {
	backoff := wait.Backoff{Duration: first, Factor: 2, Steps: math.MaxInt, Cap: longest}
	for range min(max(n, 1), 20) {
		delay = backoff.Step()
	}
	return delay
}

// Queued reports whether the cloud was never asked, so that asking again costs nothing.
func (p *Problem) Queued() bool { return p.kind == providers.Queued }

// SoldOut reports whether the cloud could not supply the flavor in the zone.
func (p *Problem) SoldOut() bool { return p.kind == providers.SoldOut }

// FromCloud reports whether a provider raised the problem.
func (p *Problem) FromCloud() bool { return p.kind != "" }

// Enumerate joins the first few of names, for a message.
func Enumerate(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// OrChoose continues a piece of advice with the valid values, if there are any.
func OrChoose(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return ", or choose one of: " + strings.Join(values, ", ")
}
