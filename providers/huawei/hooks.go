package huawei

import (
	"encoding/base64"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
)

// maxHooks is CCE's limit for both hooks together, after encoding.
const maxHooks = 10240

// hooks returns the two install hooks as CCE takes them. routes is the operator's own script, or empty.
func (t template) hooks(routes string) (pre, post string, err error) {
	pre = base64.StdEncoding.EncodeToString([]byte(t.PreInstall))
	post = base64.StdEncoding.EncodeToString([]byte(prepend(routes, t.PostInstall)))
	excess := len(pre) + len(post) - maxHooks
	if excess <= 0 {
		return pre, post, nil
	}
	field, parts := "postInstall", "preInstall and postInstall"
	if t.PostInstall == "" {
		field = "preInstall"
	}
	if routes != "" {
		parts = "preInstall, postInstall and the routes in spec.networks"
	}
	return "", "", invalid(v1alpha1.ReasonInvalidSpec, field, "%s total %d characters in base64, and CCE's limit is %d; shorten them by %d bytes, or have a script fetch the rest",
		parts, len(pre)+len(post), maxHooks, base64.StdEncoding.DecodedLen(excess))
}

// prepend runs first in a shell of its own, so that its options and its exit leave script as it would be alone.
func prepend(first, script string) string {
	if first == "" || script == "" {
		return first + script
	}
	var interpreter string
	if strings.HasPrefix(script, "#!") {
		interpreter, script, _ = strings.Cut(script, "\n")
		interpreter += "\n"
	}
	return interpreter + "sh -c '" + strings.ReplaceAll(first, "'", `'\''`) + "' </dev/null || exit\n" + script
}
