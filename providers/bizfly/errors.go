package bizfly

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/httpapi"
	"github.com/managednode/operator/providers/internal/message"
)

const maxRetryAfter = 15 * time.Minute

// invalid returns an error about a field of the group's Bizfly settings.
var invalid = message.Path("spec.provider.bizfly").Invalidf

// classify goes by the status alone: Bizfly has no error codes, and its messages may be in Vietnamese.
func classify(what string, refusal gophercloud.ErrUnexpectedResponseCode, detail string) *providers.Error {
	status := refusal.Actual
	err := providers.Errorf(httpapi.Kind(status), "cannot %s: Bizfly answered HTTP %d%s", what, status, quoted(detail))
	switch {
	case status < http.StatusBadRequest:
		err.Message += "; redirects are not followed, so check spec.provider.bizfly.endpoint"
	case status == http.StatusPaymentRequired:
		err.Reason = v1alpha1.ReasonBalanceTooLow
		err.Message += "; top up the account's balance"
	case status == http.StatusTooManyRequests:
		err.RetryAfter = httpapi.RetryAfter(refusal.ResponseHeader, maxRetryAfter)
	}
	return err
}

// typed is for an error that came with no HTTP status.
func typed(what string, err error) *providers.Error {
	if already, ok := errors.AsType[*providers.Error](err); ok {
		return already
	}
	_, syntax := errors.AsType[*json.SyntaxError](err)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	if syntax || mismatch {
		return unreadable(what)
	}
	return providers.Errorf(providers.Unavailable, "cannot %s: %v", what, err)
}

// unreadable quotes nothing of the body, which may hold a server's metadata.
func unreadable(what string) *providers.Error {
	return providers.Errorf(providers.Unavailable, "cannot %s: Bizfly's reply has an unexpected format", what)
}

func quoted(detail string) string {
	if detail == "" {
		return ""
	}
	return " (" + detail + ")"
}

var markup = regexp.MustCompile(`<[^>]*>`)

// messageOf returns the message in an error's body or a task's result. Of an object it takes only the message.
func messageOf(body []byte) string {
	var text string
	var object struct {
		Message string `json:"message"`
	}
	switch body = bytes.TrimSpace(body); {
	case json.Unmarshal(body, &text) == nil:
		return text
	case json.Unmarshal(body, &object) == nil:
		return object.Message
	case bytes.HasPrefix(body, []byte("<")):
		return string(markup.ReplaceAll(body, []byte(" ")))
	case bytes.HasPrefix(body, []byte("{")), bytes.HasPrefix(body, []byte("[")):
		return ""
	}
	return string(body)
}
