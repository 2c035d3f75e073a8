package api

import (
	"os"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const operator = "../../../../"

func schemaOf(g Gomega, plural string) apiextensionsv1.JSONSchemaProps {
	text, err := os.ReadFile(operator + "config/crd/bases/" + Group + "_" + plural + ".yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var crd apiextensionsv1.CustomResourceDefinition
	g.Expect(yaml.Unmarshal(text, &crd)).To(Succeed())
	g.Expect(crd.Spec.Scope).To(Equal(apiextensionsv1.ClusterScoped))
	g.Expect(crd.Spec.Versions[0].Name).To(Equal(GroupVersion.Version))
	return *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
}

// mismatches lists the fields of t that the schema lacks, or has with another type.
func mismatches(path string, t reflect.Type, schema apiextensionsv1.JSONSchemaProps) (bad []string) {
	want := map[reflect.Kind]string{
		reflect.Bool: "boolean", reflect.String: "string", reflect.Int32: "integer", reflect.Int64: "integer",
		reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}[t.Kind()]
	switch {
	case t == reflect.TypeFor[metav1.ObjectMeta](), t == reflect.TypeFor[metav1.Time]() && schema.Format == "date-time":
	case schema.Type == "" || schema.Type != want:
		return []string{path}
	case t.Kind() == reflect.Slice:
		return mismatches(path+"[]", t.Elem(), *schema.Items.Schema)
	case t.Kind() == reflect.Map:
		return mismatches(path+"[]", t.Elem(), *schema.AdditionalProperties.Schema)
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == "" {
				bad = append(bad, mismatches(path, field.Type, schema)...)
			} else if name != "-" {
				bad = append(bad, mismatches(path+"."+name, field.Type, schema.Properties[name])...)
			}
		}
	}
	return bad
}

func TestProjectionsMatchTheCRDs(t *testing.T) {
	g := NewWithT(t)
	g.Expect(mismatches("", reflect.TypeFor[NodeGroup](), schemaOf(g, "nodegroups"))).To(BeEmpty())
	node := schemaOf(g, "managednodes")
	g.Expect(mismatches("", reflect.TypeFor[ManagedNode](), node)).To(BeEmpty())

	spec := node.Properties["spec"]
	g.Expect(spec.Required).To(ConsistOf("nodegroup"))
	g.Expect(spec.Properties["updatePolicy"].Enum).To(ContainElement(apiextensionsv1.JSON{Raw: []byte(`"` + UpdatePolicyManual + `"`)}))

	delete(spec.Properties, "zone")
	spec.Properties["diskSizeInMb"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
	g.Expect(mismatches("", reflect.TypeFor[ManagedNode](), node)).To(ConsistOf(".spec.zone", ".spec.diskSizeInMb"))
}

func TestNamesAreTheOperators(t *testing.T) {
	g := NewWithT(t)
	for file, names := range map[string][]string{
		"api/v1alpha1/conditions.go": {
			"Ready", "Stalled", "UpToDate", ReasonQueued, ReasonCreating, ReasonOutcomeUnknown, ReasonMachineMissing, ReasonMachineFailed,
			ReasonInvalidSpec, ReasonLimitReached, ReasonQuotaExceeded, ReasonBalanceTooLow, ReasonPoolExhausted, ReasonOutOfCapacity, ReasonSoldOut,
		},
		"api/v1alpha1/managednode_types.go": {"Retain"},
		"providers/description.go":          {"StartupTaints"},
	} {
		source, err := os.ReadFile(operator + file)
		g.Expect(err).NotTo(HaveOccurred())
		for _, name := range names {
			g.Expect(string(source)).To(ContainSubstring(`= "` + name + `"`))
		}
	}
}

func TestGroupIsReadyOnlyForItsCurrentGeneration(t *testing.T) {
	g := NewWithT(t)
	group := &NodeGroup{Status: NodeGroupStatus{ObservedGeneration: 1, Conditions: []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}}}}
	group.Generation = 1
	g.Expect(group.StatusConditions().Root().IsTrue()).To(BeTrue())
	group.Generation = 2
	g.Expect(group.StatusConditions().Root().IsUnknown()).To(BeTrue())
}
