package cloudinit

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// The types of cloud-init's parts.
const (
	typeCloudConfig = "text/cloud-config"
	typeScript      = "text/x-shellscript"
	typeJinja       = "text/jinja2"
	typeBoothook    = "text/cloud-boothook"
)

const (
	headerType     = "Content-Type"
	headerEncoding = "Content-Transfer-Encoding"
	headerMerge    = "Merge-Type"
	// mergeByAdding makes a cloud-config add to the earlier ones. By default, its lists would replace theirs.
	mergeByAdding = "dict(no_replace,recurse_list)+list(append)"
	maxMIMEDepth  = 8
)

// part is one part of a multi-part message, with its body decoded.
type part struct {
	header textproto.MIMEHeader
	body   string
}

func newPart(contentType, body string) part {
	return part{textproto.MIMEHeader{headerType: {contentType}}, body}
}

// writeMessage is not mime/multipart's writer, whose CRLF and random boundary would make the result hard to read and to compare.
func writeMessage(parts []part) []byte {
	var encoded []string
	for _, p := range parts {
		encoded = append(encoded, p.encode())
	}
	boundary := unusedWord("managednode-part", strings.Join(encoded, ""))
	out := fmt.Appendf(nil, "Content-Type: multipart/mixed; boundary=%q\nMIME-Version: 1.0\n", boundary)
	for _, text := range encoded {
		out = fmt.Appendf(out, "\n--%s\n%s", boundary, text)
	}
	return fmt.Appendf(out, "\n--%s--\n", boundary)
}

// unusedWord returns word, with a number added if text contains it.
func unusedWord(word, text string) string {
	unused := word
	for i := 0; strings.Contains(text, unused); i++ {
		unused = fmt.Sprint(word, "-", i)
	}
	return unused
}

var plainASCII = regexp.MustCompile(`\A[\t\n -~]*\z`)

// encode leaves only ASCII, since cloud-init mangles other characters in a part that has no transfer encoding.
func (p part) encode() string {
	header, body := maps.Clone(p.header), p.body
	header.Del(headerEncoding)
	switch {
	case !utf8.ValidString(body):
		header.Set(headerEncoding, "base64")
		body = base64.StdEncoding.EncodeToString([]byte(body))
	case !plainASCII.MatchString(body):
		header.Set(headerEncoding, "quoted-printable")
		body = quotedPrintable(body)
	}
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(header)) {
		fmt.Fprintf(&out, "%s: %s\n", name, header.Get(name))
	}
	return out.String() + "\n" + body
}

// quotedPrintable encodes line by line, so that line endings stay as they are.
func quotedPrintable(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		var out bytes.Buffer
		w := quotedprintable.NewWriter(&out)
		w.Binary = true
		_, _ = w.Write([]byte(line)) // Writing to memory cannot fail.
		_ = w.Close()
		lines[i] = strings.ReplaceAll(out.String(), "\r\n", "\n")
	}
	return strings.Join(lines, "\n")
}

// readMessage returns the parts of a multi-part message, with nested ones flattened as cloud-init does.
func readMessage(text string) ([]part, error) {
	message, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return readParts(textproto.MIMEHeader(message.Header), message.Body, 0)
}

func readParts(header textproto.MIMEHeader, body io.Reader, depth int) ([]part, error) {
	mediaType, params, _ := mime.ParseMediaType(header.Get(headerType)) // cloud-init takes an unreadable type for text/plain.
	if !strings.HasPrefix(mediaType, "multipart/") {
		switch strings.ToLower(header.Get(headerEncoding)) {
		case "base64":
			body = base64.NewDecoder(base64.StdEncoding, body)
		case "quoted-printable":
			body = quotedprintable.NewReader(body)
		}
		text, err := io.ReadAll(body)
		return []part{{header, string(text)}}, err
	}
	if depth == maxMIMEDepth {
		return nil, fmt.Errorf("it is nested more than %d levels deep", maxMIMEDepth)
	}
	var parts []part
	for reader := multipart.NewReader(body, params["boundary"]); ; {
		next, err := reader.NextRawPart()
		if errors.Is(err, io.EOF) && len(parts) > 0 {
			return parts, nil
		} else if err != nil {
			return nil, err
		}
		inner, err := readParts(next.Header, next, depth+1)
		if err != nil {
			return nil, err
		}
		parts = append(parts, inner...)
	}
}
