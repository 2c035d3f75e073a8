package bizfly

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/google/uuid"

	"github.com/managednode/operator/providers/internal/redact"
)

var filter = redact.Filter{MaxLength: 240, Hide: hideEchoes}

var (
	markup = regexp.MustCompile(`<[^>]*>`)
	// echo is where a message begins to quote a request or a server.
	echo = regexp.MustCompile(`(?i)[{]|#cloud-config|#!|(user_?data|password|secret|token)\S?\s*[:=]`)
	// opaque is what may be a secret that we do not know: a bootstrap token, or any long run such as base64.
	opaque = regexp.MustCompile(`\b[a-z0-9]{6}[.][a-z0-9]{16}\b|[A-Za-z0-9+/=_-]{28,}`)
)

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

// hideEchoes removes quoted requests, and secrets that the provider does not know.
func hideEchoes(text string) string {
	if at := echo.FindStringIndex(text); at != nil {
		text = text[:at[0]] + redact.Placeholder
	}
	return opaque.ReplaceAllStringFunc(text, func(run string) string {
		if len(run) == len(uuid.Nil.String()) && uuid.Validate(run) == nil {
			return run
		}
		return redact.Placeholder
	})
}
