// Package nodeset decides what a ManagedNodeSet does to its members. It does no I/O.
package nodeset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
)

// Replicas returns how many members the set is to have.
func Replicas(set *v1alpha1.ManagedNodeSet) int {
	if set.DeletionTimestamp != nil {
		return 0
	}
	return int(ptr.Deref(set.Spec.Replicas, 1))
}

// Name returns the name of a member.
func Name(set string, ordinal int) string { return set + "-" + strconv.Itoa(ordinal) }

// Split returns the set and the ordinal of a member's name. set is empty for a name that no member can have.
func Split(name string) (set string, ordinal int) {
	i := strings.LastIndex(name, "-")
	if ordinal, err := strconv.Atoi(name[i+1:]); err == nil && i > 0 && name == Name(name[:i], ordinal) {
		return name[:i], ordinal
	}
	return "", 0
}

// Owns reports whether mn is a member. A restore drops or outdates owner references, so
// what a set of this name has created counts too, unless a manifest has been applied to it since.
func Owns(set *v1alpha1.ManagedNodeSet, mn *v1alpha1.ManagedNode) bool {
	name, _ := Split(mn.Name)
	switch owner := mn.Set(); {
	case name != set.Name:
		return false
	case owner != nil && owner.UID == set.UID:
		return true
	case set.DeletionTimestamp != nil, mn.DeletionTimestamp != nil, owner == nil && metav1.GetControllerOfNoCopy(mn) != nil:
		return false
	}
	return mn.Labels[v1alpha1.SetLabel] == set.Name && mn.Annotations[v1alpha1.TemplateAnnotation] != "" && !v1alpha1.IsApplied(mn)
}

// Member returns a member as the set creates it.
func Member(set *v1alpha1.ManagedNodeSet, ordinal int) *v1alpha1.ManagedNode {
	template := templateOf(set, ordinal)
	return &v1alpha1.ManagedNode{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ManagedNode"},
		ObjectMeta: metav1.ObjectMeta{
			Name: Name(set.Name, ordinal), Labels: template.Metadata.Labels, OwnerReferences: []metav1.OwnerReference{reference(set)},
			Annotations: with(template.Metadata.Annotations, v1alpha1.TemplateAnnotation, string(encode(template))),
		},
		Spec: template.Spec,
	}
}

// applied is the part of a member that a set writes.
type applied struct {
	Metadata metadata                 `json:"metadata"`
	Spec     v1alpha1.ManagedNodeSpec `json:"spec"`
}

type metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func templateOf(set *v1alpha1.ManagedNodeSet, ordinal int) *applied {
	from := set.Spec.Template.DeepCopy()
	template := &applied{metadata{with(from.Metadata.Labels, v1alpha1.SetLabel, set.Name), with(from.Metadata.Annotations, v1alpha1.TemplateAnnotation, "")}, from.Spec}
	delete(template.Metadata.Annotations, v1alpha1.TemplateAnnotation)
	if set.Spec.MovedFrom != "" {
		template.Spec.MovedFrom = Name(set.Spec.MovedFrom, ordinal)
	}
	// A size such as 1.2Ti would be written in thousandths of a byte, which the schema refuses. A disk gets whole MiB anyway.
	for _, d := range template.Spec.Disks {
		if d.Size != nil && d.Size.Format == resource.BinarySI {
			*d.Size = *resource.NewQuantity((d.Size.Value()+1<<20-1)>>20<<20, resource.BinarySI)
		}
	}
	return template
}

func reference(set *v1alpha1.ManagedNodeSet) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ManagedNodeSet", Name: set.Name, UID: set.UID, Controller: new(true)}
}

func with[V ~string](items map[string]V, key, value string) map[string]string {
	out := map[string]string{}
	for k, v := range items {
		out[k] = string(v)
	}
	out[key] = value
	return out
}

func encode(template *applied) []byte {
	data, _ := json.Marshal(template) // It was read from JSON.
	return data
}

// Updated returns a copy of a member that has the set's template. As with kubectl apply, what others have
// set stays, such as an approval or powerState, and a field goes only if an earlier template had it.
func Updated(set *v1alpha1.ManagedNodeSet, mn *v1alpha1.ManagedNode) (*v1alpha1.ManagedNode, error) {
	_, ordinal := Split(mn.Name)
	var earlier, merged applied
	_ = json.Unmarshal([]byte(mn.Annotations[v1alpha1.TemplateAnnotation]), &earlier) // Without it, nothing is removed.
	wanted := templateOf(set, ordinal)
	record := string(encode(wanted))
	// With a key in both, the patch cannot remove the map as a whole.
	wanted.Metadata.Annotations = with(wanted.Metadata.Annotations, v1alpha1.TemplateAnnotation, record)
	current := encode(&applied{metadata{mn.Labels, mn.Annotations}, mn.Spec})
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(encode(&earlier), encode(wanted), current)
	if err == nil {
		current, err = jsonpatch.MergePatch(current, patch)
	}
	if err = cmp.Or(err, json.Unmarshal(current, &merged)); err != nil {
		return nil, fmt.Errorf("merging the template into ManagedNode %s: %w", mn.Name, err)
	}
	// An approval that stays in the template must not undo a later one for this member.
	for _, key := range []string{v1alpha1.ApproveUpdateAnnotation, v1alpha1.AcceptUpdateAnnotation} {
		if own := mn.Annotations[key]; own != "" && earlier.Metadata.Annotations[key] == wanted.Metadata.Annotations[key] {
			merged.Metadata.Annotations[key] = own
		}
	}
	out := mn.DeepCopy()
	if owner := mn.Set(); owner == nil || owner.UID != set.UID {
		out = Released(mn)
		out.OwnerReferences = append(out.OwnerReferences, reference(set))
	}
	out.Labels, out.Annotations, out.Spec = merged.Metadata.Labels, merged.Metadata.Annotations, merged.Spec
	return out, nil
}

// Released returns a copy of mn that no set owns, so that the garbage collector leaves it alone.
func Released(mn *v1alpha1.ManagedNode) *v1alpha1.ManagedNode {
	out := mn.DeepCopy()
	if owner := mn.Set(); owner != nil {
		out.OwnerReferences = slices.DeleteFunc(out.OwnerReferences, func(r metav1.OwnerReference) bool { return r.UID == owner.UID })
	}
	return out
}
