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
	"strconv"
	"strings"
	"time"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/request"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/response"

	"github.com/managednode/operator/providers/internal/redact"
)

const (
	maxErrorBody  = 64 << 10
	maxExcerpt    = 300
	maxRetryAfter = 10 * time.Minute
)

// refusal is an answer other than 2xx. It leaves out the request's ID, which would change a condition at every try.
type refusal struct {
	status int
	// codes has several items where the body names the error in more than one style.
	codes      []string
	message    string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	tags := append([]string{fmt.Sprintf("HTTP %d", r.status)}, r.codes...)
	return fmt.Sprintf("%s (%s)", cmp.Or(r.message, http.StatusText(r.status)), excerpt(strings.Join(tags, ", ")))
}

func (r *refusal) has(code string) bool { return slices.Contains(r.codes, code) }

func (r *refusal) rejectsKeys() bool { return r.status == http.StatusUnauthorized }

// refusals replaces the SDK's error handlers. CCE's loses the status of a body that is not JSON, and all take 3xx for success.
type refusals struct{ keys keys }

// HandleError implements sdkerr.ErrorHandler.
func (h refusals) HandleError(_ *request.DefaultHttpRequest, resp *response.DefaultHttpResponse) error {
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
	// Whatever does not decode, such as a proxy's HTML, leaves the status to speak for itself.
	_ = json.NewDecoder(io.LimitReader(resp.Response.Body, maxErrorBody)).Decode(&body)

	message := strings.Join(distinct(cmp.Or(body.SnakeMessage, body.CamelMessage, body.Nested.Message, body.Nova.Message), body.Message), ": ")
	r := &refusal{
		status:  resp.GetStatusCode(),
		codes:   distinct(body.SnakeCode, body.CamelCode, body.Code, body.Nested.Code),
		message: excerpt(message, h.keys.token, h.keys.secret, h.keys.access),
	}
	for i, code := range r.codes {
		r.codes[i] = excerpt(code, h.keys.token, h.keys.secret, h.keys.access)
	}
	if seconds, err := strconv.ParseFloat(resp.GetHeader("Retry-After"), 64); err == nil && seconds > 0 {
		r.retryAfter = time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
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
func excerpt(text string, secrets ...string) string {
	text = redact.Secrets(strings.ToValidUTF8(text[:min(len(text), 16*maxExcerpt)], ""), secrets)
	text = strings.Join(strings.Fields(opaque.ReplaceAllString(text, redact.Mark)), " ")
	if runes := []rune(text); len(runes) > maxExcerpt {
		return string(runes[:maxExcerpt]) + "..."
	}
	return text
}
