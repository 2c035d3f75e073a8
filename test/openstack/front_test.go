//go:build openstack

package openstack

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
)

// front is a gateway with a private CA, between the operator and the services. The services' links do not know of it.
type front struct {
	*httptest.Server
	creates atomic.Int64
	lose    atomic.Bool
}

func startFront() *front {
	f := &front{}
	proxy := &httputil.ReverseProxy{Transport: &http.Transport{}, Rewrite: func(r *httputil.ProxyRequest) {
		port, path, _ := strings.Cut(r.In.URL.Path[1:], "/")
		r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.Path, r.Out.Host = "http", "127.0.0.1:"+port, "/"+path, ""
	}}
	f.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/servers") {
			if f.creates.Add(1); f.lose.Swap(false) {
				proxy.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	return f
}

// to returns the gateway's address for one of the services'.
func (f *front) to(url string) string {
	return f.URL + "/" + strings.TrimPrefix(url, "http://127.0.0.1:")
}

func (f *front) ca() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw})
}

// loseReply passes the next create call on, and drops its answer.
func (f *front) loseReply() { f.lose.Store(true) }
