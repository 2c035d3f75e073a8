package huawei

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/request"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/response"

	"github.com/managednode/operator/providers/internal/httpapi"
	"github.com/managednode/operator/providers/internal/redact"
)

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

	message := strings.Join(distinct(cmp.Or(body.SnakeMessage, body.CamelMessage, body.Nested.Message, body.Nova.Message), body.Message), ": ")
	r := &apiError{
		status:     resp.GetStatusCode(),
		codes:      distinct(body.SnakeCode, body.CamelCode, body.Code, body.Nested.Code),
		message:    excerpt(message, h.keys.token, h.keys.secret, h.keys.access),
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
	if body = bytes.TrimSpace(body); len(body) > 0 && (body[0] != '{' || !json.Valid(body)) {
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
var excerpt = redact.Filter{
	MaxLength: maxExcerpt,
	Hide:      func(text string) string { return opaque.ReplaceAllString(text, redact.Placeholder) },
}.Excerpt
