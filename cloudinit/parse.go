package cloudinit

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits of a user's YAML, with its aliases written out. No text that fits the API's fields reaches
// the first two without aliases.
const (
	maxYAMLBytes  = 256 << 10
	maxYAMLValues = 50_000
	maxYAMLDepth  = 64
)

// parseYAML reads one document into a tree without aliases, or nil if it is empty. Errors name the line.
func parseYAML(text string) (*yaml.Node, error) {
	if len(text) > maxYAMLBytes {
		return nil, fmt.Errorf("the YAML is larger than %d KiB; shorten it", maxYAMLBytes>>10)
	}
	var doc, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	switch err := decoder.Decode(&doc); {
	case errors.Is(err, io.EOF), err == nil && doc.Content[0].Tag == "!!null":
		return nil, nil
	case err != nil:
		return nil, yamlError(err)
	}
	switch err := decoder.Decode(&next); {
	case err == nil && next.Content[0].Tag != "!!null":
		return nil, fmt.Errorf("line %d: a second YAML document starts here; merge it into the first", next.Line)
	case err != nil && !errors.Is(err, io.EOF):
		return nil, yamlError(err)
	}
	return new(expander).expand(doc.Content[0])
}

// yamlError leaves out the name of an anchor, since an unquoted password that begins with * is read as one.
func yamlError(err error) error {
	if strings.Contains(err.Error(), "unknown anchor") {
		return errors.New("an alias has no anchor; if a value begins with *, put it in quotes")
	}
	return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
}

// expander copies a tree with aliases resolved, so that adding to a list changes no other place.
// It stops at the first limit. The library's decoder would not: it counts no bytes, and compares every key with every other.
type expander struct {
	bytes, values int
	parents       []*yaml.Node
}

func (e *expander) expand(n *yaml.Node) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		if slices.Contains(e.parents, n.Alias) {
			return nil, fmt.Errorf("line %d: an anchor contains itself; remove the alias", n.Line)
		}
		n = n.Alias
	}
	e.bytes, e.values = e.bytes+len(n.Value), e.values+1
	if n.Style&yaml.TaggedStyle != 0 {
		e.bytes += len(n.Tag)
	}
	switch {
	case e.bytes > maxYAMLBytes, e.values > maxYAMLValues:
		return nil, fmt.Errorf("line %d: aliases expand the YAML to more than %d KiB or %d values; use fewer aliases", n.Line, maxYAMLBytes>>10, maxYAMLValues)
	case len(e.parents) > maxYAMLDepth:
		return nil, fmt.Errorf("line %d: the YAML is nested more than %d levels deep; flatten it", n.Line, maxYAMLDepth)
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style &^ yaml.FlowStyle, Tag: n.Tag, Value: n.Value, Line: n.Line}
	if n.Kind == yaml.ScalarNode && n.Tag == "!!str" && (n.Style != 0 || strings.Contains(n.Value, "\n")) {
		out.Style = stringStyle(n.Value)
	}
	e.parents = append(e.parents, n)
	for _, child := range n.Content {
		expanded, err := e.expand(child)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, expanded)
	}
	e.parents = e.parents[:len(e.parents)-1]
	return out, checkNode(out)
}

// checkNode finds what a parser reads but cannot turn into a value.
func checkNode(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode && n.Style&yaml.TaggedStyle != 0 {
		if err := n.Decode(new(string)); err != nil {
			return fmt.Errorf("line %d: the value does not fit its tag; remove the tag", n.Line)
		}
	}
	if n.Kind != yaml.MappingNode {
		return nil
	}
	lines := map[string]int{}
	for key, value := range (document{n}).entries() {
		if key.Kind != yaml.ScalarNode {
			return fmt.Errorf("line %d: a list or mapping cannot be a key; put the text in quotes", key.Line)
		}
		if first, repeated := lines[key.Value]; repeated {
			return fmt.Errorf("line %d: the key %q is already in line %d; remove one", key.Line, key.Value, first)
		}
		lines[key.Value] = key.Line
		if key.Tag == "!!merge" && slices.ContainsFunc(mergeSources(value), func(n *yaml.Node) bool { return n.Kind != yaml.MappingNode }) {
			return fmt.Errorf("line %d: << needs a mapping or a list of mappings", key.Line)
		}
	}
	return nil
}

// mergeSources returns the mappings that the value of a << key names.
func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}
