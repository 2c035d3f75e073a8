package v1alpha1

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// maxReportedFields is the most fields that a DecodeError names.
const maxReportedFields = 5

// UnmarshalJSON sets DecodeError, and does not fail, if a value does not fit its field.
// An earlier schema may have admitted such a value, and an error would fail every list and watch of the kind.
func (in *ManagedNode) UnmarshalJSON(data []byte) (err error) {
	type plain ManagedNode
	in.DecodeError, err = decodeLeniently(data, (*plain)(in))
	return err
}

// UnmarshalJSON sets DecodeError, and does not fail, if a value does not fit its field.
func (in *NodeGroup) UnmarshalJSON(data []byte) (err error) {
	type plain NodeGroup
	in.DecodeError, err = decodeLeniently(data, (*plain)(in))
	return err
}

// UnmarshalJSON sets DecodeError, and does not fail, if a value does not fit its field.
func (in *ManagedNodeSet) UnmarshalJSON(data []byte) (err error) {
	type plain ManagedNodeSet
	in.DecodeError, err = decodeLeniently(data, (*plain)(in))
	return err
}

// decodeLeniently decodes every value that fits, and returns a message that names the others.
func decodeLeniently[T any](data []byte, into *T) (string, error) {
	failure := utiljson.Unmarshal(data, into)
	if failure == nil {
		return "", nil
	}
	var s salvager
	rest := s.salvage("", data, func(object json.RawMessage) bool { return utiljson.Unmarshal(object, new(T)) == nil })
	*into = *new(T)
	if rest == nil || len(s.dropped) == 0 || utiljson.Unmarshal(rest, into) != nil {
		return "", failure
	}
	fields := strings.Join(s.dropped[:min(len(s.dropped), maxReportedFields)], ", ")
	return fields + ": the stored value is out of range or malformed", nil
}

// salvager removes from a JSON document the values that do not decode.
type salvager struct {
	// dropped has their paths.
	dropped []string
}

// salvage returns what is left of value, or nil. fits reports whether a document that has only the given value at path decodes.
func (s *salvager) salvage(path string, value json.RawMessage, fits func(json.RawMessage) bool) json.RawMessage {
	var (
		fields map[string]json.RawMessage
		items  []json.RawMessage
	)
	switch {
	case fits(value):
		return value
	case json.Unmarshal(value, &fields) == nil && fits(json.RawMessage("{}")):
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			fields[key] = s.salvage(path+"."+key, fields[key], func(v json.RawMessage) bool { return fits(encode(map[string]json.RawMessage{key: v})) })
		}
		maps.DeleteFunc(fields, func(_ string, v json.RawMessage) bool { return v == nil })
		return encode(fields)
	case json.Unmarshal(value, &items) == nil && fits(json.RawMessage("[]")):
		for i := range items {
			items[i] = s.salvage(fmt.Sprintf("%s[%d]", path, i), items[i], func(v json.RawMessage) bool { return fits(encode([]json.RawMessage{v})) })
		}
		return encode(slices.DeleteFunc(items, func(v json.RawMessage) bool { return v == nil }))
	}
	s.dropped = append(s.dropped, strings.TrimPrefix(path, "."))
	return nil
}

func encode[T map[string]json.RawMessage | []json.RawMessage](container T) json.RawMessage {
	data, _ := json.Marshal(container) //nolint:errchkjson // Its parts are valid JSON.
	return data
}
