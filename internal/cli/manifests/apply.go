package manifests

import (
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Manifest is an object of one of our kinds in a file.
type Manifest struct {
	Object *unstructured.Unstructured
	Place  Place
}

// Onto returns the result of applying m to live, which is nil for a new object.
// As with kubectl apply, a field that m leaves out is removed only if an earlier apply set it.
func (m Manifest) Onto(live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	file := m.Object.DeepCopy()
	delete(file.Object, "status")
	for _, stored := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(file.Object, "metadata", stored)
	}
	if live == nil {
		return file, nil
	}
	// Without an empty map, the patch would also remove the annotations and labels that others set.
	if metadata, ok := file.Object["metadata"].(map[string]any); ok {
		for _, key := range []string{"annotations", "labels"} {
			if metadata[key] == nil {
				metadata[key] = map[string]any{}
			}
		}
	}
	// Unstructured values and applied come from JSON, so they always marshal.
	modified, _ := json.Marshal(file.Object)
	current, _ := json.Marshal(live.Object)
	for _, earlier := range earlierApplies(live) {
		original, _ := json.Marshal(earlier)
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
		if err != nil {
			return nil, err
		}
		if current, err = jsonpatch.MergePatch(current, patch); err != nil {
			return nil, err
		}
	}
	out := &unstructured.Unstructured{}
	return out, json.Unmarshal(current, &out.Object)
}

// applied is the part of an earlier apply that a later one can remove.
type applied struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations,omitempty"`
		Labels      map[string]string `json:"labels,omitempty"`
	} `json:"metadata"`
	Spec any `json:"spec,omitempty"`
}

// earlierApplies returns the last client-side apply, or else each server-side one. It returns at least one, which may be empty.
func earlierApplies(live *unstructured.Unstructured) []applied {
	var last applied
	if json.Unmarshal([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last) == nil {
		return []applied{last}
	}
	all := []applied{{}}
	for _, entry := range live.GetManagedFields() {
		var owned applied
		if entry.Operation == metav1.ManagedFieldsOperationApply && managedfields.ExtractInto(live, typed.DeducedParseableType, entry.Manager, &owned, "") == nil {
			all = append(all, owned)
		}
	}
	return all
}
