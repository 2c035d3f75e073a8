package bootstrap

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
)

// Placeholder is what the plugin's import writes where a config does not say.
const Placeholder = "CHANGEME"

var placeholder = regexp.MustCompile(`^/?` + Placeholder + `(\.invalid)?(:\d+)?$`)

// IsPlaceholder reports whether text is the Placeholder, bare or in the form of a path or a host. Longer text may mention it.
func IsPlaceholder(text string) bool { return placeholder.MatchString(text) }

// checkPlaceholders finds those that would show only once a machine has failed to join.
func checkPlaceholders(group *v1alpha1.NodeGroup) error {
	unfilled := func(field, what string) error {
		return invalid(kind(group)+"."+field, "it still has the placeholder %s; replace it with %s", Placeholder, what)
	}
	var endpoint v1alpha1.HostPort
	switch b := group.Spec.Bootstrap; kind(group) {
	case kubeadm:
		endpoint = b.Kubeadm.Endpoint
	case k3s:
		endpoint = b.K3s.Endpoint
	case rke2:
		endpoint = b.RKE2.Endpoint
	case external:
		endpoint = b.External.Endpoint
		if IsPlaceholder(b.External.ConfigPath) {
			return unfilled("configPath", "the path of the file that the command reads")
		}
		if slices.ContainsFunc(b.External.Command, IsPlaceholder) {
			return unfilled("command", "the command that joins a node")
		}
	}
	if IsPlaceholder(string(endpoint)) {
		return unfilled("endpoint", "a server's host:port")
	}
	return nil
}

func (c *ControlPlane) checkPlaceholders() error {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(c.secret)), func(key string) bool { return !IsPlaceholder(c.secret.Text(key)) })
	if len(keys) > 0 {
		return c.badSecret("still has the placeholder %s in %s; copy each from a control-plane node, or remove a key that is not needed", Placeholder, strings.Join(keys, ", "))
	}
	return nil
}
