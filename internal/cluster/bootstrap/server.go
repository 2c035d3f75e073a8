package bootstrap

import (
	"cmp"

	"github.com/managednode/operator/cloudinit"
)

// Server is what a control-plane node needs beyond a worker.
type Server struct {
	// CertificateKey is for kubeadm, and the rest for the others.
	CertificateKey     string
	Token, ExtraConfig string
	Datastore          cloudinit.Datastore
}

// From converts a worker's distribution to a control-plane node's.
func (s Server) From(worker cloudinit.Distribution) cloudinit.Distribution {
	server := func(a cloudinit.Agent) cloudinit.Agent {
		a.Token, a.ExtraConfig, a.Datastore = s.Token, cmp.Or(s.ExtraConfig, a.ExtraConfig), s.Datastore
		return a
	}
	switch d := worker.(type) {
	case cloudinit.Kubeadm:
		d.CertificateKey = s.CertificateKey
		return d
	case cloudinit.K3s:
		return cloudinit.K3s{Agent: server(d.Agent)}
	case cloudinit.RKE2:
		return cloudinit.RKE2{Agent: server(d.Agent)}
	case cloudinit.External:
		d.Token, d.ExtraConfig, d.Datastore = cmp.Or(s.Token, d.Token), cmp.Or(s.ExtraConfig, d.ExtraConfig), s.Datastore
		return d
	}
	return nil
}
