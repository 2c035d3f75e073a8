package nodeclass

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/schema"
)

const (
	poolVersion     = "karpenter.sh/v1"
	capacityTypeKey = "karpenter.sh/capacity-type"
	// poolSuffix lets a NodePool stand beside the one that it comes from, whose kind of NodeClass is immutable.
	poolSuffix = "-managed"
)

// pool is a NodePool. Only the fields of template are converted, and the rest are copied.
type pool struct {
	source
	template
}

type template struct {
	Metadata struct {
		Labels map[string]string `json:"labels,omitempty"`
	} `json:"metadata"`
	Spec struct {
		NodeClassRef  classRef       `json:"nodeClassRef"`
		Requirements  []requirement  `json:"requirements"`
		StartupTaints []corev1.Taint `json:"startupTaints,omitempty"`
	} `json:"spec"`
}

type classRef struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

type requirement struct {
	Key       string                      `json:"key"`
	Operator  corev1.NodeSelectorOperator `json:"operator"`
	Values    []string                    `json:"values,omitempty"`
	MinValues *int32                      `json:"minValues,omitempty"`
}

// readPool returns nil after a mistake.
func readPool(s source) *pool {
	if s.Object.GetAPIVersion() != poolVersion {
		s.fail("apiVersion", "it must be %s; read the NodePool from a cluster that runs Karpenter 1.0 or later", poolVersion)
		return nil
	}
	p := &pool{source: s}
	others, ok := decode(s, "spec.template", &p.template)
	for _, field := range others {
		if strings.Contains(field, "[") { // The lists are written anew.
			s.drop(field, "a NodePool has no such field")
		}
	}
	if !ok {
		return nil
	}
	// Bizfly's provider also takes the names of its billing plans, such as saving_plan.
	for _, r := range p.constraints(capacityTypeKey) {
		for i, value := range r.Values {
			r.Values[i] = strings.ReplaceAll(strings.TrimSuffix(value, "_instance"), "_", "-")
		}
	}
	return p
}

func (p *pool) uses(c *class) bool {
	return p.Spec.NodeClassRef.Kind == c.Object.GetKind() && p.Spec.NodeClassRef.Name == c.Object.GetName()
}

// constraints returns what the pool says about a label, by a requirement or by setting it.
func (p *pool) constraints(key string) []requirement {
	found := slices.DeleteFunc(slices.Clone(p.Spec.Requirements), func(r requirement) bool { return r.Key != key })
	if value, set := p.Metadata.Labels[key]; set {
		found = append(found, requirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	return found
}

// named returns the values that the pool lists as allowed.
func (p *pool) named(key string) (values []string) {
	for _, r := range p.constraints(key) {
		if r.Operator == corev1.NodeSelectorOpIn {
			values = append(values, r.Values...)
		}
	}
	return values
}

func (p *pool) allows(key, value string) bool {
	return !slices.ContainsFunc(p.constraints(key), func(r requirement) bool {
		listed := slices.Contains(r.Values, value)
		return r.Operator == corev1.NodeSelectorOpIn && !listed || r.Operator == corev1.NodeSelectorOpNotIn && listed
	})
}

// convert returns the NodePool for the class's NodeGroup.
func (p *pool) convert(c *class) *unstructured.Unstructured {
	var next template
	next.Spec.NodeClassRef = classRef{v1alpha1.Group, schema.NodeGroup, c.group.Name}
	next.Spec.Requirements, next.Metadata.Labels, next.Spec.StartupTaints = p.requirements(c), p.labels(), p.startupTaints()

	out := &unstructured.Unstructured{}
	out.SetAPIVersion(poolVersion)
	out.SetKind(kindPool)
	name := p.Object.GetName()
	if room := 63 - len(poolSuffix); len(name) > room {
		name = strings.TrimRight(name[:room-9], "-.") + fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(name)))
	}
	labels, annotations := p.metadata()
	out.SetName(name + poolSuffix)
	out.SetLabels(labels)
	out.SetAnnotations(annotations)
	out.Object["spec"] = runtime.DeepCopyJSONValue(p.Object.Object["spec"])
	p.warn("metadata.name", "the new NodePool is named %s; change the pods that select karpenter.sh/nodepool", out.GetName())

	edited, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&next) // All of its types convert.
	for _, path := range [][]string{{"metadata", "labels"}, {"spec", "nodeClassRef"}, {"spec", "requirements"}, {"spec", "startupTaints"}} {
		full := append([]string{"spec", "template"}, path...)
		unstructured.RemoveNestedField(out.Object, full...)
		if value, has, _ := unstructured.NestedFieldNoCopy(edited, path...); has {
			_ = unstructured.SetNestedField(out.Object, value, full...) // The path was decoded, so it leads through objects.
		}
	}
	return out
}

func (p *pool) requirements(c *class) []requirement {
	kept := []requirement{}
	for i, r := range p.Spec.Requirements {
		field := fmt.Sprintf("spec.template.spec.requirements[%d]", i)
		key, exists := ourKey(r.Key)
		if !exists {
			p.drop(field, "%s: %s", r.Key, cmp.Or(labelAdvice[r.Key], "our nodes have no such label, so the NodePool allows more types; limit them by another label"))
			continue
		}
		if r.Key == "karpenter.k8s.huawei/instance-category" && (r.Operator == corev1.NodeSelectorOpIn || r.Operator == corev1.NodeSelectorOpNotIn) {
			r.Values = withCCESeries(r.Values)
		}
		for _, value := range r.Values {
			if r.Key == capacityTypeKey && r.Operator == corev1.NodeSelectorOpIn && !slices.Contains(c.capacityTypes, value) {
				p.drop(field, "the NodeGroup has no %.63s machines, only %s", value, strings.Join(c.capacityTypes, " and "))
			}
		}
		r.Key = key
		kept = append(kept, r)
	}
	// Our NodePools get spot machines only if they name them.
	types := slices.DeleteFunc(slices.Clone(c.defaultCapacityTypes), func(t string) bool { return !p.allows(capacityTypeKey, t) })
	if len(types) > 0 && len(p.named(capacityTypeKey)) == 0 {
		named := requirement{Key: capacityTypeKey, Operator: corev1.NodeSelectorOpIn, Values: types}
		for _, r := range p.constraints(capacityTypeKey) {
			named.MinValues = cmp.Or(named.MinValues, r.MinValues)
		}
		kept = append(slices.DeleteFunc(kept, func(r requirement) bool { return r.Key == capacityTypeKey }), named)
	}
	return kept
}

func (p *pool) labels() map[string]string {
	kept := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(p.Metadata.Labels)) {
		// A label of those providers that we lack stays as a plain one, for the pods that select it.
		ours, _ := ourKey(key)
		kept[ours] = p.Metadata.Labels[key]
	}
	return kept
}

// ownedTaints are set and removed by Karpenter or Kubernetes. Karpenter would put a startup taint back after its owner has removed it.
var ownedTaints = []string{
	"karpenter.sh/unregistered", "karpenter.sh/disrupted", "node.cloudprovider.kubernetes.io/uninitialized", corev1.TaintNodeNotReady, corev1.TaintNodeNetworkUnavailable,
}

func (p *pool) startupTaints() (kept []corev1.Taint) {
	for i, t := range p.Spec.StartupTaints {
		if slices.Contains(ownedTaints, t.Key) {
			p.drop(fmt.Sprintf("spec.template.spec.startupTaints[%d]", i), "Karpenter knows %s, and listing it could leave it on a Node for good", t.Key)
		} else {
			kept = append(kept, t)
		}
	}
	return kept
}
