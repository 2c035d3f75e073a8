package managednode

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/servingcert"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/problem"
)

// +kubebuilder:rbac:groups=certificates.k8s.io,resources=certificatesigningrequests,verbs=list;watch

// requester returns the name of the Node whose kubelet made csr.
func requester(csr *certificatesv1.CertificateSigningRequest) []string {
	if node, ok := strings.CutPrefix(csr.Spec.Username, servingcert.NodeUserPrefix); ok {
		return []string{node}
	}
	return nil
}

// readCertificateRequests looks at the newest requests only: a kubelet abandons one when it makes the next.
// A request that is not approved is left for a person, and never denied.
func (p *pass) readCertificateRequests(ctx context.Context) error {
	if p.o.Node == nil || p.o.Group == nil || p.o.Leaving() {
		return nil
	}
	var list certificatesv1.CertificateSigningRequestList
	if err := p.Client.List(ctx, &list, client.MatchingFields{byNodeName: p.o.Node.Name}); err != nil || len(list.Items) == 0 {
		return err
	}
	type csr = certificatesv1.CertificateSigningRequest
	slices.SortFunc(list.Items, func(a, b csr) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	newest := list.Items[0].CreationTimestamp
	for _, pending := range list.Items {
		if len(pending.Status.Conditions) > 0 || pending.CreationTimestamp.Before(&newest) {
			continue
		}
		objection, err := p.objection(ctx, &pending)
		if err != nil {
			return err
		}
		if objection == nil {
			p.approvable = append(p.approvable, &pending)
		}
		p.record(func(o *lifecycle.Observation) { o.CertificateRequests = append(o.CertificateRequests, objection) })
	}
	return nil
}

func (p *pass) objection(ctx context.Context, csr *certificatesv1.CertificateSigningRequest) (*problem.Problem, error) {
	if !p.o.Group.Spec.ApproveServingCertificates {
		return problem.Transientf(v1alpha1.ReasonApprovalOff,
			"CertificateSigningRequest %s is pending, so logs, exec and metrics fail on this node. Approve it, or set approveServingCertificates in the NodeGroup", csr.Name), nil
	}
	identity, err := p.servingIdentity(ctx)
	if err != nil {
		return nil, err
	}
	if why := servingcert.Check(csr, identity); errors.Is(why, servingcert.ErrNotAllowed) {
		return problem.Transientf(v1alpha1.ReasonCertificateMismatch, "CertificateSigningRequest %s is left pending: %v", csr.Name, why), nil
	} else if why != nil {
		return problem.Transientf(v1alpha1.ReasonCertificateMismatch, "CertificateSigningRequest %s is left pending: %v. Approve or deny it yourself", csr.Name, why), nil
	}
	return nil, nil
}

// machineAddresses never trusts the Node's own addresses, which its kubelet writes, and takes the guest's word only for a lease.
func machineAddresses(o *lifecycle.Observation) map[netip.Addr]servingcert.Source {
	sources := map[netip.Addr]servingcert.Source{}
	for _, text := range o.MachineRecord().StaticAddresses {
		if addr, err := netip.ParseAddr(text); err == nil {
			sources[addr] = servingcert.Manifest
		}
	}
	if o.Machine == nil {
		return sources
	}
	leases := o.Resolved != nil && slices.ContainsFunc(o.Resolved.Interfaces, func(i cloudinit.Interface) bool { return i.DHCP4 || i.DHCP6 })
	for _, addr := range o.Machine.Addresses {
		if o.Group.CloudNetwork {
			sources[addr] = servingcert.Cloud
		} else if leases {
			sources[addr] = max(sources[addr], servingcert.Guest)
		}
	}
	return sources
}

// servingIdentity leaves out every address that another Node has.
func (p *pass) servingIdentity(ctx context.Context) (identity servingcert.Identity, err error) {
	identity = servingcert.Identity{Node: p.o.Node.Name, Addresses: machineAddresses(p.o), Group: &p.o.Group.Spec}
	var all corev1.NodeList
	if err := p.Client.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return identity, err
	}
	for _, other := range all.Items {
		for _, address := range other.Status.Addresses {
			if addr, err := netip.ParseAddr(address.Address); err == nil && other.Name != p.o.Node.Name {
				delete(identity.Addresses, addr)
			}
		}
	}
	if p.o.ManagedNode.Spec.ControlPlane {
		// Its own name and address are in an API server's certificate, and it has the CA's key anyway.
		identity.APIServer = &x509.Certificate{}
		return identity, nil
	}
	identity.APIServer, err = p.APIServer.Certificate(ctx)
	return identity, err
}

func (p *pass) approveCertificates(ctx context.Context) error {
	for _, csr := range p.approvable {
		csr.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
			Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue,
			Reason: "ManagedNode", Message: "Requester, names and addresses are those of ManagedNode " + p.o.ManagedNode.Name,
		}}
		if err := p.Client.SubResource("approval").Update(ctx, csr); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("approving CertificateSigningRequest %s: %w", csr.Name, err)
		}
	}
	return nil
}
