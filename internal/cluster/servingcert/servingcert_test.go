package servingcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/netip"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/client-go/util/cert"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestCheck(t *testing.T) {
	type (
		request = x509.CertificateRequest
		spec    = certificatesv1.CertificateSigningRequestSpec
	)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	own := netip.MustParseAddr("10.0.0.5")
	// only leaves the IPv4 address with no CIDR, but perhaps with a pool.
	only := func(source Source, pools ...v1alpha1.AddressPool) func(*Identity) {
		return func(i *Identity) {
			i.Addresses[own], i.Group.Networks, i.Group.ServingCertificateCIDRs = source, []v1alpha1.Network{{Pools: pools}}, []v1alpha1.Address{"fd00::/64"}
		}
	}
	named := func(name, domain string) func(*Identity) {
		return func(i *Identity) { i.Node, i.Group.Domain = name, v1alpha1.DomainName(domain) }
	}
	asks := func(name string) func(*request) {
		return func(r *request) { r.Subject.CommonName, r.DNSNames = NodeUserPrefix+name, []string{name} }
	}
	for name, test := range map[string]struct {
		request func(*request)
		spec    func(*spec)
		node    func(*Identity)
		want    string
	}{
		"as a kubelet asks":   {},
		"with an RSA usage":   {spec: func(s *spec) { s.Usages = append(s.Usages, certificatesv1.UsageKeyEncipherment) }},
		"another requester":   {spec: func(s *spec) { s.Username = "system:node:b" }, want: "does not come from"},
		"not in system:nodes": {spec: func(s *spec) { s.Groups = nil }, want: "does not come from"},
		"another signer":      {spec: func(s *spec) { s.SignerName = certificatesv1.KubeAPIServerClientSignerName }, want: "signer"},
		"client auth":         {spec: func(s *spec) { s.Usages = append(s.Usages, certificatesv1.UsageClientAuth) }, want: "usages"},
		"ten years":           {spec: func(s *spec) { s.ExpirationSeconds = new(int32(10 * maxSeconds)) }, want: "more than a year"},
		"two requests":        {spec: func(s *spec) { s.Request = append(s.Request, s.Request...) }, want: "exactly one"},
		"a bad signature": {spec: func(s *spec) {
			block, _ := pem.Decode(s.Request)
			block.Bytes[len(block.Bytes)-1] ^= 1
			s.Request = pem.EncodeToMemory(block)
		}, want: "not signed"},
		"another subject":          {request: func(r *request) { r.Subject.CommonName = "system:node:b" }, want: "subject"},
		"another organization":     {request: func(r *request) { r.Subject.Organization = []string{"system:nodes", "system:masters"} }, want: "subject"},
		"an extra name":            {request: func(r *request) { r.DNSNames = append(r.DNSNames, "kubernetes") }, want: `"kubernetes" is not`},
		"an extra address":         {request: func(r *request) { r.IPAddresses = append(r.IPAddresses, net.ParseIP("10.0.0.1")) }, want: "10.0.0.1 is not"},
		"an e-mail address":        {request: func(r *request) { r.EmailAddresses = []string{"a@example.test"} }, want: "nothing else"},
		"the API server's name":    {node: func(i *Identity) { i.APIServer.DNSNames = []string{"a.example.test"} }, want: "name of the API server"},
		"the API server's address": {node: func(i *Identity) { i.APIServer.IPAddresses = []net.IP{net.ParseIP("10.0.0.5")} }, want: "address of the API server"},
		"a Service's name": {
			request: func(r *request) { r.DNSNames = []string{"a.default.svc"} }, node: func(i *Identity) { i.Group.Domain = "default.svc" }, want: "of a Service",
		},
		"an address that the manifest chose":  {node: only(Manifest), want: "spec.servingCertificateCIDRs"},
		"an address that the guest reports":   {node: only(Guest), want: "spec.servingCertificateCIDRs"},
		"an address that the cloud assigned":  {node: only(Cloud)},
		"the last address of a pool":          {node: only(Manifest, v1alpha1.AddressPool{From: "10.0.0.2", To: "10.0.0.5", PrefixLength: 24})},
		"an address beside a pool":            {node: only(Manifest, v1alpha1.AddressPool{From: "10.0.0.6", To: "10.0.0.9", PrefixLength: 24}), want: "does not allow"},
		"a pool address that a guest reports": {node: only(Guest, v1alpha1.AddressPool{From: "10.0.0.2", To: "10.0.0.9", PrefixLength: 24}), want: "does not allow"},
		"a dotted name in the domain":         {request: asks("a.example.test"), node: named("a.example.test", "example.test")},
		"a dotted name with no domain":        {request: asks("vault.prod"), node: named("vault.prod", ""), want: "spec.domain"},
		"a dotted name in another domain":     {request: asks("a.notexample.test"), node: named("a.notexample.test", "example.test"), want: "spec.domain"},
		"no name at all":                      {request: func(r *request) { r.DNSNames, r.IPAddresses = nil, nil }, want: "must name"},
	} {
		node := Identity{
			Node: "a", Addresses: map[netip.Addr]Source{own: Manifest, netip.MustParseAddr("fd00::5"): Guest}, APIServer: &x509.Certificate{},
			Group: &v1alpha1.NodeGroupSpec{Domain: "example.test", ServingCertificateCIDRs: []v1alpha1.Address{"10.0.0.0/24", "fd00::/64"}},
		}
		if test.node != nil {
			test.node(&node)
		}
		r := &request{
			Subject:  pkix.Name{CommonName: "system:node:a", Organization: []string{"system:nodes"}},
			DNSNames: []string{"a", "a.example.test"}, IPAddresses: []net.IP{net.ParseIP("10.0.0.5"), net.ParseIP("fd00:0::5")},
		}
		if test.request != nil {
			test.request(r)
		}
		csr := &certificatesv1.CertificateSigningRequest{Spec: spec{
			SignerName: certificatesv1.KubeletServingSignerName, Username: NodeUserPrefix + node.Node, Groups: []string{"system:nodes"},
			Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth},
		}}
		if csr.Spec.Request, err = cert.MakeCSRFromTemplate(key, r); err != nil {
			t.Fatal(err)
		}
		if test.spec != nil {
			test.spec(&csr.Spec)
		}
		err := Check(csr, node)
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}
