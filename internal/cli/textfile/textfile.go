// Package textfile reads a text file or standard input, up to a size limit.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is UTF-8 text with \n line endings. Name is for messages.
type File struct{ Name, Text string }

var errTooLarge = errors.New("the file is too large")

// Read reads the file at path, or stdin. It stops after limitMiB, with an error that ends in advice.
func Read(path string, stdin io.Reader, limitMiB int64, advice string) (File, error) {
	name, source := "standard input", stdin
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return File{}, err
		}
		defer file.Close()
		name, source = path, file
	}
	data, err := io.ReadAll(io.LimitReader(source, limitMiB<<20+1))
	if err != nil {
		return File{}, err
	}
	if int64(len(data)) > limitMiB<<20 {
		return File{}, fmt.Errorf("%s: %w (the limit is %d MiB); %s", name, errTooLarge, limitMiB, advice)
	}
	return Decode(name, data)
}

// newlines also drops the byte-order marks that concatenated files have at the start of a line.
var newlines = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

// Decode accepts UTF-8, and UTF-16 with a byte-order mark. Invalid UTF-8 is an error, because replacing it could corrupt a password.
func Decode(name string, data []byte) (File, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	f := File{name, newlines.Replace(string(text))}
	if err != nil {
		return f, fmt.Errorf("%s:%d: this is not UTF-8; save the file as UTF-8", name, f.Lines().At(len(f.Text)))
	}
	return f, nil
}

// LineCounter turns offsets into line numbers, in one pass over a file.
type LineCounter struct {
	text             string
	offset, newlines int
}

// Lines returns a counter at the start of f.
func (f File) Lines() *LineCounter { return &LineCounter{text: f.Text} }

// At returns the number, from 1, of the line that has the byte at offset. Offsets must not decrease.
func (c *LineCounter) At(offset int) int {
	offset = min(offset, len(c.text))
	c.newlines += strings.Count(c.text[c.offset:offset], "\n")
	c.offset = offset
	return c.newlines + 1
}
