package nodes

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/managednode/operator/api/v1alpha1"
)

// theirNode has one key of each kind that someone else has set.
func theirNode() *corev1.Node {
	var node corev1.Node
	node.Labels, node.Annotations = map[string]string{"theirs": "1"}, map[string]string{"theirs": "2"}
	node.Spec.Taints = []corev1.Taint{{Key: "theirs", Effect: corev1.TaintEffectNoSchedule}}
	return &node
}

func desiring(key, value string) Desired {
	return Desired{
		Labels: map[string]string{key: value}, Annotations: map[string]string{key: value},
		Taints: []corev1.Taint{{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule}},
	}
}

func FuzzManagedKeys(f *testing.F) {
	f.Add(`{"labels":["theirs"],"annotations":["theirs"],"taints":["theirs:NoSchedule"]}`)
	f.Add(`{"labels":["ours"],"taints":["theirs:NoExecute"]}`)
	f.Add(`{"labels":["theirs"`)
	f.Add(`{"labels":["theirs"],"taints":5}`)
	f.Add(`{"annotations":["` + v1alpha1.CordonedAnnotation + `"]}`)
	f.Fuzz(func(t *testing.T, record string) {
		node, d := Cordon(theirNode()), desiring("ours", "3")
		node.Annotations[v1alpha1.ManagedKeysAnnotation] = record
		before := node.DeepCopy()
		got := Apply(node, d, nil)
		if !reflect.DeepEqual(node, before) {
			t.Fatal("the cached Node was changed")
		}
		var listed v1alpha1.NodeKeys
		readable := json.Unmarshal([]byte(record), &listed) == nil
		for kind, c := range map[string]struct{ removed, listed bool }{
			"label":      {got.Labels["theirs"] == "", slices.Contains(listed.Labels, "theirs")},
			"annotation": {got.Annotations["theirs"] == "", slices.Contains(listed.Annotations, "theirs")},
			"taint":      {!slices.Contains(got.Spec.Taints, node.Spec.Taints[0]), slices.Contains(listed.Taints, "theirs:NoSchedule")},
		} {
			if c.removed != (readable && c.listed) {
				t.Errorf("the %s: removed is %t", kind, c.removed)
			}
		}
		if got.Labels["ours"] != "3" || got.Annotations["ours"] != "3" || !slices.Contains(got.Spec.Taints, d.Taints[0]) || got.Spec.Unschedulable {
			t.Errorf("the Node is not as desired: %+v", got)
		}
		if again := Apply(got, d, nil); !reflect.DeepEqual(again, got) {
			t.Errorf("a second pass changes %+v to %+v", got, again)
		}
	})
}

func FuzzKeysComeAndGo(f *testing.F) {
	f.Add("tier", "db")
	f.Add("example.com/a.b", `"quoted", <b>`)
	f.Fuzz(func(t *testing.T, key, value string) {
		if len(validation.IsQualifiedName(key)) > 0 || key == "theirs" || strings.HasPrefix(key, v1alpha1.Group+"/") {
			return
		}
		want := theirNode()
		with := Apply(want, desiring(key, value), nil)
		if got, ok := with.Labels[key]; !ok || got != value {
			t.Fatalf("the labels are %q", with.Labels)
		}
		got := Apply(with, Desired{}, nil)
		delete(got.Annotations, v1alpha1.ManagedKeysAnnotation)
		if !maps.Equal(got.Labels, want.Labels) || !maps.Equal(got.Annotations, want.Annotations) || !slices.Equal(got.Spec.Taints, want.Spec.Taints) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func FuzzIdentity(f *testing.F) {
	const id, swapped = "42130a1b-2c3d-4e5f-8091-a2b3c4d5e6f7", "1b0a1342-3d2c-5f4e-8091-a2b3c4d5e6f7"
	for _, reported := range []string{id, strings.ToUpper(swapped), "{" + id + "}", "Not Settable", "", id[:35] + "8"} {
		f.Add(reported)
	}
	f.Fuzz(func(t *testing.T, reported string) {
		var node corev1.Node
		node.Status.NodeInfo.SystemUUID = reported
		digits := func(text string) string { return strings.ToLower(strings.ReplaceAll(text, "-", "")) }
		holds := func(id string) bool { return strings.Contains(digits(reported), digits(id)) }
		identity := Identity(&node)
		matches := slices.Contains(Identities("", id), identity)
		if matches && !holds(id) && !holds(swapped) || !matches && (strings.EqualFold(reported, id) || strings.EqualFold(reported, swapped)) {
			t.Fatalf("matches is %t", matches)
		}
		if text, ok := strings.CutPrefix(identity, "uuid:"); ok && uuidIdentity(text) != identity || !ok && identity != "" {
			t.Fatalf("the identity %q is not canonical", identity)
		}
	})
}
