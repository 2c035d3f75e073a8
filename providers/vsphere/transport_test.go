package vsphere

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestAnAnswerIsReadToItsEnd(t *testing.T) {
	rest := strings.NewReader("\n")
	transport := &http.Transport{}
	transport.RegisterProtocol("canned", canned{rest})
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "canned://vcenter/sdk", nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := keepAlive{transport}.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	if err := response.Body.Close(); err != nil || rest.Len() > 0 {
		t.Errorf("%d bytes are unread, so the connection would be dropped; error: %v", rest.Len(), err)
	}
}

type canned struct{ body io.Reader }

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(c.body)}, nil
}
