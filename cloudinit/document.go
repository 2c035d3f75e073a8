package cloudinit

import (
	"fmt"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

// document is a user's YAML mapping, kept as a tree. Decoding it to values
// would change their 0644 and yes, which YAML 1.1 and 1.2 read differently.
type document struct{ root *yaml.Node }

// parseDocument reads a user's mapping, and calls check on each entry. Errors name the line.
func parseDocument(text string, check func(key string, value *yaml.Node) error) (document, error) {
	root, err := parseYAML(text)
	switch {
	case err != nil:
		return document{}, err
	case root == nil:
		return document{&yaml.Node{Kind: yaml.MappingNode}}, nil
	case root.Kind != yaml.MappingNode:
		return document{}, fmt.Errorf("line %d: must be a YAML mapping of keys to values", root.Line)
	}
	d := document{root}
	for key, value := range d.entries() {
		if key.Value == "<<" {
			return d, fmt.Errorf("line %d: << cannot be merged at the top level; write the keys out", key.Line)
		}
		if err := check(key.Value, value); err != nil {
			return d, fmt.Errorf("line %d: %w", key.Line, err)
		}
	}
	return d, nil
}

func (d document) entries() iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for entry := range slices.Chunk(d.root.Content, 2) {
			if !yield(entry[0], entry[1]) {
				return
			}
		}
	}
}

func (d document) get(name string) *yaml.Node {
	for key, value := range d.entries() {
		if key.Value == name {
			return value
		}
	}
	return nil
}

// set adds a key, unless the user has set it.
func (d document) set(key string, value *yaml.Node) {
	if d.get(key) == nil {
		d.root.Content = append(d.root.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, value)
	}
}

// add appends item to the list under key, after the user's own items.
func (d document) add(key string, item *yaml.Node) {
	d.set(key, &yaml.Node{})
	list := d.get(key)
	*list = yaml.Node{Kind: yaml.SequenceNode, Content: append(list.Content, item)}
}

func needList(key string, value *yaml.Node) error {
	if value.Kind != yaml.SequenceNode && value.Tag != "!!null" {
		return fmt.Errorf("%s must be a list", key)
	}
	return nil
}
