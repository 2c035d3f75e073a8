package manifests

import (
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Manifest is a ManagedNode or a NodeGroup in a file.
type Manifest struct {
	Object *unstructured.Unstructured
	Place  Place
}

// fields is a JSON object of any shape.
type fields = map[string]any

// Onto returns the object that applying m would leave. live is the stored one, or nil.
// As with kubectl apply, a field that m leaves out goes only if an earlier apply had set it.
func (m Manifest) Onto(live *unstructured.Unstructured) *unstructured.Unstructured {
	file := m.Object.DeepCopy()
	delete(file.Object, "status")
	for _, stored := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(file.Object, "metadata", stored)
	}
	if live == nil {
		return file
	}
	// A file with no annotations or labels removes those that it had set, and not those of others.
	if metadata, ok := file.Object["metadata"].(fields); ok {
		for _, key := range []string{"annotations", "labels"} {
			if metadata[key] == nil {
				metadata[key] = fields{}
			}
		}
	}
	out := live.DeepCopy()
	overlay(out.Object, file.Object, removable(applied(live)))
	return out
}

// removable narrows the keys of an apply to those that a later one can take away.
func removable(last fields) fields {
	metadata, _ := last["metadata"].(fields)
	return fields{"spec": last["spec"], "metadata": fields{"annotations": metadata["annotations"], "labels": metadata["labels"]}}
}

// applied has the keys that the last apply set, by the client or by the server.
func applied(live *unstructured.Unstructured) (last fields) {
	if json.Unmarshal([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last) == nil {
		return last
	}
	last = fields{}
	for _, entry := range live.GetManagedFields() {
		var owned fields
		if entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil && json.Unmarshal([]byte(entry.FieldsV1.GetRawString()), &owned) == nil {
			overlay(last, keysOf(owned), nil)
		}
	}
	return last
}

func keysOf(owned fields) fields {
	out := fields{}
	for key, value := range owned {
		if name, ok := strings.CutPrefix(key, "f:"); ok {
			inner, _ := value.(fields)
			out[name] = keysOf(inner)
		}
	}
	return out
}

func overlay(live, file, last fields) {
	maps.DeleteFunc(live, func(key string, _ any) bool { return last[key] != nil && file[key] == nil })
	for key, value := range file {
		have, liveIsMap := live[key].(fields)
		want, fileIsMap := value.(fields)
		if earlier, _ := last[key].(fields); liveIsMap && fileIsMap {
			overlay(have, want, earlier)
		} else {
			live[key] = value
		}
	}
}
