//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

const (
	maxReplicas = 3
	// fluxLabel makes a deletion wait half a minute of the fast clock for a successor. renameGap is well within that.
	fluxLabel = "kustomize.toolkit.fluxcd.io/name"
	renameGap = 10 * time.Second
)

// rename gives a node's ManagedNode a new name, or its first one back. It deletes or creates first, as a GitOps tool may.
func (u *user) rename(ctx context.Context, s *slot) {
	var old v1alpha1.ManagedNode
	deleteFirst, back := u.rng.IntN(2) == 0, u.rng.IntN(3) == 0
	if s.dirty || u.k8s.Get(ctx, client.ObjectKey{Name: s.object()}, &old) != nil || !old.HasMachine() || old.DeletionTimestamp != nil {
		return
	}
	s.renames++
	if s.renamed = fmt.Sprint(s.name, "-r", s.renames); back && u.k8s.Get(ctx, client.ObjectKey{Name: s.name}, &v1alpha1.ManagedNode{}) != nil {
		s.renamed = ""
	}
	steps := []func() error{
		func() error { return client.IgnoreAlreadyExists(u.k8s.Create(ctx, s.managedNode())) },
		func() error { return client.IgnoreNotFound(u.k8s.Delete(ctx, &old)) },
	}
	if deleteFirst {
		slices.Reverse(steps)
	}
	began := u.clock.now()
	for _, step := range steps {
		persist(ctx, step)
	}
	u.journal.edits.add(string(rename), 1)
	u.journal.note("USER %s %s to %s, deleting first: %t", rename, old.Name, s.object(), deleteFirst)
	switch {
	case deleteFirst && u.clock.now().Sub(began) > renameGap:
		u.make(s, recreate) // The API server was away, so the machine may be half destroyed.
	case atRest(&old) && old.Annotations[v1alpha1.ReplaceAnnotation] == "":
		s.keeps = slices.DeleteFunc(s.cloud.machines(), func(m machine) bool { return m.owner != s.name })
	}
}

// checkRename is called before the next edit of a slot, which may replace its machine.
func (u *user) checkRename(s *slot) {
	if len(s.keeps) > 0 {
		u.journal.violate(lostInRename(s.keeps, s.cloud.machines())...)
	}
	s.keeps = nil
}

func lostInRename(had, has []machine) (found []violation) {
	for _, m := range had {
		if !slices.ContainsFunc(has, func(other machine) bool { return other.id == m.id }) {
			found = append(found, violation{renameKeeps, fmt.Sprintf("the machine %s of %s is gone", m.id, m.owner)})
		}
	}
	return found
}

// object returns the name of the slot's ManagedNode. s.name stays its owner name.
func (s *slot) object() string {
	if s.renamed != "" {
		return s.renamed
	}
	return s.name
}

func (s *slot) managedNode() *v1alpha1.ManagedNode {
	mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: s.object(), Labels: map[string]string{fluxLabel: "nodes"}}, Spec: *s.spec.DeepCopy()}
	if s.renamed != "" {
		mn.Spec.MovedFrom = s.name
	}
	return mn
}

// manifest returns the slot's object without a spec, and a function that gives it the wanted one.
func (s *slot) manifest() (client.Object, func()) {
	if !s.isSet {
		mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: s.object()}}
		return mn, func() { mn.Labels, mn.Spec = s.managedNode().Labels, s.managedNode().Spec }
	}
	set := &v1alpha1.ManagedNodeSet{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
	return set, func() { set.Spec.Replicas, set.Spec.Template.Spec = new(s.replicas), *s.spec.DeepCopy() }
}

// owners returns the owner names of the nodes that the slot asks for.
func (s *slot) owners() (names []string) {
	switch {
	case s.spec == nil:
		return nil
	case !s.isSet:
		return []string{s.name}
	}
	for i := range s.replicas {
		names = append(names, fmt.Sprint(s.name, "-", i))
	}
	return names
}
