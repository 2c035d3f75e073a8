package nodeclass

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	strictjson "sigs.k8s.io/json"

	"github.com/managednode/operator/internal/cli/manifests"
	"github.com/managednode/operator/internal/cli/printable"
)

type report struct {
	warnings []string
	errors   []error
}

// source is an object of the input.
type source struct {
	manifests.Manifest
	*report
}

func (s source) describe(field, format string, args ...any) string {
	return printable.Line(fmt.Sprintf("%s: %s %.100s: %.200s: %s", s.Place.Of(field), s.Object.GetKind(), s.Object.GetName(), field, fmt.Sprintf(format, args...)))
}

func (s source) warn(field, format string, args ...any) {
	s.warnings = append(s.warnings, s.describe(field, format, args...))
}

// drop says that a field is not carried over.
func (s source) drop(field, format string, args ...any) {
	s.warn(field, "not imported: "+format, args...)
}

func (s source) fail(field, format string, args ...any) {
	s.errors = append(s.errors, errors.New(s.describe(field, format, args...)))
}

// bookkeeping matches the keys by which a tool tracks an object. On a copy, they could make that tool prune it.
var bookkeeping = regexp.MustCompile(`^(app[.]kubernetes[.]io/(instance|managed-by)$|([^/]+[.])?(argoproj[.]io|fluxcd[.]io|helm[.]sh|(kubectl|applyset)[.]kubernetes[.]io|karpenter[.][^/]+)/)`)

// metadata returns the labels and annotations that a person has given the object.
func (s source) metadata() (labels, annotations map[string]string) {
	own := func(all map[string]string) map[string]string {
		if maps.DeleteFunc(all, func(key, _ string) bool { return bookkeeping.MatchString(key) }); len(all) == 0 {
			return nil
		}
		return all
	}
	return own(s.Object.GetLabels()), own(s.Object.GetAnnotations())
}

var kindNames = map[reflect.Kind]string{
	reflect.String: "text, in quotes", reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Int32: "a whole number", reflect.Slice: "a list",
}

// decode reads the object at a path into a type that has the fields which are carried over. It returns the paths of the others.
func decode[T any](s source, path string, into *T) (others []string, ok bool) {
	content, _, _ := unstructured.NestedFieldNoCopy(s.Object.Object, strings.Split(path, ".")...)
	data, _ := json.Marshal(content) // It was read from JSON.
	unknown, err := strictjson.UnmarshalStrict(data, into, strictjson.DisallowUnknownFields)
	if wrong, typed := errors.AsType[*json.UnmarshalTypeError](err); typed {
		wanted, known := kindNames[wrong.Type.Kind()]
		if !known {
			wanted = "an object"
		}
		s.fail(strings.TrimSuffix(path+"."+strings.ReplaceAll(wrong.Field, "Kubelet.", ""), "."), "it must be %s", wanted)
	} else if err != nil {
		s.fail(path, "%v", err)
	}
	for _, e := range unknown {
		if field, named := errors.AsType[strictjson.FieldError](e); named {
			others = append(others, path+"."+field.FieldPath())
		}
	}
	return others, err == nil
}

// amount is a quantity as it was written.
type amount string

// UnmarshalJSON takes a number too.
func (a *amount) UnmarshalJSON(data []byte) error {
	*a = amount(strings.Trim(string(data), `"`))
	return nil
}

// plainAmount leaves out exponents, which can take a parser very long.
var plainAmount = regexp.MustCompile(`^[0-9]{1,15}([.][0-9]{1,6})?(m|[kMGT]|[KMGT]i)?$`)

// quantity returns nil for an amount that is absent or wrong.
func (s source) quantity(field string, a amount) *resource.Quantity {
	if plainAmount.MatchString(string(a)) {
		return new(resource.MustParse(string(a)))
	} else if a != "" && a != "null" {
		s.fail(field, "it must be a quantity, such as 500m or 20Gi")
	}
	return nil
}
