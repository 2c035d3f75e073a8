package guest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"regexp"
	"strings"
)

// Part is one part of multi-part user data.
type Part struct{ Type, Body string }

// Parts splits user data as cloud-init does.
func Parts(userData []byte) (parts []Part, err error) {
	message, err := mail.ReadMessage(bytes.NewReader(userData))
	if err != nil || message.Header.Get("MIME-Version") == "" {
		return nil, errors.Join(errors.New("user data is no MIME message"), err)
	}
	_, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil {
		return nil, fmt.Errorf("user data: %w", err)
	}
	for reader := multipart.NewReader(message.Body, params["boundary"]); ; {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return parts, nil
		} else if err != nil {
			return nil, fmt.Errorf("user data: %w", err)
		}
		body, err := io.ReadAll(part)
		if err != nil {
			return nil, fmt.Errorf("user data: %w", err)
		}
		parts = append(parts, Part{part.Header.Get("Content-Type"), string(body)})
	}
}

var putFile = regexp.MustCompile(`(?m)^put [0-7]+ '([^']*)' <<'(.*)'\n`)

// Files returns, by path, the files that the operator's boothook writes.
func Files(userData []byte) (map[string]string, error) {
	parts, err := Parts(userData)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 || parts[0].Type != "text/cloud-boothook" || !strings.HasPrefix(parts[0].Body, "#cloud-boothook\n#!") {
		return nil, errors.New("user data does not begin with a boothook")
	}
	files := map[string]string{}
	for rest := parts[0].Body; ; {
		put := putFile.FindStringSubmatch(rest)
		if put == nil {
			return files, nil
		}
		_, rest, _ = strings.Cut(rest, put[0])
		content, after, closed := strings.Cut(rest, "\n"+put[2]+"\n")
		if !closed {
			return nil, fmt.Errorf("the here-document of %s has no end", put[1])
		}
		files[put[1]], rest = content+"\n", after
	}
}
