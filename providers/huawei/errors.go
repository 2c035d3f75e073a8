package huawei

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/request"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/response"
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

const (
	maxErrorBody  = 64 << 10
	maxExcerpt    = 300
	maxRetryAfter = 10 * time.Minute
)

// apiError is an answer other than 2xx. It leaves out the request's ID, which would change a condition at every try.
type apiError struct {
	status int
	// codes has several items where the body names the error in more than one style.
	codes      []string
	message    string
	retryAfter time.Duration
}

func (r *apiError) Error() string {
	tags := append([]string{fmt.Sprintf("HTTP %d", r.status)}, r.codes...)
	return fmt.Sprintf("%s (%s)", cmp.Or(r.message, http.StatusText(r.status)), excerpt(strings.Join(tags, ", ")))
}

func (r *apiError) has(code string) bool { return slices.Contains(r.codes, code) }

// errorHandler replaces the SDK's error handlers. CCE's loses the status of a body that is not JSON, and all treat 3xx as success.
type errorHandler struct{ keys keys }

// HandleError implements sdkerr.ErrorHandler.
func (h errorHandler) HandleError(_ *request.DefaultHttpRequest, resp *response.DefaultHttpResponse) error {
	if resp.GetStatusCode()/100 == 2 {
		return checkBody(resp)
	}
	defer resp.Response.Body.Close()
	var body struct {
		SnakeCode    string `json:"error_code"`
		SnakeMessage string `json:"error_msg"`
		CamelCode    string `json:"errorCode"`
		CamelMessage string `json:"errorMessage"`
		Code         string `json:"code"`
		Message      string `json:"message"`
		Nested       struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
		Nova struct {
			Message string `json:"message"`
		} `json:"itemNotFound"`
	}
	// Whatever does not decode, such as a proxy's HTML, leaves only the status.
	_ = json.NewDecoder(io.LimitReader(resp.Response.Body, maxErrorBody)).Decode(&body)

	text := strings.Join(distinct(cmp.Or(body.SnakeMessage, body.CamelMessage, body.Nested.Message, body.Nova.Message), body.Message), ": ")
	r := &apiError{
		status:     resp.GetStatusCode(),
		codes:      distinct(body.SnakeCode, body.CamelCode, body.Code, body.Nested.Code),
		message:    excerpt(text, h.keys.token, h.keys.secret, h.keys.access),
		retryAfter: httpapi.RetryAfter(resp.Response.Header, maxRetryAfter),
	}
	for i, code := range r.codes {
		r.codes[i] = excerpt(code, h.keys.token, h.keys.secret, h.keys.access)
	}
	return r
}

// checkBody lets through one JSON object, or nothing. The SDK panics on null, and ignores what follows the first value.
func checkBody(resp *response.DefaultHttpResponse) error {
	body, err := resp.GetBodyAsBytes()
	if err != nil {
		return err
	}
	if body = bytes.Trim(body, " \t\r\n"); len(body) > 0 && (body[0] != '{' || !json.Valid(body)) {
		return errMalformed
	}
	resp.Response.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}

func distinct(items ...string) []string {
	return slices.Compact(slices.DeleteFunc(items, func(s string) bool { return s == "" }))
}

// opaque matches a password's hash, a signed token, and the base64 in which passwords and scripts are sent.
var opaque = regexp.MustCompile(`\$6\$\S+|eyJ[-\w.]{20,}|[A-Za-z0-9+/]{64,}=*`)

// excerpt makes the cloud's text fit for a condition: one short line, without secrets.
var excerpt = message.Filter{
	MaxLength: maxExcerpt,
	Hide:      func(text string) string { return opaque.ReplaceAllString(text, message.Placeholder) },
}.Excerpt
