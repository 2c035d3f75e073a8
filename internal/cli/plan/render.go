package plan

import (
	"cmp"
	"context"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// What stands in the boot data for a value that a plan does not show.
const (
	// assigned is for what only exists once the machine does.
	assigned = "assigned-later"
	// masked is for a token or a key, which a plan never reads.
	masked = "MASKED"
	// omitted is for the user's own text.
	omitted = "OMITTED"
)

// render adds what a new machine of this node would boot with.
func (n *node) render(ctx context.Context, joins Bootstrap, userText bool) {
	if n.refused() || n.o == nil {
		return
	}
	if n.o.Group.Boot == providers.JoinedByCloud {
		n.item.note("It gets no cloud-init, since its cloud joins nodes itself")
		return
	}
	group := n.group.DeepCopy()
	if !userText {
		if fields := omitUserText(&group.Spec, n.mn.Spec.ControlPlane); len(fields) > 0 {
			n.item.note("The cloud-init leaves out what may have secrets: the NodeGroup's %s. To print that too, add --show-user-text", strings.Join(fields, ", "))
		}
	}
	var err error
	if n.item.CloudInit, err = n.cloudInit(ctx, joins, group); err != nil {
		n.item.note("Its cloud-init cannot be rendered: %v", err)
	}
}

func (n *node) cloudInit(ctx context.Context, joins Bootstrap, group *v1alpha1.NodeGroup) (_ *CloudInit, err error) {
	var distribution cloudinit.Distribution = cloudinit.Nodeadm{Cluster: assigned, Endpoint: assigned, CA: assigned, ServiceCIDR: assigned}
	if !n.o.Group.Nodeadm {
		if distribution, err = joins.Resolve(ctx, group, masked); err != nil {
			return nil, err
		}
	}
	mn := n.mn.DeepCopy()
	if mn.Spec.ControlPlane {
		distribution = bootstrap.Server{Token: masked, CertificateKey: masked, ExtraConfig: group.Spec.ControlPlane.ExtraConfig}.From(distribution)
	}
	mn.Status.Machine = &v1alpha1.MachineRecord{InstanceUID: assigned}
	if m := n.item.Machine; m != nil {
		mn.Status.Zone, mn.Status.MachineType = m.Zone, m.Flavor
	}
	guest := n.o.Resolved.Guest(mn)
	guest.ProviderID, guest.CloudConfig = assigned, group.Spec.CloudInit
	if guest.Guest, err = n.maskedGuest(); err != nil {
		return nil, err
	}
	for i := range guest.Interfaces {
		guest.Interfaces[i].MAC = cmp.Or(guest.Interfaces[i].MAC, assigned)
	}
	userData, err := cloudinit.UserData(guest, distribution)
	if err != nil {
		return nil, err
	}
	var metadata []byte
	if !guest.CloudNetwork {
		metadata, err = cloudinit.Metadata(guest)
	}
	return &CloudInit{UserData: string(userData), Metadata: string(metadata)}, err
}

// maskedGuest stands in for the Secrets, which a plan never reads.
func (n *node) maskedGuest() (cloudinit.Guest, error) {
	secrets := map[string]providers.Secret{}
	for _, name := range n.o.Group.GuestSecrets() {
		secrets[name] = providers.Secret{spec.KeyUsername: []byte(masked), spec.KeyPassword: []byte(masked), spec.KeyUserData: []byte("#!/bin/sh\n# " + masked + "\n")}
	}
	return n.o.Group.GuestSettings(secrets)
}

// omitUserText removes all free text from a group. It returns the fields that would have been in the node's boot data.
func omitUserText(groupSpec *v1alpha1.NodeGroupSpec, controlPlane bool) (fields []string) {
	omit := func(field string, text *string, used bool) {
		if *text != "" && used {
			fields = append(fields, field)
		}
		*text = ""
	}
	omit("cloudInit", &groupSpec.CloudInit, true)
	b := groupSpec.Bootstrap
	if groupSpec.ControlPlane != nil {
		omit("controlPlane.extraConfig", &groupSpec.ControlPlane.ExtraConfig, controlPlane)
	}
	switch {
	case b == nil:
	case b.Kubeadm != nil && len(b.Kubeadm.KubeletExtraArgs) > 0:
		for name := range b.Kubeadm.KubeletExtraArgs {
			b.Kubeadm.KubeletExtraArgs[name] = omitted
		}
		fields = append(fields, "bootstrap.kubeadm.kubeletExtraArgs")
	case b.K3s != nil:
		omit("bootstrap.k3s.extraConfig", &b.K3s.ExtraConfig, !controlPlane)
	case b.RKE2 != nil:
		omit("bootstrap.rke2.extraConfig", &b.RKE2.ExtraConfig, !controlPlane)
	case b.External != nil:
		omit("bootstrap.external.extraConfig", &b.External.ExtraConfig, !controlPlane)
		b.External.Command, fields = []string{omitted}, append(fields, "bootstrap.external.command")
	}
	return fields
}
