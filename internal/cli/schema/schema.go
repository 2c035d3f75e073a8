// Package schema validates an object as an API server with our CRDs would. It does no I/O.
package schema

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/config/crd"
)

// The kinds that have a schema.
const (
	ManagedNode    = "ManagedNode"
	ManagedNodeSet = "ManagedNodeSet"
	NodeGroup      = "NodeGroup"
)

// Fault is what is wrong with one field. It does not repeat the value, which may be a secret.
type Fault struct {
	// Field is a path such as spec.networks[0].address, or empty for the whole object.
	Field   string
	Message string
}

func (f Fault) String() string { return strings.TrimPrefix(f.Field+": "+f.Message, ": ") }

type validator struct {
	structure *structural.Structural
	openAPI   validation.SchemaValidator
	rules     *cel.Validator
}

var validators = map[string]func() validator{
	ManagedNode:    sync.OnceValue(func() validator { return compile(crd.ManagedNode) }),
	ManagedNodeSet: sync.OnceValue(func() validator { return compile(crd.ManagedNodeSet) }),
	NodeGroup:      sync.OnceValue(func() validator { return compile(crd.NodeGroup) }),
}

// compile panics on an error, since the definitions are part of the binary.
func compile(text string) (v validator) {
	check := func(err error) {
		if err != nil {
			panic(fmt.Errorf("reading an embedded CRD: %w", err))
		}
	}
	var (
		definition apiextensionsv1.CustomResourceDefinition
		props      apiextensions.JSONSchemaProps
		err        error
	)
	check(yaml.Unmarshal([]byte(text), &definition))
	check(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(definition.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
	v.structure, err = structural.NewStructural(&props)
	check(err)
	v.openAPI, _, err = validation.NewSchemaValidator(&props)
	check(err)
	v.rules = cel.NewValidator(v.structure, true, celconfig.PerCallLimit)
	return v
}

// Prune removes from obj what the API server would not store, and returns the paths of the unknown fields.
func Prune(obj *unstructured.Unstructured) []string {
	s := validators[obj.GetKind()]().structure
	unknown := pruning.PruneWithOptions(obj.Object, s, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(obj.Object, s)
	_, _, inMetadata, _ := objectmeta.GetObjectMetaWithOptions(obj.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true}) // Validate reports the error.
	return append(unknown, inMetadata...)
}

// Validate checks a pruned object, except for its status. old is the stored object, or nil.
func Validate(ctx context.Context, obj, old *unstructured.Unstructured) []Fault {
	if countValues(obj.Object["spec"]) > maxValues {
		return []Fault{{"spec", fmt.Sprintf("it has more than %d values; shorten its lists", maxValues)}}
	}
	v := validators[obj.GetKind()]()
	meta, found, err := objectmeta.GetObjectMeta(obj.Object, false)
	if err != nil {
		return []Fault{{"metadata", err.Error()}}
	} else if !found {
		meta = &metav1.ObjectMeta{}
	}
	meta.Namespace, meta.ManagedFields = "", nil // kubectl drops the namespace of a cluster-scoped kind.
	content := v.defaulted(obj)
	errs := slices.Concat(
		metavalidation.ValidateObjectMeta(meta, false, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata")),
		validation.ValidateCustomResource(nil, content, v.openAPI),
		listtype.ValidateListSetsAndMaps(nil, v.structure, content),
	)
	if !slices.ContainsFunc(errs, blocksRules) {
		var stored any // An untyped nil tells the CEL rules that this is a create.
		if old != nil {
			was := v.defaulted(old)
			// The one part of status that a rule reads.
			if move, found, _ := unstructured.NestedMap(old.Object, "status", "move"); found {
				was["status"] = map[string]any{"move": move}
			}
			stored = was
		}
		broken, _ := v.rules.Validate(ctx, nil, v.structure, content, stored, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	var faults []Fault
	for _, e := range errs {
		faults = append(faults, faultOf(e))
	}
	slices.SortFunc(faults, func(a, b Fault) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(faults)
}

// maxValues bounds a spec, since the OpenAPI validator compares each error with every earlier one.
const maxValues = 10_000

func countValues(value any) int {
	count := 1
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			count += countValues(child)
		}
	case []any:
		for _, child := range value {
			count += countValues(child)
		}
	}
	return count
}

func (v validator) defaulted(obj *unstructured.Unstructured) map[string]any {
	content := obj.DeepCopy().Object
	delete(content, "status")
	defaulting.Default(content, v.structure)
	return content
}

// blocksRules reports whether the API server skips CEL after e. CEL assumes that types and bounds are valid.
func blocksRules(e *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, e.Type)
}

func faultOf(e *field.Error) Fault {
	f := Fault{Field: strings.TrimPrefix(e.Field, "<nil>"), Message: strings.TrimPrefix(e.Detail, e.Field+" in body ")}
	if f.Message == "" {
		f.Message = e.ErrorBody()
	}
	return f
}
