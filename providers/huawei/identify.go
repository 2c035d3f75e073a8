package huawei

import (
	"cmp"
	"context"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
)

// Identify implements providers.Cloud. An image has no name but its ID. The empty network is the cluster's own subnet.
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
	found, err := subnetFinder.Find(subnets, cmp.Or(name, cluster.subnet), "spec.networks[*]")
	if err != nil {
		return v1alpha1.Reference{}, err
	}
	aliases := append([]string{found.Id}, subnetFinder.Aliases(subnets, found)...)
	aliases = slices.DeleteFunc(aliases, func(alias string) bool { return alias == name })
	return v1alpha1.Reference{Kind: kind, Name: name, ID: found.Id, Aliases: aliases}, nil
}
