package huawei

import (
	"context"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

var _ providers.Identifier = (*cloud)(nil)

// Identify implements providers.Identifier. An image has no name but its ID. The empty network is the cluster's own subnet.
func (c *cloud) Identify(ctx context.Context, kind v1alpha1.ReferenceKind, name string) (v1alpha1.Reference, error) {
	if kind != v1alpha1.ReferenceNetwork {
		return v1alpha1.Reference{Kind: kind, Name: name, ID: name}, nil
	}
	cluster, err := c.showCluster(ctx)
	if err != nil {
		return v1alpha1.Reference{}, err
	}
	subnets, err := c.subnets(ctx, cluster.vpc)
	if err != nil {
		return v1alpha1.Reference{}, err
	}
	nic := providers.NIC{Network: name, Field: "spec.networks[*]"}
	if name == "" {
		nic.Network = cluster.subnet
	}
	found, err := findSubnet(subnets, nic)
	if err != nil {
		return v1alpha1.Reference{}, err
	}
	aliases := []string{found.Id}
	// A name that several subnets share does not stand for this one.
	if byName, err := findSubnet(subnets, providers.NIC{Network: found.Name}); err == nil && byName.Id == found.Id {
		aliases = append(aliases, found.Name)
	}
	aliases = slices.DeleteFunc(aliases, func(alias string) bool { return alias == name })
	return v1alpha1.Reference{Kind: kind, Name: name, ID: found.Id, Aliases: aliases}, nil
}
