package cloudinit

import (
	"bytes"
	"regexp"

	"go.yaml.in/yaml/v3"
)

func marshal[T any](v T) ([]byte, error) {
	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	err := enc.Close()
	return out.Bytes(), err
}

// quoted is a string that is always written in double quotes. cloud-init reads
// YAML 1.1, where a bare 52:54:00:12:34:56 is a number and a bare = is an error.
type quoted string

func (q quoted) MarshalYAML() (any, error) { return q.node(), nil }

func (q quoted) node() *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: string(q)}
}

// stringStyle is a literal block where that is safe, and else quotes: the emitter mangles
// blocks that begin with white space, and YAML 1.1 has line breaks beyond ASCII.
func stringStyle(s string) yaml.Style {
	if simpleText.MatchString(s) {
		return yaml.LiteralStyle
	}
	return yaml.DoubleQuotedStyle
}

var simpleText = regexp.MustCompile(`\A[!-~][ -~]*\n([ -~]*\n)*\z`)
