package manifests

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/internal/cli/textfile"
)

const version = "nodemanager.aldunelabs.com/v1alpha1"

func asYAML(name string) string {
	return "apiVersion: " + version + "\nkind: ManagedNode\nmetadata:\n  name: " + name + "\n"
}

func asJSON(name string) string {
	return "{\n\t\"apiVersion\": \"" + version + "\", \"kind\": \"ManagedNode\",\n\t\"metadata\": {\"name\": \"" + name + "\"}}\n"
}

func names(set Set) (all string) {
	for _, m := range set.Manifests {
		all += m.Object.GetName() + "@" + m.Place.Of("metadata.name").String() + " "
	}
	return all
}

func TestAdd(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"documents":          {"# nodes\n---\n" + asYAML("a") + "--- # next\n\n---\n" + asYAML("b") + "...\n", "a@f:6 b@f:13 "},
		"directive":          {"%YAML 1.2\n---\n" + asYAML("a"), "a@f:6 "},
		"JSON stream":        {asJSON("a") + asJSON("b"), "a@f:3 b@f:6 "},
		"List":               {"{\"kind\": \"List\", \"items\": [\n" + asJSON("a") + "]}", "a@f:4 "},
		"typed list":         {"apiVersion: " + version + "\nkind: ManagedNodeList\nitems:\n- metadata: {name: a}\n", "a@f:4 "},
		"other kinds":        {"kind: Secret\n---\napiVersion: example.com/v1\nkind: NodeGroup\n---\n- 1\n", ""},
		"syntax":             {asYAML("a") + "---\n" + asYAML("b") + "\tspec: {}\n", "f:10: this is not valid YAML"},
		"no separator":       {asYAML("a") + asYAML("b"), "f:5: apiVersion is given twice"},
		"misspelled kind":    {"apiVersion: " + version + "\nkind: Managednode\n", "f:2: kind is"},
		"misspelled version": {"kind: ManagedNode\napiVersion: v1alpha1\n", "f:2: apiVersion is"},
	} {
		var set Set
		if err := set.Add(textfile.File{Name: "f", Text: c.text}); err != nil {
			if c.want == "" || !strings.HasPrefix(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
		} else if got := names(set); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestReadFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, text := range map[string]string{
		"d/a.YML": asYAML("a"), "d/README.md": "{{", "d/e/b.json": asJSON("b"), "d/.git/c.yaml": "{{",
		"d/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [e/b.json]\n",
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for recursive, want := range map[bool]string{false: "a@d/a.YML:4 c@standard input:4 ", true: "a@d/a.YML:4 b@d/e/b.json:3 c@standard input:4 "} {
		set, err := Read([]string{"d", "-"}, recursive, strings.NewReader(asYAML("c")))
		if err != nil || names(set) != want || len(set.WithoutKind) > 0 {
			t.Errorf("recursive %t: got %q, without kind %v, %v", recursive, names(set), set.WithoutKind, err)
		}
		if got := strings.Join(set.Subfolders, " "); got != map[bool]string{false: "d/e"}[recursive] {
			t.Errorf("recursive %t: skipped %q", recursive, got)
		}
	}
}

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

func onto(t *testing.T, file string, live *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	out, err := Manifest{Object: object(t, file)}.Onto(live)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestOntoAfterServerSideApplies(t *testing.T) {
	live := object(t, `
metadata:
  name: a
  finalizers: [mine, theirs]
  managedFields:
  - {manager: one, operation: Apply, fieldsV1: {"f:metadata": {"f:finalizers": {'v:"mine"': {}}}, "f:spec": {"f:keyed": {'k:{"name":"x"}': {".": {}, "f:name": {}}}}}}
  - {manager: two, operation: Apply, fieldsV1: {"f:spec": {"f:list": {}, "f:atomic": {}, "f:nested": {"f:a": {}, "f:b": {}}}}}
  - {manager: three, operation: Update, fieldsV1: {"f:spec": {"f:edited": {}, "f:nested": {"f:c": {}}}}}
spec: {keyed: [{name: x}], list: [1], atomic: {a: 1}, nested: {a: 1, b: 1, c: 1}, edited: 1}`)
	out := onto(t, "{metadata: {name: a}, spec: {nested: {a: 2}}}", live)
	if got, _ := json.Marshal(out.Object["spec"]); string(got) != `{"edited":1,"nested":{"a":2,"c":1}}` || len(out.GetFinalizers()) != 2 {
		t.Errorf("got %s with the finalizers %v", got, out.GetFinalizers())
	}
}

func TestReadTreatsURLAsPath(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the URL was fetched") }))
	defer server.Close()
	if _, err := Read([]string{server.URL + "/a.yaml"}, false, nil); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestOntoRemovesOnlyWhatWasApplied(t *testing.T) {
	for metadata, want := range map[string]string{
		`{}`: `{"a":2,"b":1,"c":1}`,
		`{annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"a": 1, "b": 1}}'}}`: `{"a":2,"c":1}`,
		`{managedFields: [{operation: Apply, fieldsV1: {"f:spec": {"f:c": {}}}}]}`:                        `{"a":2,"b":1}`,
	} {
		out := onto(t, "spec: {a: 2}", object(t, "spec: {a: 1, b: 1, c: 1}\nmetadata: "+metadata))
		if got, _ := json.Marshal(out.Object["spec"]); string(got) != want {
			t.Errorf("%s: got %s, want %s", metadata, got, want)
		}
	}
}

func TestOntoRemovesAppliedAnnotationsAndLabels(t *testing.T) {
	const both = "mine: a, theirs: b"
	for name, metadata := range map[string]string{
		"by the client": `annotations: {` + both + `, ` + corev1.LastAppliedConfigAnnotation + `: '{"metadata": {"annotations": {"mine": "a"}, "labels": {"mine": "a"}}}'}`,
		"by the server": `annotations: {` + both + `}, managedFields: [{operation: Apply, fieldsV1: {"f:metadata": {"f:annotations": {"f:mine": {}}, "f:labels": {"f:mine": {}}}}}]`,
	} {
		for file, want := range map[string]string{
			"":                       "map[theirs:b] map[theirs:b]",
			"annotations: {mine: c}": "map[mine:c theirs:b] map[theirs:b]",
		} {
			out := onto(t, "metadata: {name: a, "+file+"}", object(t, "metadata: {name: a, labels: {"+both+"}, "+metadata+"}"))
			annotations := out.GetAnnotations()
			delete(annotations, corev1.LastAppliedConfigAnnotation)
			if got := fmt.Sprint(annotations, out.GetLabels()); got != want {
				t.Errorf("%s, with %q: got %s, want %s", name, file, got, want)
			}
		}
	}
}
