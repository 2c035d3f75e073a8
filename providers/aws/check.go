package aws

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	subnets "github.com/managednode/operator/providers/internal/subnet"
)

// launchInputs are what all of a group's instances are launched from.
type launchInputs struct {
	cluster cluster
	images  images
}

func (c *cloud) findLaunchInputs(ctx context.Context) (b launchInputs, err error) {
	if b.cluster, err = c.findCluster(ctx); err == nil {
		b.images, err = c.findImages(ctx, cmp.Or(canonical(c.spec.AMIs), eksImage), b.cluster)
	}
	return b, err
}

// Check implements providers.Cloud.
func (c *cloud) Check(ctx context.Context, networks []string) (info providers.GroupInfo, err error) {
	if info.Scope, err = c.scope(ctx); err != nil {
		return info, err
	}
	var (
		b   launchInputs
		all map[string]instanceType
		vpc string
	)
	err = providers.CheckAll(
		func() (err error) { b, err = c.findLaunchInputs(ctx); return err },
		func() (err error) {
			if all, err = c.instanceTypes(ctx, true); err != nil {
				return err
			}
			return c.checkNames(all)
		},
		func() (err error) { info.Subnets, vpc, err = c.groupSubnets(ctx, networks, b.cluster.vpc); return err },
		func() (err error) { info.SecurityGroups, err = c.securityGroups(ctx, vpc, b.cluster); return err },
		func() (err error) { info.Warnings, err = c.checkNodeRole(ctx, b.cluster); return err },
		func() error { info.Warnings = providers.Combine(info.Warnings, c.queue.check(ctx)); return nil },
	)
	if err != nil {
		return info, err
	}
	zones := c.zones(all, networks, info.Subnets)
	if len(zones) == 0 {
		return info, invalid(v1alpha1.ReasonInvalidPlacement, "zones", "none has a subnet of each of the group's networks; select other subnets, or allow other zones")
	}
	if info.Offerings = c.offerings(all, zones, b.images); len(info.Offerings) == 0 {
		return info, invalid(v1alpha1.ReasonInvalidSpec, "instanceFamilies", "no instance type for %s in %s has one of the families and one of the sizes; allow more, or change architectures",
			strings.Join(c.architectures(), " or "), strings.Join(zones, " or "))
	}
	info.APIServer, info.Images = b.cluster.nodeadm.Endpoint, map[providers.ImageKey]string{}
	for variant, image := range b.images {
		info.Images[providers.ImageKey{Variant: variant}] = text(image.ImageId)
	}
	info.Region, info.NodeDefaults = c.endpoint.region, map[string]providers.NodeDefaults{}
	for _, o := range info.Offerings {
		info.NodeDefaults[o.Name] = c.nodeDefaults(all[o.Name], b.images[o.ImageVariant()], max(len(networks), 1))
	}
	c.setPrices(ctx, info.Offerings)
	c.checked.Store(&b)
	return info, nil
}

// groupSubnets also returns their VPC, which is the first network's unless one is given.
func (c *cloud) groupSubnets(ctx context.Context, networks []string, vpc string) (all []v1alpha1.Subnet, _ string, mistakes error) {
	for _, nic := range subnets.NICs(networks) {
		found, err := c.subnets(ctx, nic, vpc)
		if mistakes = providers.Combine(mistakes, err); !providers.OnlyMistakes(err) {
			break
		}
		for _, s := range found {
			all, vpc = append(all, v1alpha1.Subnet{Network: nic.Network, ID: s.id, Zone: s.zone, CIDR: s.cidr.String()}), s.vpc
		}
	}
	return all, vpc, mistakes
}

// zones returns those in which each network has a subnet, the preferred first.
func (c *cloud) zones(all map[string]instanceType, networks []string, found []v1alpha1.Subnet) (zones []string) {
	for _, t := range all {
		zones = append(zones, t.Zones...)
	}
	if zones = sorted(zones); len(c.spec.Zones) > 0 {
		zones = nil
		for _, zone := range c.spec.Zones {
			zones = append(zones, string(zone))
		}
	}
	return slices.DeleteFunc(zones, func(zone string) bool {
		return slices.ContainsFunc(networks, func(network string) bool {
			return !slices.ContainsFunc(found, func(s v1alpha1.Subnet) bool { return s.Network == network && s.Zone == zone })
		})
	})
}

// Identify implements providers.Cloud. The ID of a name that selects several is the list of theirs.
func (c *cloud) Identify(ctx context.Context, kind v1alpha1.ReferenceKind, name string) (v1alpha1.Reference, error) {
	var ids []string
	cluster, err := c.findCluster(ctx)
	if err == nil && kind == v1alpha1.ReferenceNetwork {
		var found []subnet
		found, err = c.subnets(ctx, providers.NIC{Network: name, Field: "spec.networks[]"}, cluster.vpc)
		for _, s := range found {
			ids = append(ids, s.id)
		}
	} else if err == nil {
		var found images
		found, err = c.findImages(ctx, name, cluster)
		ids = found.ids()
	}
	return v1alpha1.Reference{Kind: kind, Name: name, ID: strings.Join(ids, selectorSeparator)}, err
}
