package agent

import (
	"bytes"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// document is a YAML file as a tree, which keeps the comments and the spelling of what is not edited.
type document struct {
	file
	tree, root *yaml.Node
}

func (w *worker) readYAML(path string) (d document, err error) {
	if d.file, err = w.read(path); err != nil {
		return d, err
	}
	d.tree, d.root = &yaml.Node{}, &yaml.Node{Kind: yaml.MappingNode}
	if yaml.Unmarshal(d.Content, d.tree) != nil {
		return d, fmt.Errorf("%s is not valid YAML; correct it", path) // The parser's message may quote a secret.
	}
	if len(d.tree.Content) == 0 {
		d.tree = &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{d.root}}
	}
	d.root = d.tree.Content[0]
	return d, nil
}

func (w *worker) writeYAML(d document) error {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(d.tree); err != nil {
		return err
	}
	d.Content = out.Bytes()
	return w.replace(d.file)
}

// child follows keys through mappings. It returns nil if there is no such value.
func child(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		i := indexOfKey(node, key)
		if i < 0 {
			return nil
		}
		node = node.Content[i+1]
	}
	return node
}

func indexOfKey(node *yaml.Node, key string) int {
	for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// setChild removes the key if the value is nil or empty.
func setChild(node *yaml.Node, key string, value *yaml.Node) {
	i, empty := indexOfKey(node, key), value == nil || value.Kind != yaml.ScalarNode && len(value.Content) == 0
	switch {
	case i >= 0 && empty:
		node.Content = slices.Delete(node.Content, i, i+2)
	case i >= 0:
		node.Content[i+1] = value
	case !empty:
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	}
}

// items returns those of a list, which may be nil, an alias or a single value.
func items(list *yaml.Node) []*yaml.Node {
	switch {
	case list == nil || list.Tag == "!!null":
		return nil
	case list.Kind == yaml.AliasNode:
		return items(list.Alias)
	case list.Kind == yaml.SequenceNode:
		return slices.Clone(list.Content)
	}
	return []*yaml.Node{list}
}

func newList(items ...[]*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: slices.Concat(items...)}
}

func textList[S ~string](texts []S) *yaml.Node {
	list := newList()
	for _, text := range texts {
		list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: string(text)})
	}
	return list
}
