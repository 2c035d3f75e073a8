package textfile

import (
	"errors"
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for name, data := range map[string]string{
		"plain":        "é\nb\n",
		"CRLF":         "é\r\nb\r\n",
		"CR":           "é\rb\r",
		"BOM":          "\ufeffé\nb\n",
		"joined files": "\ufeffé\r\n\ufeffb\r\n",
		"UTF-16 LE":    "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16 BE":    "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	} {
		if f, err := Decode("f", []byte(data)); err != nil || f.Text != "é\nb\n" {
			t.Errorf("%s: got %q, %v", name, f.Text, err)
		}
	}
	if _, err := Decode("f", []byte("ab\n\xe9\n")); err == nil || !strings.HasPrefix(err.Error(), "f:2:") {
		t.Errorf("Latin-1: got %v", err)
	}
}

func TestReadStopsAtItsLimit(t *testing.T) {
	if f, err := Read(Stdin, strings.NewReader(strings.Repeat("a", 1<<20)), 1, "split it"); err != nil || len(f.Text) != 1<<20 {
		t.Errorf("at the limit: got %d bytes, %v", len(f.Text), err)
	}
	stdin := strings.NewReader(strings.Repeat("a", 3<<20))
	if _, err := Read(Stdin, stdin, 1, "split it"); !errors.Is(err, errTooLarge) || stdin.Len() < 1<<20 {
		t.Errorf("past the limit: got %v, with %d bytes unread", err, stdin.Len())
	}
}
