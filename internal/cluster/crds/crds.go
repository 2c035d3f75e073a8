// Package crds checks that the cluster's CRDs can store all that this version writes.
package crds

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

const advice = "install this version's CRDs, from the chart managednode-crds or config/crd"

// Check says in one line which CRD is missing or too old. The API server would silently
// drop a field that its CRD lacks, such as status.machine.
func Check(ctx context.Context, reader client.Reader) error {
	for _, kind := range []reflect.Type{reflect.TypeFor[v1alpha1.ManagedNode](), reflect.TypeFor[v1alpha1.NodeGroup](), reflect.TypeFor[v1alpha1.ManagedNodeSet]()} {
		var crd apiextensionsv1.CustomResourceDefinition
		name := strings.ToLower(kind.Name()) + "s." + v1alpha1.Group
		if err := reader.Get(ctx, client.ObjectKey{Name: name}, &crd); apierrors.IsNotFound(err) {
			return fmt.Errorf("the CRD %s is not installed; %s", name, advice)
		} else if err != nil {
			return fmt.Errorf("reading the CRD %s: %w", name, err)
		}
		lacking := "the version " + v1alpha1.GroupVersion.Version
		if i := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return v.Served && v.Name == v1alpha1.GroupVersion.Version
		}); i >= 0 {
			lacking = strings.TrimPrefix(missing(kind, crd.Spec.Versions[i].Schema.OpenAPIV3Schema), ".")
		}
		if lacking != "" {
			return fmt.Errorf("the CRD %s is too old, and lacks %s; %s", name, lacking, advice)
		}
	}
	return nil
}

// missing returns the path of the first field of t that schema lacks, or "".
func missing(t reflect.Type, schema *apiextensionsv1.JSONSchemaProps) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return missing(t.Elem(), schema)
	case t.Kind() == reflect.Slice && schema.Items != nil && schema.Items.Schema != nil:
		return missing(t.Elem(), schema.Items.Schema)
	case t.Kind() != reflect.Struct || t.PkgPath() != reflect.TypeFor[v1alpha1.Size]().PkgPath():
		return ""
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch property, has := schema.Properties[name]; {
		case name == "-" || name == "metadata":
		case name == "":
			if path := missing(field.Type, schema); path != "" {
				return path
			}
		case !has:
			return "." + name
		default:
			if path := missing(field.Type, &property); path != "" {
				return "." + name + path
			}
		}
	}
	return ""
}
