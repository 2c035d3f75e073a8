package manifests

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Place is the position of a value in a file.
type Place struct {
	file string
	line int
	// node is nil if only the line is known.
	node *yaml.Node
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

var indexesToKeys = strings.NewReplacer("[", ".", "]", "")

// Of returns the place of a field such as spec.networks[0].address, or of its nearest parent in the file.
func (p Place) Of(path string) Place {
	for path = indexesToKeys.Replace(path); path != "" && p.node != nil; {
		p, path = p.step(path)
	}
	return p
}

// step follows the beginning of path. A key may itself contain dots.
func (p Place) step(path string) (_ Place, rest string) {
	node := p.node
	if node.Alias != nil {
		node = node.Alias
	}
	if node.Kind == yaml.SequenceNode {
		index, rest, _ := strings.Cut(path, ".")
		if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(node.Content) {
			return Place{p.file, node.Content[i].Line, node.Content[i]}, rest
		}
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if key := node.Content[i]; strings.HasPrefix(path+".", key.Value+".") {
			return Place{p.file, key.Line, node.Content[i+1]}, strings.TrimPrefix(path[len(key.Value):], ".")
		}
	}
	return Place{file: p.file, line: p.line}, ""
}

// repeatedKey returns the first key that its mapping already has, or nil.
func repeatedKey(node *yaml.Node) *yaml.Node {
	if node == nil {
		return nil
	}
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Value != "<<" {
			if seen[child.Value] {
				return child
			}
			seen[child.Value] = true
		}
		if key := repeatedKey(child); key != nil {
			return key
		}
	}
	return nil
}
