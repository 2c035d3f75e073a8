package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/managednode/operator/internal/cluster/bootstrap"
)

// placeholders has a message for each field that an import left to be filled in.
func (g *group) placeholders() (messages []string) {
	spec, _ := json.Marshal(g.Spec) // It was read from JSON.
	for _, field := range unfilled("spec", spec) {
		message := fmt.Sprintf("%s: it still has the placeholder %s; replace it with the real value", field, bootstrap.Placeholder)
		if g.inFiles() {
			message = fmt.Sprintf("%s: %s", g.manifest.Place.Of(field), message)
		}
		messages = append(messages, message)
	}
	return messages
}

// unfilled returns the paths of the placeholders in value, which stands at path.
func unfilled(path string, value json.RawMessage) (paths []string) {
	var (
		text   string
		items  []json.RawMessage
		fields map[string]json.RawMessage
	)
	switch {
	case json.Unmarshal(value, &text) == nil && bootstrap.IsPlaceholder(text):
		return []string{path}
	case json.Unmarshal(value, &items) == nil:
		for i, item := range items {
			paths = append(paths, unfilled(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	case json.Unmarshal(value, &fields) == nil:
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			paths = append(paths, unfilled(path+"."+key, fields[key])...)
		}
	}
	return paths
}
