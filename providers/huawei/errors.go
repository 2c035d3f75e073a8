package huawei

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/sdkerr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const fieldPrefix = "spec.provider.huaweiCCE."

var (
	// errHollow is a 2xx answer without what was asked for, which the SDK takes for success.
	errHollow  = errors.New("the answer is empty")
	errEndless = errors.New("the pages of the list repeat")

	errMalformed = errors.New("the answer cannot be read: it is not one JSON object")
)

// invalid blames a field of the group's CCE settings.
func invalid(reason, field, format string, args ...any) error {
	return providers.Invalidf(reason, "%s%s: %s", fieldPrefix, field, fmt.Sprintf(format, args...))
}

// meaning is what an error says, and what a person can do about it.
type meaning struct {
	kind           providers.Kind
	reason, advice string
}

func (m meaning) of(text string) *providers.Error {
	return &providers.Error{Kind: m.kind, Reason: m.reason, Message: text + "; " + m.advice}
}

// knownCodes are those that say more than their status. They may come in a refusal, or later in a job's reason.
var knownCodes = []struct {
	codes []string
	meaning
}{
	// The second speaks of quota, but means that the flavour does not suit a Turbo cluster.
	{[]string{"CCE_CM.0021", "CCE.01400025"}, meaning{providers.SoldOut, "", "another flavour or zone may do"}},
	{
		[]string{"CCE.01400008", "CCE.01400009", "CCE.01400010", "CCE.01400011", "CCE.01400012", "CCE.01400013", "CCE.01400014", "CCE.01400019", "CCE.01400020"},
		meaning{providers.Exhausted, v1alpha1.ReasonQuotaExceeded, "raise the quota or the cluster's scale, or free some of it"},
	},
	{[]string{"CCE.01403002"}, meaning{providers.Exhausted, v1alpha1.ReasonBalanceTooLow, "check the account's balance and standing"}},
	{[]string{"CCE.01403008"}, meaning{providers.Unauthorized, "", "authorize CCE's agencies in the CCE console, or let the operator's IAM user or agency create them"}},
	{[]string{"CCE.01400023"}, meaning{providers.Throttled, "", "the cluster is busy, and the call will be repeated"}},
	{[]string{"CCE.01400002"}, meaning{providers.Invalid, v1alpha1.ReasonInvalidNetwork, "name a subnet of the cluster's VPC"}},
}

func byCode(has func(code string) bool) (meaning, bool) {
	for _, known := range knownCodes {
		if slices.ContainsFunc(known.codes, has) {
			return known.meaning, true
		}
	}
	return meaning{}, false
}

func (r *refusal) meaning() meaning {
	if m, ok := byCode(r.has); ok {
		return m
	}
	fromCCE := slices.ContainsFunc(r.codes, func(code string) bool { return strings.HasPrefix(code, "CCE.") })
	switch {
	case r.status == http.StatusTooManyRequests:
		return meaning{providers.Throttled, "", "the call will be repeated"}
	case r.status == http.StatusConflict, r.status == http.StatusForbidden && fromCCE && !r.has("CCE.01403001"):
		return meaning{providers.Unavailable, "", "this passes, and the call will be repeated"}
	case r.status == http.StatusForbidden:
		return meaning{providers.Unauthorized, "", "grant the permission to the operator's IAM user or agency"}
	case r.status == http.StatusBadRequest:
		return meaning{providers.Invalid, v1alpha1.ReasonInvalidSpec, "correct the NodeGroup or the ManagedNode"}
	case r.inconclusive():
		return meaning{providers.Unavailable, "", "check that the service is up and reachable"}
	}
	// A 404 too: only a caller that has seen the cluster may take it for absence.
	return meaning{providers.Failed, "", "check region, projectID, clusterID and endpoints"}
}

// inconclusive reports whether the answer may be a gateway's, which cannot know what the service did.
func (r *refusal) inconclusive() bool {
	return r.status/100 != 4 || r.status == http.StatusRequestTimeout
}

func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

// classify types an error of call. what completes "cannot ...".
func classify(what string, err error) error {
	if err == nil {
		return nil
	}
	if typed, ok := errors.AsType[*providers.Error](err); ok {
		return typed
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		typed := r.meaning().of(fmt.Sprintf("cannot %s: %v", what, r))
		typed.RetryAfter = r.retryAfter
		return typed
	}
	return providers.Errorf(providers.Unavailable, "cannot %s: %s; check that the service is up and reachable", what, describe(err))
}

func describe(err error) string {
	if undecoded, ok := errors.AsType[*sdkerr.ServiceResponseError](err); ok {
		return "the answer cannot be read: " + excerpt(undecoded.ErrorMessage)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return excerpt(err.Error())
}

// mayHaveOrdered reports whether CCE may hold a node although the create ended in err.
func mayHaveOrdered(err error) bool {
	if providers.KindOf(err) != "" {
		return false
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		_, known := byCode(r.has)
		// A conflict may be with the name of this very order, sent before.
		return !known && (r.inconclusive() || r.status == http.StatusConflict)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return false
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted
}
