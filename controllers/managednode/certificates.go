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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/servingcert"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/problem"
)

// +kubebuilder:rbac:groups=certificates.k8s.io,resources=certificatesigningrequests,verbs=list;watch

// servingRequest is a pending request of the node's kubelet. One that is not approved is left for a person, never denied.
type servingRequest struct {
	csr       *certificatesv1.CertificateSigningRequest
	objection *problem.Problem
}

func (s servingRequest) approvable() bool { return s.objection == nil }

// requester returns the name of the Node whose kubelet made csr.
func requester(csr *certificatesv1.CertificateSigningRequest) []string {
	if node, ok := strings.CutPrefix(csr.Spec.Username, servingcert.NodeUserPrefix); ok {
		return []string{node}
	}
	return nil
}

// observeRequests looks at the newest requests only: a kubelet abandons one when it makes the next.
func (r *Reconciler) observeRequests(ctx context.Context, w *world) error {
	if w.node == nil || w.group == nil {
		return nil
	}
	var list certificatesv1.CertificateSigningRequestList
	if err := r.Client.List(ctx, &list, client.MatchingFields{byNodeName: w.node.Name}); err != nil || len(list.Items) == 0 {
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
		objection, err := r.objection(ctx, w, &pending)
		if err != nil {
			return err
		}
		w.requests = append(w.requests, servingRequest{&pending, objection})
	}
	return nil
}

func (r *Reconciler) objection(ctx context.Context, w *world, csr *certificatesv1.CertificateSigningRequest) (*problem.Problem, error) {
	if !w.group.Spec.ApproveServingCertificates {
		return problem.Transientf(v1alpha1.ReasonApprovalOff,
			"CertificateSigningRequest %s is pending, so logs, exec and metrics fail on this node; approve it, or set approveServingCertificates in the NodeGroup", csr.Name), nil
	}
	identity, err := r.servingIdentity(ctx, w)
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
func machineAddresses(w *world) map[netip.Addr]servingcert.Source {
	sources := map[netip.Addr]servingcert.Source{}
	for _, text := range w.record().StaticAddresses {
		if addr, err := netip.ParseAddr(text); err == nil {
			sources[addr] = servingcert.Manifest
		}
	}
	if w.machine() == nil {
		return sources
	}
	leases := w.resolved != nil && slices.ContainsFunc(w.resolved.Interfaces, func(i cloudinit.Interface) bool { return i.DHCP4 || i.DHCP6 })
	for _, addr := range w.machine().Addresses {
		if w.traits().AssignsAddresses {
			sources[addr] = servingcert.Cloud
		} else if leases {
			sources[addr] = max(sources[addr], servingcert.Guest)
		}
	}
	return sources
}

// servingIdentity leaves out every address that another Node has.
func (r *Reconciler) servingIdentity(ctx context.Context, w *world) (identity servingcert.Identity, err error) {
	identity = servingcert.Identity{Node: w.node.Name, Addresses: machineAddresses(w), Group: &w.group.Spec}
	var all corev1.NodeList
	if err := r.Client.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return identity, err
	}
	for _, other := range all.Items {
		for _, held := range other.Status.Addresses {
			if addr, err := netip.ParseAddr(held.Address); err == nil && other.Name != w.node.Name {
				delete(identity.Addresses, addr)
			}
		}
	}
	if w.mn.Spec.ControlPlane {
		// Its own name and address are in an API server's certificate, and it holds the CA's key anyway.
		identity.APIServer = &x509.Certificate{}
		return identity, nil
	}
	identity.APIServer, err = r.APIServer.Certificate(ctx)
	return identity, err
}

func (r *Reconciler) approve(ctx context.Context, w *world) error {
	for _, request := range w.requests {
		if !request.approvable() {
			continue
		}
		request.csr.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
			Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue,
			Reason: "ManagedNode", Message: "Requester, names and addresses are those of ManagedNode " + w.mn.Name,
		}}
		if err := r.Client.SubResource("approval").Update(ctx, request.csr); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("approving CertificateSigningRequest %s: %w", request.csr.Name, err)
		}
	}
	return nil
}

func setCertificatePending(c conditions.Writer, w *world) {
	for _, request := range w.requests {
		if p := request.objection; p != nil {
			c.Set(v1alpha1.ConditionCertificatePending, metav1.ConditionTrue, p.Reason, p.Message)
			return
		}
	}
	c.Remove(v1alpha1.ConditionCertificatePending)
}
