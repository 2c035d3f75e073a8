package manifests

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/managednode/operator/internal/cli/textfile"
)

var namesLine = regexp.MustCompile(`^f:[1-9]\d*(: |$)`)

func encoded(t *testing.T, obj *unstructured.Unstructured) []byte {
	t.Helper()
	data, err := json.Marshal(obj.Object)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func FuzzAdd(f *testing.F) {
	for _, text := range []string{
		"%YAML 1.2\n---\n" + asYAML("a") + "spec: {networks: [&n {address: x}, *n]}\n--- # next\n" + asYAML("b") + "...\n",
		asJSON("a") + asJSON("b"),
		`{"kind": "List", "items": [` + asJSON("a") + `, null]}`,
		"apiVersion: " + version + "\nkind: ManagedNodeList\nitems:\n- metadata: {name: a}\n",
		asYAML("a") + "\tspec: {}\n",
		asYAML("a") + `"\e[2J": 1` + "\n" + `"\e[2J": 2`,
		`a: !!int "\e\n"`,
	} {
		f.Add(text, "spec.networks[1].address")
	}
	f.Fuzz(func(t *testing.T, text, path string) {
		file, err := textfile.Decode("f", []byte(text))
		if err != nil {
			return
		}
		var set Set
		if err := set.Add(file); err != nil && (!namesLine.MatchString(err.Error()) || strings.ContainsFunc(err.Error(), unicode.IsControl)) {
			t.Fatalf("%q names no line, or has a control character", err)
		}
		for _, m := range set.Manifests {
			if place := m.Place.Of(path).String(); !namesLine.MatchString(place) || m.Object.GetAPIVersion() != version {
				t.Fatalf("got %v at %s", m.Object, place)
			}
			var again Set
			data := encoded(t, m.Object)
			if err := again.Add(textfile.File{Name: "f", Text: string(data)}); err != nil || len(again.Manifests) != 1 || !bytes.Equal(encoded(t, again.Manifests[0].Object), data) {
				t.Fatalf("%s is read back as %v: %v", data, again.Manifests, err)
			}
		}
	})
}

// No document may hide the one after it.
func FuzzAddLosesNoManifest(f *testing.F) {
	for _, text := range []string{"", "kind: Secret", "a: |\n  text", `{"a": 1}`, "a: 'open", "...\n%YAML 1.1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, before string) {
		file, err := textfile.Decode("f", []byte("\n\n"+before+"\n---\n"+asYAML("last")))
		var set Set
		if err != nil || set.Add(file) != nil {
			return
		}
		if len(set.Manifests) == 0 {
			t.Fatal("the manifest is lost")
		}
		last := set.Manifests[len(set.Manifests)-1]
		if line := last.Place.Of("metadata.name").line; last.Object.GetName() != "last" || line != strings.Count(file.Text, "\n") {
			t.Fatalf("got %v in line %d", last.Object, line)
		}
	})
}

func FuzzLastApplied(f *testing.F) {
	for _, last := range []string{`{"spec": {"a": 1, "b": 1}}`, `{"metadata": {"name": "a", "labels": {"b": "1"}}, "status": {}}`, `{"spec": 1}`, `{"spec": {"b": 1`, "null"} {
		f.Add(last)
	}
	f.Fuzz(func(t *testing.T, last string) {
		live := object(t, "{metadata: {name: a, uid: u}, spec: {a: 1, b: 1}, status: {c: 1}}")
		live.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: last})
		before := encoded(t, live)
		out := onto(t, "{metadata: {name: a}, spec: {a: 2}}", live)
		got := string(encoded(t, out))
		if !bytes.Equal(encoded(t, live), before) || out.GetUID() != "u" || !strings.Contains(got, `"spec":{"a":2`) || !strings.HasSuffix(got, `"status":{"c":1}}`) {
			t.Fatalf("got %s", got)
		}
		var applied map[string]json.RawMessage
		var spec map[string]json.RawMessage
		listed := json.Unmarshal([]byte(last), &applied) == nil && json.Unmarshal(applied["spec"], &spec) == nil && spec["b"] != nil
		if !listed && !strings.Contains(got, `"spec":{"a":2,"b":1}`) {
			t.Fatalf("a field that no apply has set is removed: %s", got)
		}
	})
}
