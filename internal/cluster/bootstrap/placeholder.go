package bootstrap

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
)

// Placeholder is what kubectl managednode import writes for a value that the imported config lacks.
const Placeholder = "CHANGEME"

var placeholder = regexp.MustCompile(`^/?` + Placeholder + `(\.invalid)?(:\d+)?$`)

// IsPlaceholder reports whether text is the Placeholder, bare or in the form of a path or a host. Longer text may mention it.
func IsPlaceholder(text string) bool { return placeholder.MatchString(text) }

// checkPlaceholders finds leftover placeholders, which would otherwise show up as a failed join.
func checkPlaceholders(group *v1alpha1.NodeGroup) error {
	unfilled := func(field, what string) error {
		return invalid(kind(group)+"."+field, "it still has the placeholder %s. Replace it with %s", Placeholder, what)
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
		return c.badSecret("still has the placeholder %s in %s. Copy each from a control-plane node, or remove a key that is not needed", Placeholder, strings.Join(keys, ", "))
	}
	return nil
}
