package huawei

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/sdkerr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/httpapi"
	"github.com/managednode/operator/providers/internal/message"
)

const settingsPath message.Path = "spec.provider.huaweiCCE"

var (
	// errEmptyReply is a 2xx answer without what was asked for, which the SDK takes for success.
	errEmptyReply    = errors.New("the answer is empty")
	errRepeatedPages = errors.New("the pages of the list repeat")

	errMalformed = errors.New("the answer cannot be read: it is not one JSON object")
)

// invalid blames a field of the group's CCE settings.
func invalid(reason, field, format string, args ...any) error {
	return settingsPath.Invalidf(reason, field, format, args...)
}

// errorClass is what an error says, and what a person can do about it.
type errorClass struct {
	kind           providers.Kind
	reason, advice string
}

func (m errorClass) of(text string) *providers.Error {
	return &providers.Error{Kind: m.kind, Reason: m.reason, Message: text + "; " + m.advice}
}

// knownCodes are those that say more than their status. They may come in a refusal, or later in a job's reason.
var knownCodes = []struct {
	codes []string
	errorClass
}{
	// The second mentions a quota, but means that the flavor does not suit a Turbo cluster.
	{[]string{"CCE_CM.0021", "CCE.01400025"}, errorClass{providers.SoldOut, "", "another flavor or zone may be available"}},
	{
		[]string{"CCE.01400008", "CCE.01400009", "CCE.01400010", "CCE.01400011", "CCE.01400012", "CCE.01400013", "CCE.01400014", "CCE.01400019", "CCE.01400020"},
		errorClass{providers.Exhausted, v1alpha1.ReasonQuotaExceeded, "raise the quota or the cluster's scale, or free some of it"},
	},
	{[]string{"CCE.01403002"}, errorClass{providers.Exhausted, v1alpha1.ReasonBalanceTooLow, "check the account's balance and standing"}},
	{[]string{"CCE.01403008"}, errorClass{providers.Unauthorized, "", "authorize CCE's agencies in the CCE console, or let the operator's IAM user or agency create them"}},
	{[]string{"CCE.01400023"}, errorClass{providers.Throttled, "", "the cluster is busy, and the call will be retried"}},
	{[]string{"CCE.01400002"}, errorClass{providers.Invalid, v1alpha1.ReasonInvalidNetwork, "name a subnet of the cluster's VPC"}},
}

func byCode(has func(code string) bool) (errorClass, bool) {
	for _, known := range knownCodes {
		if slices.ContainsFunc(known.codes, has) {
			return known.errorClass, true
		}
	}
	return errorClass{}, false
}

func (r *apiError) errorClass() errorClass {
	if m, ok := byCode(r.has); ok {
		return m
	}
	fromCCE := slices.ContainsFunc(r.codes, func(code string) bool { return strings.HasPrefix(code, "CCE.") })
	switch {
	case r.status == http.StatusTooManyRequests:
		return errorClass{providers.Throttled, "", "the call will be retried"}
	case r.status == http.StatusConflict, r.status == http.StatusForbidden && fromCCE && !r.has("CCE.01403001"):
		return errorClass{providers.Unavailable, "", "this is temporary, and the call will be retried"}
	case r.status == http.StatusForbidden:
		return errorClass{providers.Unauthorized, "", "grant the permission to the operator's IAM user or agency"}
	case r.status == http.StatusBadRequest:
		return errorClass{providers.Invalid, v1alpha1.ReasonInvalidSpec, "correct the NodeGroup or the ManagedNode"}
	case !httpapi.Refused(r.status):
		return errorClass{providers.Unavailable, "", "check that the service is up and reachable"}
	}
	// A 404 too: only a caller that has seen the cluster may conclude that an object is gone.
	return errorClass{providers.Failed, "", "check region, projectID, clusterID and endpoints"}
}

func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*apiError](err)
	return ok && r.status == status
}

// classify gives a kind to an error of call. what completes "cannot ...".
func classify(what string, err error) error {
	if err == nil {
		return nil
	}
	if typed, ok := errors.AsType[*providers.Error](err); ok {
		return typed
	}
	if r, ok := errors.AsType[*apiError](err); ok {
		return message.RetryAfter(r.retryAfter, r.errorClass().of(fmt.Sprintf("cannot %s: %v", what, r)))
	}
	return providers.Errorf(providers.Unavailable, "cannot %s: %s; check that the service is up and reachable", what, errorText(err))
}

func errorText(err error) string {
	if undecoded, ok := errors.AsType[*sdkerr.ServiceResponseError](err); ok {
		return "the answer cannot be read: " + excerpt(undecoded.ErrorMessage)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return excerpt(err.Error())
}

// mayHaveCreated reports whether CCE may have created a node although the create ended in err.
func mayHaveCreated(err error) bool {
	if providers.KindOf(err) != "" {
		return false
	}
	if r, ok := errors.AsType[*apiError](err); ok {
		_, known := byCode(r.has)
		// A conflict may be with the node that an earlier attempt has created.
		return !known && (!httpapi.Refused(r.status) || r.status == http.StatusConflict)
	}
	return !httpapi.NotSent(err)
}
