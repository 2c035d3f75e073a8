package nodeclass

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/schema"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/all"
)

// class is a NodeClass, and what it becomes.
type class struct {
	source
	opts    Options
	pools   []*pool
	group   v1alpha1.NodeGroup
	secrets []corev1.Secret
	// defaultCapacityTypes are those of a NodePool that names none.
	defaultCapacityTypes []string
	// capacityTypes are those that the cloud has.
	capacityTypes []string
}

func (c *class) convert(ctx context.Context, opts Options) {
	c.opts, c.group = opts, v1alpha1.NodeGroup{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: schema.NodeGroup}, ObjectMeta: metav1.ObjectMeta{Name: c.Object.GetName()},
	}
	c.group.Labels, c.group.Annotations = c.metadata()
	before := len(c.errors)
	if converters[c.Object.GetKind()](c); len(c.errors) > before {
		return
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&c.group)
	if err != nil {
		c.fail("spec", "%v", err)
		return
	}
	for _, fault := range schema.Validate(ctx, &unstructured.Unstructured{Object: content}, nil) {
		c.fail("spec", "the NodeGroup would not be valid: %s", fault)
	}
	if len(c.errors) > before {
		return
	}
	group := spec.NewGroup(&c.group, all.Describe)
	_, refusal := spec.Resolve(&v1alpha1.ManagedNode{}, group)
	for _, p := range problem.All(providers.Combine(group.Check(), refusal.Err())) {
		c.warn("spec", "edit the NodeGroup, or the operator will refuse it: %s", p.Message)
	}
}

// readSpec decodes the class's spec, and names each field that the type lacks. reasons has what to say of some, by their last name.
func readSpec[T any](c *class, into *T, reasons map[string]string) bool {
	others, ok := decode(c.source, "spec", into)
	for _, field := range others {
		c.drop(field, "%s", cmp.Or(reasons[field[strings.LastIndex(field, ".")+1:]], "a NodeGroup has no such setting"))
	}
	return ok
}

// given returns a value that is not in a NodeClass, or else the placeholder.
func (c *class) given(value, field, what string) string {
	if value != "" {
		return value
	}
	c.warn("spec", "the NodeGroup's %s is %s; replace it with %s", field, bootstrap.Placeholder, what)
	return bootstrap.Placeholder
}

// needsSecret returns the name of a Secret that the user must create.
func (c *class) needsSecret(name, keys string) v1alpha1.SecretName {
	c.warn("spec", "the NodeGroup needs the Secret %s in the namespace %s, with %s", name, c.opts.Namespace, keys)
	return v1alpha1.SecretName(name)
}

// zones returns the class's own, else those of the options, else those that its NodePools name.
func (c *class) zones(own ...string) []v1alpha1.Name {
	zones := slices.DeleteFunc(own, func(zone string) bool { return zone == "" })
	if len(zones) == 0 {
		zones = c.opts.Zones
	}
	if len(zones) == 0 && !slices.ContainsFunc(c.pools, func(p *pool) bool { return len(p.named(corev1.LabelTopologyZone)) == 0 }) {
		zones = c.named(corev1.LabelTopologyZone)
	}
	if len(zones) == 0 {
		zones = []string{c.given("", "list of zones", "the zones to use, or pass --zones")}
	}
	return converted[v1alpha1.Name](spec.WithoutRepeats(zones))
}

// named returns the values that its NodePools list for a label.
func (c *class) named(key string) (values []string) {
	for _, p := range c.pools {
		values = append(values, p.named(key)...)
	}
	return spec.WithoutRepeats(values)
}

// allowed returns the values of a label that at least one of its NodePools allows. Without a NodePool, it is the first.
func (c *class) allowed(key string, values ...string) []string {
	found := slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		return !slices.ContainsFunc(c.pools, func(p *pool) bool { return p.allows(key, value) })
	})
	if len(found) == 0 {
		return values[:1]
	}
	return found
}

func (c *class) setDisk(field string, mebibytes int64) {
	if mebibytes < 0 || mebibytes > math.MaxInt32 {
		c.fail(field, "no boot disk has this size; correct it")
	}
	c.group.Spec.DiskSizeInMb = int32(mebibytes)
}

// kubelet has the fields of ours, with reservations that are yet to be checked.
type kubelet struct {
	v1alpha1.Kubelet
	KubeReserved   reservation `json:"kubeReserved"`
	SystemReserved reservation `json:"systemReserved"`
}

type reservation struct {
	CPU              amount `json:"cpu"`
	Memory           amount `json:"memory"`
	EphemeralStorage amount `json:"ephemeral-storage"`
	PID              amount `json:"pid"`
}

func (c *class) setKubelet(k kubelet) {
	convert := func(field string, r reservation) v1alpha1.Reservation {
		return v1alpha1.Reservation{
			CPU: c.quantity(field+"cpu", r.CPU), Memory: c.quantity(field+"memory", r.Memory),
			EphemeralStorage: c.quantity(field+"ephemeral-storage", r.EphemeralStorage), PID: c.quantity(field+"pid", r.PID),
		}
	}
	own := &c.group.Spec.Kubelet
	*own = k.Kubelet
	own.KubeReserved, own.SystemReserved = convert("spec.kubelet.kubeReserved.", k.KubeReserved), convert("spec.kubelet.systemReserved.", k.SystemReserved)
}

func tagsOf(tags map[string]string) (list []v1alpha1.Tag) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, v1alpha1.Tag{Key: key, Value: tags[key]})
	}
	return list
}

func converted[T ~string](items []string) (out []T) {
	for _, item := range items {
		out = append(out, T(item))
	}
	return out
}
