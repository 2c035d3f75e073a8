package plan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/manifests"
	"github.com/managednode/operator/internal/cli/schema"
)

// maxFaults is the most mistakes that are shown for one manifest. Finding the line of each takes a search.
const maxFaults = 50

// object is one of ours as the API server would store it after the apply.
type object struct {
	item Item
	// content is nil for a new object that the API server would refuse.
	content *unstructured.Unstructured
	// previous is the stored one that a manifest has been applied to, or nil.
	previous *unstructured.Unstructured
	manifest *manifests.Manifest
	// stored says that the cluster has it now, and edited that the files bring a new spec.
	stored, edited bool
	// pruned says that it is deleted: it has no manifest, or its set no longer wants it.
	pruned bool
	// set is that of a member, or nil.
	set *set
}

func (o *object) inFiles() bool { return o.manifest != nil }

func (o *object) refused() bool { return o.item.Verdict == Refuse }

// apply does what the API server would with the manifests of one kind. It returns the stored objects, then the new ones.
func apply(ctx context.Context, kind string, live []unstructured.Unstructured, files []manifests.Manifest) (all []*object) {
	byName := map[string]*object{}
	for i := range live {
		o := &object{item: Item{Kind: kind, Name: live[i].GetName(), Verdict: Unchanged}, content: live[i].DeepCopy(), stored: true}
		for _, path := range schema.Prune(o.content) {
			o.item.note("The stored object has the unknown field %s, which is dropped", path)
		}
		all, byName[o.item.Name] = append(all, o), o
	}
	for _, m := range files {
		if m.Object.GetKind() != kind {
			continue
		}
		name := m.Object.GetName()
		o := byName[name]
		if o == nil || name == "" {
			o = &object{item: Item{Kind: kind, Name: name}}
			all, byName[name] = append(all, o), o
		}
		if !o.inFiles() {
			o.apply(ctx, m)
		} else if !reflect.DeepEqual(o.manifest.Object, m.Object) {
			o.item.refuse(v1alpha1.ReasonInvalidSpec, fmt.Sprintf("%s: %s defines this object too, and differently; remove one", m.Place, o.manifest.Place))
		}
	}
	for _, o := range all {
		o.checkStored(ctx)
	}
	return all
}

func (o *object) apply(ctx context.Context, m manifests.Manifest) {
	o.manifest, o.item.Source = &m, m.Place.String()
	next, err := m.Onto(o.content)
	if err != nil { // The error is not shown, because it can quote the manifest.
		o.item.refuse(v1alpha1.ReasonInvalidSpec, fmt.Sprintf("%s: this cannot be merged with the stored object; check it with kubectl apply --dry-run=server", m.Place))
		return
	}
	var faults []schema.Fault
	for _, path := range schema.Prune(next) {
		faults = append(faults, schema.Fault{Field: path, Message: "unknown field; correct or remove it"})
	}
	var messages []string
	faults = append(faults, schema.Validate(ctx, next, o.content)...)
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		messages = append(messages, fmt.Sprintf("%s: %s", m.Place.Of(fault.Field), fault))
	}
	if len(faults) > maxFaults {
		messages = append(messages, fmt.Sprintf("%s: %d more mistakes are not shown", m.Place, len(faults)-maxFaults))
	}
	switch {
	case len(messages) > 0:
		o.item.refuse(v1alpha1.ReasonInvalidSpec, messages...)
		return
	case !o.stored:
		o.item.Verdict, o.edited = Create, true
	case !reflect.DeepEqual(next.Object["spec"], o.content.Object["spec"]):
		o.item.Verdict, o.edited = Edit, true
	case next.GetAnnotations()[v1alpha1.PausedAnnotation] != o.content.GetAnnotations()[v1alpha1.PausedAnnotation]:
		o.item.Verdict = Edit
	}
	o.previous, o.content = o.content, next
}

// checkStored judges an object that the operator has not seen, which the predecessor's schema may have let in.
func (o *object) checkStored(ctx context.Context) {
	if o.inFiles() {
		return
	}
	if seen, _, _ := unstructured.NestedInt64(o.content.Object, "status", "observedGeneration"); seen > 0 {
		return
	}
	var messages []string
	for _, fault := range schema.Validate(ctx, o.content, nil) {
		messages = append(messages, fault.String())
	}
	if len(messages) > 0 {
		o.item.refuse(v1alpha1.ReasonInvalidSpec, messages...)
	}
}

// decode fills a typed object as far as it can, and reports whether it is whole. decodeError is that object's DecodeError.
func (o *object) decode(into runtime.Object, decodeError *string) bool {
	if o.content == nil {
		return false
	}
	data, err := o.content.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err == nil && *decodeError != "" {
		err = errors.New(*decodeError)
	}
	if err != nil && !o.refused() {
		o.item.refuse(v1alpha1.ReasonUndecodable, fmt.Sprintf("The operator cannot read this object: %v. Correct that value", err))
	}
	return err == nil
}

// beforeApply returns o as the cluster has it now. applied is the same object after the apply.
func beforeApply[T v1alpha1.ManagedNode | v1alpha1.NodeGroup](o *object, applied *T) *T {
	var stored T
	if o.previous == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(o.previous.Object, &stored) != nil {
		return applied
	}
	return &stored
}
