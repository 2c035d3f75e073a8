package nodes

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/managednode/operator/api/v1alpha1"
)

// Desired is what the operator sets on a Node.
type Desired struct {
	ProviderID  string
	Labels      map[string]string
	Annotations map[string]string
	Taints      []corev1.Taint
	// Lifted names, as key:effect, the taints to remove whoever set them.
	Lifted []string
	// Region is for a Node that has none. It never counts as ours, so a cloud controller manager's value stands.
	Region string
}

// Keys names all that d sets.
func (d Desired) Keys() v1alpha1.NodeKeys {
	keys := v1alpha1.NodeKeys{Labels: slices.Sorted(maps.Keys(d.Labels)), Annotations: slices.Sorted(maps.Keys(d.Annotations))}
	for _, t := range d.Taints {
		keys.Taints = append(keys.Taints, taintKey(t))
	}
	return keys
}

// Apply returns a copy of node with d applied, and without the keys that we set
// earlier and d lacks. registered names what the kubelet set on our behalf.
func Apply(node *corev1.Node, d Desired, registered *v1alpha1.NodeKeys) *corev1.Node {
	out := Disown(Uncordon(node))
	var ours v1alpha1.NodeKeys
	if json.Unmarshal([]byte(node.Annotations[v1alpha1.ManagedKeysAnnotation]), &ours) != nil {
		ours = v1alpha1.NodeKeys{} // If the record is missing or damaged, nothing else is known to be ours.
	}
	if registered != nil {
		ours.Labels, ours.Taints = append(ours.Labels, registered.Labels...), append(ours.Taints, registered.Taints...)
	}
	out.Labels = replace(out.Labels, ours.Labels, d.Labels)
	alignBetaLabels(out.Labels, d.Labels)
	if _, has := out.Labels[corev1.LabelTopologyRegion]; !has && d.Region != "" {
		out.Labels[corev1.LabelTopologyRegion] = d.Region
	}
	out.Annotations = replace(out.Annotations, ours.Annotations, d.Annotations)

	keys := d.Keys()
	ours.Taints = append(ours.Taints, d.Lifted...)
	out.Spec.Taints = slices.DeleteFunc(out.Spec.Taints, func(t corev1.Taint) bool {
		return slices.Contains(ours.Taints, taintKey(t)) && !slices.Contains(keys.Taints, taintKey(t))
	})
	for _, t := range d.Taints {
		out.Spec.Taints = SetTaint(out.Spec.Taints, t)
	}
	if out.Spec.ProviderID == "" {
		out.Spec.ProviderID = d.ProviderID
	}
	record, _ := json.Marshal(keys) // Lists of strings always marshal.
	out.Annotations[v1alpha1.ManagedKeysAnnotation] = string(record)
	return out
}

// betaLabels are set once by a cloud controller manager, which then copies them over the stable keys at every update of the Node.
var betaLabels = map[string]string{
	corev1.LabelInstanceTypeStable: corev1.LabelInstanceType,
	corev1.LabelTopologyZone:       corev1.LabelFailureDomainBetaZone,
	corev1.LabelTopologyRegion:     corev1.LabelFailureDomainBetaRegion,
}

// alignBetaLabels gives each beta label that exists the value that is wanted for its stable key, so that there is nothing to fight over.
func alignBetaLabels(labels, wanted map[string]string) {
	for stable, beta := range betaLabels {
		value, managed := wanted[stable]
		if _, exists := labels[beta]; managed && exists {
			labels[beta] = value
		}
	}
}

// DifferingKeys describes the labels, annotations and taints in which two versions of a Node differ.
func DifferingKeys(a, b *corev1.Node) []string {
	return slices.Concat(differing("the label ", a.Labels, b.Labels), differing("the annotation ", a.Annotations, b.Annotations), differing("the taint ", TaintValues(a), TaintValues(b)))
}

func differing(prefix string, a, b map[string]string) (keys []string) {
	for _, key := range sets.List(sets.KeySet(a).Union(sets.KeySet(b))) {
		inA, hasA := a[key]
		if inB, hasB := b[key]; inA != inB || hasA != hasB {
			keys = append(keys, prefix+key)
		}
	}
	return keys
}

// TaintValues returns the value of each of the Node's taints, by key:effect.
func TaintValues(node *corev1.Node) map[string]string {
	values := map[string]string{}
	for _, t := range node.Spec.Taints {
		values[taintKey(t)] = t.Value
	}
	return values
}

func replace(have map[string]string, ours []string, want map[string]string) map[string]string {
	out := map[string]string{}
	maps.Copy(out, have)
	for _, key := range ours {
		delete(out, key)
	}
	maps.Copy(out, want)
	return out
}

// SetTaint adds t, or sets the value of the taint with its key and effect.
func SetTaint(taints []corev1.Taint, t corev1.Taint) []corev1.Taint {
	if i := slices.IndexFunc(taints, func(have corev1.Taint) bool { return have.MatchTaint(&t) }); i >= 0 {
		taints[i].Value = t.Value
		return taints
	}
	return append(taints, t)
}

func taintKey(t corev1.Taint) string { return t.Key + ":" + string(t.Effect) }

// Cordon returns a copy of node that takes no new pods.
func Cordon(node *corev1.Node) *corev1.Node {
	out := node.DeepCopy()
	if !out.Spec.Unschedulable {
		out.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&out.ObjectMeta, v1alpha1.CordonedAnnotation, "true")
	}
	return out
}

// Uncordon returns a copy of node without our cordon. Someone else's stays.
func Uncordon(node *corev1.Node) *corev1.Node {
	out := node.DeepCopy()
	if metav1.HasAnnotation(out.ObjectMeta, v1alpha1.CordonedAnnotation) {
		out.Spec.Unschedulable = false
		delete(out.Annotations, v1alpha1.CordonedAnnotation)
	}
	return out
}
