// Package message builds the parts of error messages that are alike for every cloud.
package message

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/providers"
)

// Path is the path of an object in a manifest, such as spec.provider.bizfly.
type Path string

// Invalidf returns an Invalid error about a field of the object.
func (p Path) Invalidf(reason, field, format string, args ...any) *providers.Error {
	return providers.Invalidf(reason, "%s.%s: %s", p, field, fmt.Sprintf(format, args...))
}

// Choices lists the first few names, sorted and without repeats.
func Choices(names []string) string {
	const most = 12
	switch names = slices.Compact(slices.Sorted(slices.Values(names))); {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Reclassify gives an error the meaning that it has for one call, and appends advice unless that is empty.
func Reclassify(err error, kind providers.Kind, reason, advice string) *providers.Error {
	if advice != "" {
		advice = "; " + advice
	}
	return &providers.Error{Kind: kind, Reason: reason, Message: err.Error() + advice}
}

// RetryAfter says how long to wait before the call that ended in err is worth repeating.
func RetryAfter(wait time.Duration, err *providers.Error) *providers.Error {
	err.RetryAfter = wait
	return err
}
