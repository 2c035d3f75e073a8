package providers

import (
	"errors"
	"fmt"
	"slices"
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

// Errors are the findings of a check that goes on after the first.
type Errors []error

func (e Errors) Error() string { return strings.ReplaceAll(errors.Join(e...).Error(), "\n", ". ") }

// Unwrap lets KindOf find the first.
func (e Errors) Unwrap() []error { return e }

// Split returns the items of Errors, or else err itself, or none for nil.
func Split(err error) []error {
	if all, ok := errors.AsType[Errors](err); ok {
		return all
	} else if err == nil {
		return nil
	}
	return []error{err}
}

// Combine returns nil, one error, or Errors without repeats.
func Combine(errs ...error) error {
	var all Errors
	for _, err := range errs {
		for _, item := range Split(err) {
			if !slices.ContainsFunc(all, func(known error) bool { return known.Error() == item.Error() }) {
				all = append(all, item)
			}
		}
	}
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	return all
}

// CheckAll runs the checks, and combines what they find. It stops once the cloud itself has failed, which it would again.
func CheckAll(checks ...func() error) (found error) {
	for _, check := range checks {
		if found = Combine(found, check()); !OnlyMistakes(found) {
			break
		}
	}
	return found
}

// OnlyMistakes reports whether each item of err, if there is any, is an answer about what the manifest names.
func OnlyMistakes(err error) bool {
	return !slices.ContainsFunc(Split(err), func(item error) bool { return KindOf(item) != Invalid && KindOf(item) != OutOfCapacity })
}
