package providers

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// Kind says what can be done about an error.
type Kind string

// The kinds of error.
const (
	// Invalid means that a person must change a manifest or the cloud.
	Invalid Kind = "Invalid"
	// Ambiguous means that several machines could be the owner's.
	Ambiguous Kind = "Ambiguous"
	// OutOfCapacity means that the cloud has no room now.
	OutOfCapacity Kind = "OutOfCapacity"
	// SoldOut means that the request's flavor is not available in its zone now. Another might be.
	SoldOut Kind = "SoldOut"
	// Exhausted means that the account's quota or balance allows no further machine.
	Exhausted Kind = "Exhausted"
	// Queued means that the provider postponed the call. That says nothing about the cloud or the machine.
	Queued Kind = "Queued"
	// Throttled means that the cloud asks for the call to be made later.
	Throttled Kind = "Throttled"
	// Unauthorized means that the credentials are wrong or lack a permission.
	Unauthorized Kind = "Unauthorized"
	// NotFound means that the object of the call does not exist.
	NotFound Kind = "NotFound"
	// Unavailable means that the cloud, or the machine in it, cannot be reached.
	Unavailable Kind = "Unavailable"
	// OutcomeUnknown means that a create call was sent and no answer came.
	OutcomeUnknown Kind = "OutcomeUnknown"
	// Failed means that the cloud refused or failed for another reason.
	Failed Kind = "Failed"
)

// Error is a cloud's error. Its message reaches users, so it says what is
// wrong and what to do, and holds no secret.
type Error struct {
	Kind Kind
	// Reason is a condition reason more specific than the kind's, or empty.
	Reason  string
	Message string
	// RetryAfter is how long to wait before trying again, or zero for the usual back-off.
	RetryAfter time.Duration
}

// Error is one line with no control character, whatever text from the cloud is in the message.
func (e *Error) Error() string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, e.Message)
}

// Errorf returns an error of the given kind.
func Errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Queuedf returns a Queued error that is worth retrying after the given time.
func Queuedf(after time.Duration, format string, args ...any) *Error {
	return &Error{Kind: Queued, RetryAfter: after, Message: fmt.Sprintf(format, args...)}
}

// Invalidf returns an Invalid error with a condition reason.
func Invalidf(reason, format string, args ...any) *Error {
	return &Error{Kind: Invalid, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// KindOf returns err's kind, or "" if it is not a cloud's error.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}
