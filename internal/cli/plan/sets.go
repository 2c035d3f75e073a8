package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/schema"
	"github.com/managednode/operator/internal/lifecycle/nodeset"
)

// set is one ManagedNodeSet while it is planned.
type set struct {
	*object
	v1alpha1.ManagedNodeSet
	// surplus names the members that it no longer wants, the highest first.
	surplus []string
}

// expandSets does to the ManagedNodes what the sets would, and returns them with the new members.
func expandSets(sets []*set, nodes []*object, now metav1.Time) []*object {
	bySet, byName := map[string][]v1alpha1.ManagedNode{}, map[string]*object{}
	for _, s := range sets {
		bySet[s.Name] = nil
	}
	for _, o := range nodes {
		name, _ := nodeset.Split(o.item.Name)
		if _, wanted := bySet[name]; wanted && o.content != nil {
			var mn v1alpha1.ManagedNode
			o.decode(&mn, &mn.DecodeError)
			bySet[name], byName[mn.Name] = append(bySet[name], mn), o
		}
	}
	for _, s := range sets {
		if s.pruned {
			s.item, s.DeletionTimestamp = Item{Kind: s.item.Kind, Name: s.item.Name, Verdict: Delete}, cmp.Or(s.DeletionTimestamp, &now)
		}
		if s.checkTemplate(); !s.refused() {
			nodes = append(nodes, s.expand(nodeset.Sort(&s.ManagedNodeSet, bySet[s.Name]), byName)...)
		}
	}
	return nodes
}

// checkTemplate refuses what the API server takes in a set, and not in a member.
func (s *set) checkTemplate() {
	var messages []string
	path, metadata := field.NewPath("spec", "template", "metadata"), nodeset.Member(&s.ManagedNodeSet, 0).ObjectMeta
	for _, e := range append(metavalidation.ValidateLabels(metadata.Labels, path.Child("labels")), validation.ValidateAnnotations(metadata.Annotations, path.Child("annotations"))...) {
		messages = append(messages, e.Field+": "+e.Detail)
	}
	if len(messages) > 0 && !s.refused() && !s.pruned {
		slices.Sort(messages)
		s.item.refuse(v1alpha1.ReasonInvalidSpec, slices.Compact(messages)...)
	}
}

// expand returns the members that the set creates.
func (s *set) expand(members nodeset.Members, byName map[string]*object) (created []*object) {
	for _, mn := range slices.Concat(members.Kept, members.Surplus) {
		o := byName[mn.Name]
		o.set, o.pruned = s, false
		if updated, err := nodeset.Updated(&s.ManagedNodeSet, mn); err == nil && !o.refused() && !equality.Semantic.DeepEqual(mn, updated) {
			o.previous, o.content = cmp.Or(o.previous, o.content), untyped(updated)
			if !equality.Semantic.DeepEqual(mn.Spec, updated.Spec) {
				o.item.Verdict, o.edited = Edit, true
			}
			*mn = *updated
		}
	}
	for _, ordinal := range members.Missing {
		mn := nodeset.Member(&s.ManagedNodeSet, ordinal)
		created = append(created, &object{item: Item{Kind: schema.ManagedNode, Name: mn.Name, Verdict: Create}, content: untyped(mn), edited: true, set: s})
	}
	for _, name := range members.Foreign {
		if o := byName[name]; !o.pruned {
			conflict := members.Conflict()
			s.item.refuse(conflict.Reason, conflict.Message)
			break
		}
		s.item.unknown("%s is created once the ManagedNode of that name is gone, and gets its machine only if that is retained", name)
	}
	if s.item.Verdict == Unchanged && len(members.Missing)+len(members.Surplus) > 0 {
		s.item.Verdict = Edit
	}
	// A protected member may be renamed, so keepBlocked looks at these again after the moves.
	for _, mn := range members.Surplus {
		byName[mn.Name].pruned, s.surplus = true, append(s.surplus, mn.Name)
	}
	return created
}

// keepBlocked leaves in place a surplus member that the set may not delete, and the lower ones.
func (s *set) keepBlocked(byName map[string]*node) {
	for i, name := range s.surplus {
		n := byName[name]
		blocker := nodeset.Blocker(n.mn)
		if blocker == nil || n.successor != nil || n.mn.DeletionTimestamp != nil {
			continue
		}
		s.item.refuse(blocker.Reason, blocker.Message)
		for _, kept := range s.surplus[i:] {
			lower := byName[kept]
			if lower.pruned = lower.successor != nil; s.pruned && !lower.pruned && nodeset.Blocker(lower.mn) == nil {
				lower.item.unknown("It stays only while the set waits for %s. A deletion in the foreground, as by Argo CD, destroys it at once", name)
			}
		}
		return
	}
}

func untyped(mn *v1alpha1.ManagedNode) *unstructured.Unstructured {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(mn) // It was read from JSON.
	return &unstructured.Unstructured{Object: content}
}
