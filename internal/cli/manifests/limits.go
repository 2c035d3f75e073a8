package manifests

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits bound the memory that reading takes. docs/reference/plugin.md lists them.
const (
	maxFileMiB = 32
	// maxEntries covers the document that is being read, and the earlier ones that had a manifest.
	maxEntries = 1_000_000
	// maxDepth is several times that of the deepest CRDs in common use.
	maxDepth = 200
	// maxAliasMiB covers all files together, so that many small documents cannot multiply it.
	maxAliasMiB = 16
	// valueOverhead is what each value adds to the size of an alias, apart from its text.
	valueOverhead = 16
)

var (
	errTooDeep    = fmt.Errorf("values are nested more than %d levels deep; flatten them, or leave this document out", maxDepth)
	errAliasSize  = fmt.Errorf("YAML aliases expand to more than %d MiB; use fewer of them, or plan fewer objects at a time", maxAliasMiB)
	errAliasCycle = errors.New("an alias is inside its own anchor; write the value out")
)

// usage is how much of the limits the documents so far have used.
type usage struct{ entries, aliasBytes int }

// countEntries bounds the size of a document's tree without parsing it: every entry of a list or a map has one of these delimiters.
func countEntries(text string) (n int) {
	for _, delimiter := range []string{"\n", ",", "[", "{", "- ", "? ", "\u0085", "\u2028", "\u2029"} {
		n += strings.Count(text, delimiter)
	}
	return n
}

// extent is the size and the depth of a value with its aliases expanded.
type extent struct{ bytes, depth int }

// meter measures one document, and visits each node once.
type meter struct {
	*usage
	file    string
	anchors map[*yaml.Node]extent
}

// check refuses a document that is too deep, or whose aliases expand too far.
func (u *usage) check(root Place) error {
	if root.node == nil {
		return nil
	}
	_, err := meter{u, root.file, map[*yaml.Node]extent{}}.measure(root.node, 0)
	return err
}

func (m meter) measure(node *yaml.Node, level int) (extent, error) {
	refuse := func(err error) (extent, error) { return extent{}, fmt.Errorf("%s:%d: %w", m.file, node.Line, err) }
	total := extent{bytes: valueOverhead + len(node.Value)}
	if node.Kind == yaml.AliasNode {
		var complete bool
		if total, complete = m.anchors[node.Alias]; !complete {
			return refuse(errAliasCycle)
		}
		if m.aliasBytes += total.bytes; m.aliasBytes > maxAliasMiB<<20 {
			return refuse(errAliasSize)
		}
	}
	if level+total.depth > maxDepth {
		return refuse(errTooDeep)
	}
	for _, child := range node.Content {
		inner, err := m.measure(child, level+1)
		if err != nil {
			return extent{}, err
		}
		total = extent{total.bytes + inner.bytes, max(total.depth, inner.depth+1)}
	}
	if node.Anchor != "" {
		m.anchors[node] = total
	}
	return total, nil
}
