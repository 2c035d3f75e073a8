// Package textfile reads text as editors and shells save it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is UTF-8 with \n between its lines, and the name by which messages call it.
type File struct{ Name, Text string }

// ErrTooLarge is for a file above the reader's limit.
var ErrTooLarge = errors.New("the file is too large")

// Read reads the file at path, or stdin. It stops after limitMiB.
func Read(path string, stdin io.Reader, limitMiB int64) (File, error) {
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
		return File{}, fmt.Errorf("%s: %w (the limit is %d MiB)", name, ErrTooLarge, limitMiB)
	}
	return Decode(name, data)
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\n\ufeff", "\n")

// Decode takes UTF-8 and UTF-16, with or without a byte-order mark, and any line ending.
func Decode(name string, data []byte) (File, error) {
	if order, wide := byteOrder(data); wide {
		var err error
		if data, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data); err != nil {
			return File{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	// Twice, since files that were joined have a mark after a line ending.
	f := File{name, newlines.Replace(newlines.Replace(strings.TrimLeft(string(data), "\ufeff")))}
	number := 0
	for line := range strings.Lines(f.Text) {
		if number++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return f, fmt.Errorf("%s:%d: this is neither UTF-8 nor UTF-16; save the file as UTF-8", name, number)
		}
	}
	return f, nil
}

func byteOrder(data []byte) (order unicode.Endianness, wide bool) {
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return order, false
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
