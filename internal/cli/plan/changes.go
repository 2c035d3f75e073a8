package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/managednode/operator/api/v1alpha1"
)

// freeText matches the fields whose values may hold a secret, which a plan does not print.
var freeText = regexp.MustCompile(`(?i)\b(cloudInit|extraConfig|command|kubeletExtraArgs|preInstall|postInstall|metadata|uri|url|mirrors|sshAuthorizedKeys)\b`)

// longestValue keeps certificates and the like out of a plan.
const longestValue = 100

// specChanges returns "field: old -> new" for each field of the spec that the files change.
func (o *object) specChanges() (changes []string) {
	if o.previous == nil || o.refused() {
		return nil
	}
	before, after := leavesOf(o.previous), leavesOf(o.content)
	for _, field := range differingKeys(before, after) {
		if field == "movedFrom" && o.item.MovedFrom != "" {
			continue
		}
		was, is := cmp.Or(before[field], "unset"), cmp.Or(after[field], "unset")
		if freeText.MatchString(strings.TrimPrefix(field, "template.metadata")) || max(len(was), len(is)) > longestValue {
			changes = append(changes, field+": changed")
		} else {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", field, was, is))
		}
	}
	return changes
}

func differingKeys(before, after map[string]string) []string {
	keys := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))))
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		was, had := before[key]
		is, has := after[key]
		return had == has && was == is
	})
}

func leavesOf(obj *unstructured.Unstructured) map[string]string {
	leaves := map[string]string{}
	spec, _ := json.Marshal(obj.Object["spec"]) // It was read from JSON.
	if addLeaves(leaves, "", spec); obj.GetAnnotations()[v1alpha1.PausedAnnotation] == "true" {
		leaves["paused"] = "true"
	}
	return leaves
}

// addLeaves names a list's item by its name or its network if it has one, so that an insertion changes no other.
func addLeaves(leaves map[string]string, path string, value json.RawMessage) {
	var (
		text   string
		fields map[string]json.RawMessage
		keys   []struct{ Name, Network string }
		items  []json.RawMessage
	)
	switch {
	case json.Unmarshal(value, &text) == nil:
		leaves[path] = cmp.Or(text, `""`)
	case json.Unmarshal(value, &fields) == nil && len(fields) > 0:
		for key, child := range fields {
			addLeaves(leaves, strings.TrimPrefix(path+"."+key, "."), child)
		}
	case json.Unmarshal(value, &keys) == nil && json.Unmarshal(value, &items) == nil && len(items) > 0:
		for i, item := range items {
			addLeaves(leaves, fmt.Sprintf("%s[%s]", path, cmp.Or(keys[i].Name, keys[i].Network, fmt.Sprint(i))), item)
		}
	default:
		leaves[path] = string(value)
	}
}

// ownFields matches those of a ManagedNode that show neither as a difference of its machine nor on its Node.
var ownFields = regexp.MustCompile(`^(deletionProtection|deletionPolicy|updatePolicy|spread[.a-z]*|paused|disks\[.*\]\.deletionPolicy):`)

// describeEdit is for a node that has been planned.
func (n *node) describeEdit() {
	if n.pruned {
		return
	}
	n.item.Changes = n.specChanges()
	if n.item.Update != nil || len(n.item.NodeChanges) > 0 {
		n.item.Changes = slices.DeleteFunc(n.item.Changes, func(change string) bool { return !ownFields.MatchString(change) })
	}
}
