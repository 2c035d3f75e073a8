package managednode

import (
	"context"
	"net/netip"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// boot hands the machine its boot data and starts it.
func (r *Reconciler) boot(ctx context.Context, w *world) error {
	if err := r.readmit(ctx, w); err != nil {
		return err
	}
	if err := r.takeTurn(ctx, w); err != nil {
		return err
	}
	return w.booter().Boot(ctx, request(w, flavors.Choice(w.resolved.Requirements)), func(m *providers.Machine, macs []string) (data providers.BootData, err error) {
		guest := guestOf(w)
		guest.ProviderID = m.ProviderID
		for i, mac := range macs {
			guest.Interfaces[i].MAC = mac
		}
		if data, err = r.bootData(ctx, w, guest); err == nil {
			data.Metadata, err = cloudinit.Metadata(guest)
		}
		return data, err
	})
}

// bootDataForOrder is for a cloud that takes the boot data with the order, and configures the network itself.
func (r *Reconciler) bootDataForOrder(ctx context.Context, w *world, addresses []netip.Prefix) (providers.BootData, error) {
	return r.bootData(ctx, w, guestForOrder(w, addresses))
}

func guestForOrder(w *world, addresses []netip.Prefix) cloudinit.Machine {
	guest := guestOf(w)
	guest.CloudNetwork = true
	if prefix := w.traits().ProviderIDPrefix; prefix != "" {
		guest.ProviderID = prefix + cloudinit.InstanceIDPlaceholder
	}
	for i, address := range addresses {
		guest.Interfaces[i].Addresses = []netip.Prefix{address}
	}
	return guest
}

// sampleBootData has the size of the real boot data. It mints no token, since the old machine still runs.
func (r *Reconciler) sampleBootData(ctx context.Context, w *world, guest cloudinit.Machine) (data providers.BootData, err error) {
	const token = "sample.0000000000000000"
	var distribution cloudinit.Distribution
	if w.mn.Spec.ControlPlane {
		distribution, err = w.plane.Resolve(ctx, token, strings.Repeat("0", 64))
	} else {
		distribution, err = r.Bootstrap.Resolve(ctx, w.group, token)
	}
	if err != nil {
		return data, err
	}
	if data.UserData, err = cloudinit.UserData(guest, distribution); err != nil {
		return data, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "the cloudInit or extraConfig of NodeGroup %s: %v", w.group.Name, err)
	}
	return data, nil
}

func guestOf(w *world) cloudinit.Machine {
	guest := spec.Guest(w.mn, w.group, w.resolved)
	guest.ReportCommand = w.traits().ReportCommand
	return guest
}

// bootData mints the token, as late as the cloud allows, and renders the user data around it.
func (r *Reconciler) bootData(ctx context.Context, w *world, guest cloudinit.Machine) (data providers.BootData, err error) {
	if w.token == nil {
		if err := r.mint(ctx, w); err != nil {
			return data, err
		}
	}
	distribution, err := r.distribution(ctx, w)
	if err != nil {
		return data, err
	}
	data.ID = w.token.Serial()
	if data.UserData, err = cloudinit.UserData(guest, distribution); err != nil {
		return data, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "the cloudInit or extraConfig of NodeGroup %s: %v", w.group.Name, err)
	}
	w.record().Registration = new(nodes.Desired{Labels: cloudinit.KubeletLabels(guest.Labels), Taints: desiredNode(w).Taints}.Keys())
	return data, nil
}

func (r *Reconciler) distribution(ctx context.Context, w *world) (cloudinit.Distribution, error) {
	if !w.mn.Spec.ControlPlane {
		return r.Bootstrap.Resolve(ctx, w.group, w.token.Value())
	}
	if files := w.plane.Certificates(); files != nil {
		if err := r.Tokens.Publish(ctx, w.token, files); err != nil {
			return nil, err
		}
	}
	return w.plane.Resolve(ctx, w.token.Value(), w.token.CertificateKey())
}
