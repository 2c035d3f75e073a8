package manifests

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/internal/cli/printable"
	"github.com/managednode/operator/internal/cli/textfile"
)

// document is one YAML document or JSON value of a file.
type document struct {
	file, text string
	// line is the line of the file where text begins.
	line   int
	isJSON bool
}

var (
	// separator matches what ends a YAML document or precedes one.
	separator = regexp.MustCompile(`(?m)^(---([ \t]|$)|\.\.\.[ \t]*$|%YAML .*$)`)
	yamlError = regexp.MustCompile(`^.*?yaml: (?:line (\d+): )?`)
)

func split(file textfile.File) (docs []document) {
	if docs = splitJSON(file); docs != nil {
		return docs
	}
	from, lines := 0, file.Lines()
	for _, at := range separator.FindAllStringIndex(file.Text, -1) {
		docs, from = append(docs, document{file: file.Name, text: file.Text[from:at[0]], line: lines.At(from)}), at[1]
	}
	return append(docs, document{file: file.Name, text: file.Text[from:], line: lines.At(from)})
}

// splitJSON returns nil unless the whole file is JSON values, one after another.
func splitJSON(file textfile.File) (docs []document) {
	lines := file.Lines()
	for decoder := json.NewDecoder(strings.NewReader(file.Text)); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return docs
		} else if err != nil {
			return nil
		}
		end := int(decoder.InputOffset())
		from := end - len(raw)
		docs = append(docs, document{file: file.Name, text: file.Text[from:end], line: lines.At(from), isJSON: true})
	}
}

// parse returns the document's value. It checks the limits on the node tree first, before any alias is expanded.
func (d document) parse(used *usage) (content any, _ Place, _ error) {
	place, err := d.place()
	if err != nil && !json.Valid([]byte(d.text)) {
		// yaml/v2, kubectl's parser, reports the line of the error. yaml/v3 reports the start of the enclosing block.
		return nil, place, d.syntaxError(cmp.Or(yamlv2.Unmarshal([]byte(d.text), &undecoded{}), err))
	}
	if err := used.check(place); err != nil {
		return nil, place, err
	}
	data := []byte(d.text)
	if !d.isJSON {
		// This is kubectl's dialect of YAML, in which yes is true.
		if data, err = yaml.YAMLToJSON(data); err != nil {
			return nil, place, d.syntaxError(err)
		}
	}
	if err := utiljson.Unmarshal(data, &content); err != nil {
		return nil, place, d.syntaxError(err)
	}
	return content, place, nil
}

// undecoded makes a parser check syntax and expand nothing.
type undecoded struct{}

func (*undecoded) UnmarshalYAML(func(any) error) error { return nil }

// place parses the node tree, which has the line numbers. It also rejects text after the document, which kubectl's parser ignores.
func (d document) place() (Place, error) {
	var root, rest yamlv3.Node
	place, decoder := Place{file: d.file, line: d.line}, yamlv3.NewDecoder(strings.NewReader(d.text))
	err := decoder.Decode(&root)
	if err == nil {
		shiftLines(&root, d.line-1)
		place.node, place.line = root.Content[0], root.Content[0].Line
		err = decoder.Decode(&rest)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return place, err
}

func shiftLines(node *yamlv3.Node, by int) {
	node.Line += by
	for _, child := range node.Content {
		shiftLines(child, by)
	}
}

func (d document) syntaxError(err error) error {
	line, message := d.line, err.Error()
	if match := yamlError.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if within, err := strconv.Atoi(match[1]); err == nil {
			line += within - 1
		}
	}
	if strings.HasPrefix(message, "exceeded max depth") {
		return fmt.Errorf("%s:%d: %w", d.file, line, errTooDeep)
	}
	return fmt.Errorf("%s:%d: this is not valid YAML or JSON: %s", d.file, line, printable.Line(printable.WithoutYAMLValues(message)))
}
