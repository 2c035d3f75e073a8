package servingcert

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
)

// +kubebuilder:rbac:groups=certificates.k8s.io,resources=certificatesigningrequests/approval,verbs=update
// +kubebuilder:rbac:groups=certificates.k8s.io,resources=signers,resourceNames=kubernetes.io/kubelet-serving,verbs=approve

// APIServer reads the API server's certificate.
type APIServer struct {
	Client *http.Client
	URL    string
}

// Certificate returns the certificate that the API server presents.
func (a APIServer) Certificate(ctx context.Context) (*x509.Certificate, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.URL+"/version", nil)
	if err != nil {
		return nil, err
	}
	response, err := a.Client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("reading the API server's certificate: %w", err)
	}
	defer response.Body.Close()
	if response.TLS == nil {
		return &x509.Certificate{}, nil // Behind kubectl proxy there is none to see.
	}
	return response.TLS.PeerCertificates[0], nil
}
