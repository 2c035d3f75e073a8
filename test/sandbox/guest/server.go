package guest

import (
	"context"
	"encoding/base64"
	"errors"

	"k8s.io/client-go/rest"
)

// Server is what the user data of a control-plane node says.
type Server struct {
	Name, Address string
	// API authenticates with kubeadm's bootstrap token.
	API *rest.Config
	// Key is kubeadm's certificate key, or the server token.
	Key         string
	Datastore   string
	DatastoreCA []byte
}

// ControlPlane is what control-plane guests join.
type ControlPlane interface {
	// Admit validates a server before its kubelet starts.
	Admit(ctx context.Context, s Server) error
	// Run starts its etcd member, which joins at the first boot. halt is to be called after an error too.
	Run(ctx context.Context, s Server, first bool) (halt func(), err error)
}

// SetControlPlane applies to the boots from now on.
func (f *Fleet) SetControlPlane(p ControlPlane) { f.locked(func() { f.plane = p }) }

func (f *Fleet) controlPlane() (p ControlPlane) {
	f.locked(func() { p = f.plane })
	return p
}

func (f *Fleet) admitServer(ctx context.Context, j join) error {
	if f.controlPlane() == nil {
		return errors.New("this sandbox has no control plane to join")
	}
	j.server.Name, j.server.API = j.name, j.api
	return f.controlPlane().Admit(ctx, *j.server)
}

// serve ends a control-plane node's boot, and reports the end of its join.
func (f *Fleet) serve(ctx context.Context, g *guest, hardware Hardware) (halt func()) {
	if g.server == nil {
		return func() {}
	}
	if g.server.Address == "" {
		g.server.Address = g.kubelet.node.Status.Addresses[0].Address
	}
	first := g.Boots == 1
	halt, err := f.controlPlane().Run(ctx, *g.server, first)
	if err != nil && ctx.Err() == nil {
		hardware.Report("kubeadm-join 1 " + base64.StdEncoding.EncodeToString([]byte(err.Error())))
	} else if err == nil && first {
		hardware.Report("join 0")
	}
	return halt
}
