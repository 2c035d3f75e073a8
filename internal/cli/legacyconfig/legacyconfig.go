// Package legacyconfig turns the config file of kubernetes-vmware-autoscaler into NodeGroups and Secrets. It does no I/O.
package legacyconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/printable"
	"github.com/managednode/operator/internal/cli/textfile"
	"github.com/managednode/operator/internal/cluster/bootstrap"
)

// Placeholder replaces a value that the config lacks. The schema accepts it, and plan refuses it.
const Placeholder = bootstrap.Placeholder

// Options are the settings that are not in the config file.
type Options struct {
	// Namespace is the operator's, for the Secrets.
	Namespace string
	// Distribution overrides the config's, unless it is empty.
	Distribution string
	// Groups name the groups that the block "default" served.
	Groups []string
}

// Diagnostic is a warning or an error about one key of the config.
type Diagnostic struct {
	File         string
	Line         int
	Key, Message string
}

func (r Diagnostic) String() string {
	return fmt.Sprintf("%s:%d: %s", r.File, r.Line, printable.Line(strings.TrimPrefix(r.Key+": "+r.Message, ": ")))
}

// Result is what a config becomes.
type Result struct {
	Secrets  []corev1.Secret
	Groups   []v1alpha1.NodeGroup
	Warnings []Diagnostic
}

type report struct {
	file             string
	warnings, errors []Diagnostic
}

// sorted also removes repeats, since what groups share is read once for each.
func sorted(diagnostics []Diagnostic) []Diagnostic {
	slices.SortFunc(diagnostics, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(diagnostics)
}

const (
	autoscaling = "set the NodeGroup's autoscaling and prices, and cluster-autoscaler's own flags; see docs/guides/cluster-autoscaler.md"
	grpc        = "the operator serves no gRPC"
	naming      = "a Node is named as its ManagedNode, and an adopted one keeps its name"
	files       = "the operator reads certificates from the Secret " + controlPlaneSecret + ", and copies no files"
)

// unsupportedKeys lists the top-level keys that are not imported, with the reason.
var unsupportedKeys = map[string]string{
	"minNode": autoscaling, "default-machine": autoscaling, "autoscaling-options": autoscaling, "nodePrice": autoscaling, "podPrice": autoscaling,
	"network": grpc, "listen": grpc, "secret": grpc, "use-vanilla-grpc": grpc, "optionals": grpc, "cert-private-key": grpc, "cert-public-key": grpc, "cert-ca": grpc,
	"node-name-prefix": naming, "managed-name-prefix": naming, "controlplane-name-prefix": naming,
	"src-etcd-ssl-dir": files, "dst-etcd-ssl-dir": files, "kubernetes-pki-srcdir": files, "kubernetes-pki-dstdir": files,
	"maxNode-per-cycle":   "the manager's --vsphere-max-clones limits how many VMs are cloned at once",
	"debug":               "a machine that fails to join is always kept",
	"image":               "it had no effect; template-name is what is cloned",
	"node-labels":         "it had no effect, unlike nodeLabels; to have these labels, put them in the NodeGroup's labels",
	"managednodes-limits": "it had no effect; to limit sizes, set the NodeGroup's limits",
}

// Import converts a config. Its error lists every invalid line.
func Import(ctx context.Context, file textfile.File, opts Options) (*Result, error) {
	r := &report{file: file.Name}
	root, err := parse(file, r)
	if err != nil {
		return nil, err
	}
	for key, why := range unsupportedKeys {
		root.get(key).drop(why)
	}
	result, blocks := &Result{}, root.get("vmware")
	if len(blocks.entries()) == 0 && len(r.errors) == 0 {
		blocks.fail("there is no node group; is this the config of kubernetes-vmware-autoscaler?")
	}
	if len(blocks.entries()) > maxGroups {
		return nil, errors.New(blocks.diagnostic("has more than %d groups; import a few at a time", maxGroups).String())
	}
	var controlPlaneData map[string]string
	for _, block := range blocks.entries() {
		for _, name := range groupNames(block, blocks, opts.Groups) {
			b := newBuilder(root, block, name)
			credentials := b.vsphere()
			controlPlaneData = b.join(distribution(root, opts.Distribution))
			b.networks()
			b.shared()
			b.validate(ctx)
			result.Groups = append(result.Groups, b.group)
			result.Secrets = append(result.Secrets, secret(opts.Namespace, string(b.group.Spec.Provider.VSphere.CredentialsSecret), credentials))
		}
	}
	for _, name := range opts.Groups {
		if !slices.ContainsFunc(result.Groups, func(g v1alpha1.NodeGroup) bool { return g.Name == name }) {
			blocks.fail("has neither the group %s nor default; remove --group", name)
		}
	}
	if len(r.errors) > 0 {
		var errs []error
		for _, problem := range sorted(r.errors) {
			errs = append(errs, errors.New(problem.String()))
		}
		return nil, errors.Join(errs...)
	}
	if len(controlPlaneData) > 0 {
		result.Secrets = append(result.Secrets, secret(opts.Namespace, controlPlaneSecret, controlPlaneData))
	}
	root.dropUnused()
	result.Warnings = sorted(r.warnings)
	return result, nil
}

// groupNames returns the groups that a block serves. "default" serves each that has no block of its own.
func groupNames(block, blocks *value, wanted []string) []string {
	switch {
	case block.key != "default":
		return []string{block.key}
	case len(wanted) == 0:
		block.warn("it served groups of any name, and becomes the NodeGroup default; pass the names that your ManagedNodes use with --group")
		return []string{block.key}
	}
	names := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(wanted))), func(name string) bool {
		return name != block.key && slices.ContainsFunc(blocks.entries(), func(other *value) bool { return other.key == name })
	})
	if len(names) == 0 {
		block.drop("each group of --group has a block of its own")
	}
	return names
}

func secret(namespace, name string, data map[string]string) corev1.Secret {
	return corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		StringData: data,
	}
}
