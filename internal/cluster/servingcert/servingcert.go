// Package servingcert validates a kubelet's request for a serving certificate.
package servingcert

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/managednode/operator/api/v1alpha1"
)

// NodeUserPrefix and a Node's name are its kubelet's user name.
const NodeUserPrefix = "system:node:"

const (
	nodesGroup = "system:nodes"
	// maxSeconds is a little over a year, the longest that a cluster signs for by default.
	maxSeconds = 367 * 24 * 60 * 60
)

// ErrNotAllowed means that a requested name or address belongs to the node, but its group does not allow it.
var ErrNotAllowed = errors.New("the NodeGroup does not allow")

// Source is where a node's address was learned from.
type Source int

// The sources, from the least trusted.
const (
	// Guest is for an address that the guest reports. Root in the guest can report any.
	Guest Source = iota + 1
	// Manifest is for a static address. Whoever writes the ManagedNode can choose any.
	Manifest
	// Cloud is for an address that the cloud has assigned.
	Cloud
)

// Identity is a node's name and addresses, and what its group allows.
type Identity struct {
	Node string
	// Addresses are those that the node has, and no other Node.
	Addresses map[netip.Addr]Source
	Group     *v1alpha1.NodeGroupSpec
	// APIServer is the API server's own certificate. Whoever writes a ManagedNode
	// chooses its name and addresses, and must not be able to impersonate the cluster.
	APIServer *x509.Certificate
}

var clusterName = regexp.MustCompile(`(?i)^(localhost|kubernetes|kubernetes\.default)$|\.svc(\.|$)`)

func (i Identity) impersonatesCluster(host string) bool {
	return clusterName.MatchString(host) || i.APIServer.VerifyHostname(host) == nil
}

// Check returns an error unless csr may be approved for the node's kubelet.
func Check(csr *certificatesv1.CertificateSigningRequest, node Identity) error {
	spec, user := csr.Spec, NodeUserPrefix+node.Node
	usages := sets.New(spec.Usages...).Delete(certificatesv1.UsageKeyEncipherment)
	switch {
	case spec.SignerName != certificatesv1.KubeletServingSignerName:
		return errors.New("it is for another signer")
	case spec.Username != user || !slices.Contains(spec.Groups, nodesGroup):
		return errors.New("it does not come from this node's kubelet")
	case !usages.Equal(sets.New(certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth)):
		return errors.New("its usages are not those of a server")
	case spec.ExpirationSeconds != nil && *spec.ExpirationSeconds > maxSeconds:
		return errors.New("it asks for more than a year")
	}
	block, rest := pem.Decode(spec.Request)
	if block == nil || block.Type != "CERTIFICATE REQUEST" || len(bytes.TrimSpace(rest)) > 0 {
		return errors.New("it does not contain exactly one request")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil || request.CheckSignature() != nil {
		return errors.New("its request cannot be read, or is not signed by its key")
	}
	if request.Subject.CommonName != user || !slices.Equal(request.Subject.Organization, []string{nodesGroup}) {
		return errors.New("its subject is not this node")
	}
	return checkNames(request, node)
}

func checkNames(request *x509.CertificateRequest, node Identity) error {
	if len(request.EmailAddresses)+len(request.URIs) > 0 || len(request.DNSNames)+len(request.IPAddresses) == 0 {
		return errors.New("it must name hosts or addresses, and nothing else")
	}
	for _, name := range request.DNSNames {
		if err := node.checkHost(name); err != nil {
			return err
		}
	}
	for _, ip := range request.IPAddresses {
		addr, _ := netip.AddrFromSlice(ip) // The parser has checked its length.
		if err := node.checkAddress(addr.Unmap()); err != nil {
			return err
		}
	}
	return nil
}

func (i Identity) checkHost(name string) error {
	suffix := "." + strings.ToLower(string(i.Group.Domain))
	inDomain := i.Group.Domain != "" && strings.HasSuffix(strings.ToLower(name), suffix)
	switch {
	case name != i.Node && (!inDomain || !strings.EqualFold(name, i.Node+suffix)):
		return fmt.Errorf("%.100q is not this node's name", name)
	case i.impersonatesCluster(name):
		return fmt.Errorf("%s is a name of the API server or of a Service", name)
	case strings.Contains(name, ".") && !inDomain:
		// A node's name is its author's choice, and with a dot it could be any host's.
		return fmt.Errorf("%w the name %s. Set its spec.domain to the domain of that name", ErrNotAllowed, name)
	}
	return nil
}

func (i Identity) checkAddress(addr netip.Addr) error {
	switch source := i.Addresses[addr]; {
	case source == 0:
		return fmt.Errorf("%s is not this node's address, or another Node has it too", addr)
	case i.impersonatesCluster(addr.String()):
		return fmt.Errorf("%s is an address of the API server", addr)
	case source == Cloud, source == Manifest && i.inPool(addr), i.inCIDRs(addr):
		return nil
	}
	return fmt.Errorf("%w the address %s. Add the address's network to its spec.servingCertificateCIDRs", ErrNotAllowed, addr)
}

func (i Identity) inPool(addr netip.Addr) bool {
	for _, network := range i.Group.Networks {
		for _, pool := range network.Pools {
			from, fromErr := netip.ParseAddr(string(pool.From))
			to, toErr := netip.ParseAddr(string(pool.To))
			if fromErr == nil && toErr == nil && from.Is4() == to.Is4() && !addr.Less(from) && !to.Less(addr) {
				return true
			}
		}
	}
	return false
}

func (i Identity) inCIDRs(addr netip.Addr) bool {
	return slices.ContainsFunc(i.Group.ServingCertificateCIDRs, func(cidr v1alpha1.Address) bool {
		prefix, err := netip.ParsePrefix(string(cidr))
		return err == nil && prefix.Contains(addr)
	})
}
