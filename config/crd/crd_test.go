package crd

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
)

// probes are values at and past the limits of Go's integers, quantities, durations and times. Each is tried on every field.
var probes = []any{
	true, int64(0), int64(1), int64(-1), 1.5, 1e19, -1e19,
	int64(math.MaxInt32), int64(math.MaxInt32) + 1, int64(math.MinInt32), int64(math.MinInt32) - 1, int64(math.MaxInt64), int64(math.MinInt64),
	"", "text", "1", "-1", "1.", ".", "20%", "1Gi", "1Gb", "1e", "1e1.5", "1e99999999999", "999999999999999.999999Ti", strings.Repeat("9", 24),
	"1s", "1d", "1h1", "99999h99999h99999h", "9999999h", "9999999999999999999s",
	"2026-01-02T03:04:05Z", "2026-01-02T03:04:05.123456789012+23:59", "2026-01-02t03:04:05z", "2026-01-02T03:04:05", "2026-01-02T03:04:05+99:99",
	"2026-01-02T03:04:05x1Z", "2026-01-02T03:04:05ZT", "2026-02-30T03:04:05Z", "2026-01-02T24:00:00Z", "2026-01-02T23:59:60Z", "2026-01-02",
}

// leaf is a field that holds one value. wrap returns an object that has nothing but that value.
type leaf struct {
	path   string
	schema *apiextensions.JSONSchemaProps
	wrap   func(any) any
}

func leaves(at leaf) (found []leaf) {
	switch s := at.schema; {
	case s.Items != nil:
		return leaves(leaf{at.path + "[]", s.Items.Schema, func(v any) any { return at.wrap([]any{v}) }})
	case s.AdditionalProperties != nil:
		return leaves(leaf{at.path + ".*", s.AdditionalProperties.Schema, func(v any) any { return at.wrap(map[string]any{"key": v}) }})
	case s.Type != "object":
		return []leaf{at}
	}
	for _, name := range slices.Sorted(maps.Keys(at.schema.Properties)) {
		found = append(found, leaves(leaf{at.path + "." + name, new(at.schema.Properties[name]), func(v any) any { return at.wrap(map[string]any{name: v}) }})...)
	}
	return found
}

// admitted returns the probes that the API server's validators accept for a field, and the field's own bounds.
func admitted(g Gomega, schema *apiextensions.JSONSchemaProps) (values []any) {
	openAPI, _, err := validation.NewSchemaValidator(schema)
	g.Expect(err).NotTo(HaveOccurred())
	structure, err := structural.NewStructural(schema)
	g.Expect(err).NotTo(HaveOccurred())
	rules := cel.NewValidator(structure, false, celconfig.PerCallLimit)
	for _, value := range probes {
		if !openAPI.Validate(value).IsValid() {
			continue
		}
		if broken, _ := rules.Validate(context.Background(), nil, structure, value, nil, celconfig.RuntimeCELCostBudget); len(broken) == 0 {
			values = append(values, value)
		}
	}
	for _, bound := range []*float64{schema.Minimum, schema.Maximum} {
		if bound != nil {
			values = append(values, int64(*bound))
		}
	}
	return values
}

func schemaOf(g Gomega, text string) *apiextensions.JSONSchemaProps {
	var definition apiextensionsv1.CustomResourceDefinition
	g.Expect(yaml.Unmarshal([]byte(text), &definition)).To(Succeed())
	var schema apiextensions.JSONSchemaProps
	g.Expect(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(definition.Spec.Versions[0].Schema.OpenAPIV3Schema, &schema, nil)).To(Succeed())
	return &schema
}

// undecodable lists the fields that admit a value which decode rejects.
func undecodable(g Gomega, schema *apiextensions.JSONSchemaProps, decode func([]byte) string) (paths []string) {
	for _, field := range leaves(leaf{"", schema, func(v any) any { return v }}) {
		// Up to 1.34 at least, the API server does not hold an integer to its format. Newer libraries do.
		if field.schema.Type == "integer" {
			field.schema.Format = ""
		}
		if slices.ContainsFunc(admitted(g, field.schema), func(value any) bool {
			data, err := json.Marshal(field.wrap(value))
			g.Expect(err).NotTo(HaveOccurred())
			return decode(data) != ""
		}) {
			paths = append(paths, field.path)
		}
	}
	return paths
}

func TestWhateverTheSchemaAdmitsDecodes(t *testing.T) {
	g := NewWithT(t)
	node := func(data []byte) string {
		var mn v1alpha1.ManagedNode
		g.Expect(json.Unmarshal(data, &mn)).To(Succeed())
		return mn.DecodeError
	}
	group := func(data []byte) string {
		var group v1alpha1.NodeGroup
		g.Expect(json.Unmarshal(data, &group)).To(Succeed())
		return group.DecodeError
	}
	g.Expect(undecodable(g, schemaOf(g, ManagedNode), node)).To(BeEmpty())
	g.Expect(undecodable(g, schemaOf(g, NodeGroup), group)).To(BeEmpty())
	g.Expect(undecodable(g, schemaOf(g, ManagedNodeSet), func(data []byte) string {
		var set v1alpha1.ManagedNodeSet
		g.Expect(json.Unmarshal(data, &set)).To(Succeed())
		return set.DecodeError
	})).To(BeEmpty())

	// The walk must notice each kind of missing bound.
	loose := strings.NewReplacer("maximum: 2147483647", "title: a", " && self <= 2147483647", "", "pattern: ^[-0-9]{10}T", "title: a", "pattern: ^[0-9]{1,15}", "title: a", "{1,5}(s|m|h)", "+(s|m|h)")
	g.Expect(undecodable(g, schemaOf(g, loose.Replace(NodeGroup)), group)).To(ContainElements(
		".spec.maxUnavailable", ".spec.repair.maxUnhealthy", ".spec.kubelet.kubeReserved.cpu", ".spec.timeouts.join", ".status.conditions[].lastTransitionTime"))
}
