package huawei

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// check looks for a reason why CCE would refuse a node. A typed error is such a reason; any other says that it could not look.
type check struct {
	subject string
	run     func(context.Context) error
}

// runChecks returns the problems. A check that the account or the network does not allow is skipped.
// So is one that meets an outage, unless strict is set.
func runChecks(ctx context.Context, strict bool, checks ...check) (found error) {
	for _, c := range checks {
		err := c.run(ctx)
		_, down := errors.AsType[outage](err)
		switch {
		case err == nil:
		case providers.KindOf(err) != "", down && strict, ctx.Err() != nil:
			if found = providers.Combine(found, classify("check "+c.subject, err)); strict || !providers.OnlyMistakes(found) {
				return found
			}
		case strict:
			logr.FromContextOrDiscard(ctx).Info("Skipping a check before a replacement", "subject", c.subject, "reason", errorText(err))
		default:
			logr.FromContextOrDiscard(ctx).V(1).Info("Skipping a check of the group", "subject", c.subject, "reason", errorText(err))
		}
	}
	return found
}

// referenceChecks cover what the group names. req is empty for the group as a whole.
func (c *cloud) referenceChecks(req providers.CreateRequest, rootGiB int32) []check {
	return []check{
		{"the key pair", c.checkKeyPair},
		{"the image", func(ctx context.Context) error { return c.checkImage(ctx, rootGiB) }},
		{"the agency", c.checkAgency},
		{"the volume types", func(ctx context.Context) error { return c.checkVolumeTypes(ctx, req) }},
	}
}

// replacement is a node that is to be created once the old one is gone.
type replacement struct {
	providers.CreateRequest
	spec *model.NodeSpec
	// old is zero if the owner has no node any more. others are the cluster's other nodes.
	old    node
	others []node
}

// nodeLimits are by the last part of a cluster's flavor, such as cce.s2.small.
var nodeLimits = map[string]int{"small": 50, "medium": 200, "large": 1000, "xlarge": 2000}

// preflight checks all that can be known about a replacement before the old node is deleted. CCE has no dry run. Nothing is cached.
// The checks run outside the gate, so that they neither delay nor pause create calls.
func (c *cloud) preflight(ctx context.Context, req providers.CreateRequest, spec *model.NodeSpec) error {
	err := c.creates.Do(ctx, func() (err error) {
		spec.NodeNicSpec, err = c.resolveNICs(ctx, req.NICs)
		return err
	})
	if err != nil {
		return err
	}
	cluster, err := c.showCluster(ctx)
	if err != nil {
		return err
	}
	nodes, err := c.allNodes(ctx)
	if err != nil {
		return classify("list the cluster's nodes", err)
	}
	r, key := replacement{CreateRequest: req, spec: spec, others: nodes}, keyOf(req.Owner)
	if i := slices.IndexFunc(nodes, func(n node) bool { return n.tag.key == key }); i >= 0 {
		r.old = nodes[i]
		r.others = slices.DeleteFunc(nodes, func(n node) bool { return n.uid == r.old.uid })
	}
	if limit, known := nodeLimits[cluster.flavor[strings.LastIndex(cluster.flavor, ".")+1:]]; known && len(r.others) >= limit {
		return quotaExceeded("the CCE cluster is limited to %d nodes, and has %d others; raise its scale, or delete a node", limit, len(r.others))
	}
	if err := c.checkFlavor(ctx, cluster, req); err != nil {
		return err
	}
	return runChecks(ctx, true, append(c.referenceChecks(req, value(spec.RootVolume).Size),
		check{"the fixed address", func(ctx context.Context) error { return c.checkFixedAddress(ctx, r) }},
		check{"the free addresses", func(ctx context.Context) error { return c.checkFreeAddresses(ctx, r) }},
		check{"the ECS quotas", func(ctx context.Context) error { return c.checkServerQuotas(ctx, r) }},
		check{"the EVS quotas", func(ctx context.Context) error { return c.checkVolumeQuotas(ctx, r) }},
	)...)
}

func (c *cloud) checkFlavor(ctx context.Context, cluster cluster, req providers.CreateRequest) error {
	flavors, err := c.flavors(ctx, req.Zone)
	if err != nil {
		return classify("list the flavors of "+req.Zone, err)
	}
	available := func(f flavor) bool {
		onSale, _ := f.sale(req.Zone)
		return f.name == req.Flavor && onSale && f.suits(cluster)
	}
	if !slices.ContainsFunc(flavors, available) {
		return providers.Errorf(providers.SoldOut, "the flavor %s is not on sale in %s; wait, or choose another flavor or zone", req.Flavor, req.Zone)
	}
	return nil
}

// checkKeyPair asks two services: ECS's call is deprecated and may not see the account's shared key pairs, and KPS is optional.
func (c *cloud) checkKeyPair(ctx context.Context) error {
	name := c.template.KeyPair
	if name == "" {
		return nil
	}
	_, ecsErr := get[lookupReply](ctx, c.client, ecsService, "/v2.1/{project_id}/os-keypairs/{object}", parameters{Object: &name})
	if ecsErr == nil {
		return nil
	}
	_, kpsErr := get[lookupReply](ctx, c.client, kpsService, "/v3/{project_id}/keypairs/{object}", parameters{Object: &name})
	_, kpsDown := errors.AsType[outage](kpsErr)
	switch {
	case kpsErr == nil, kpsDown, providers.KindOf(kpsErr) != "":
		return kpsErr
	case notFound(ecsErr), notFound(kpsErr):
		return invalid(v1alpha1.ReasonInvalidSpec, "keyPair", "the project has no key pair %q that these credentials can use; create it, or name another", name)
	}
	return ecsErr
}

// checkImage also checks that the image fits on a boot disk of rootGiB.
func (c *cloud) checkImage(ctx context.Context, rootGiB int32) error {
	id := string(c.template.ImageID)
	if id == "" {
		return nil
	}
	type image struct {
		ID      string `json:"id"`
		Status  string `json:"status"`
		MinDisk int32  `json:"min_disk"`
		ARM     string `json:"__support_arm"`
	}
	reply, err := get[struct {
		lookupReply
		Images *[]image `json:"images"`
	}](ctx, c.client, imsService, "/v2/cloudimages", parameters{ID: &id})
	if err != nil {
		return err
	}
	if reply.Images == nil {
		return errEmptyReply
	}
	i := slices.IndexFunc(*reply.Images, func(found image) bool { return strings.EqualFold(found.ID, id) })
	if i < 0 {
		return invalid(v1alpha1.ReasonInvalidSpec, "imageID", "the project has no image %s; give the ID of a private or shared image in %s", id, c.region)
	}
	switch found, architecture := (*reply.Images)[i], c.template.Architecture; {
	case found.Status != "" && found.Status != "active":
		return invalid(v1alpha1.ReasonInvalidSpec, "imageID", "the image %s is in the state %q; name an active image", id, excerpt(found.Status))
	case found.ARM != "" && (found.ARM == "true") != (architecture == "arm64"):
		return invalid(v1alpha1.ReasonInvalidSpec, "imageID", "the image %s is not for %s; name another, or change architecture", id, architecture)
	case found.MinDisk > rootGiB:
		return providers.Invalidf(v1alpha1.ReasonInvalidSpec, "spec.diskSizeInMb: the image %s needs a bigger boot disk; ask for at least %d", id, int64(found.MinDisk)*1024)
	}
	return nil
}

func (c *cloud) checkAgency(ctx context.Context) error {
	name := c.template.Agency
	if name == "" {
		return nil
	}
	type entry struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	}
	account, err := get[struct {
		lookupReply
		Domains []entry `json:"domains"`
	}](ctx, c.client, iamService, "/v3/auth/domains", parameters{})
	if err != nil {
		return err
	}
	if len(account.Domains) != 1 {
		return errEmptyReply
	}
	reply, err := get[struct {
		lookupReply
		Agencies *[]entry `json:"agencies"`
	}](ctx, c.client, iamService, "/v3.0/OS-AGENCY/agencies", parameters{DomainID: &account.Domains[0].ID, Name: &name})
	switch {
	case err != nil:
		return err
	case reply.Agencies == nil:
		return errEmptyReply
	case !slices.ContainsFunc(*reply.Agencies, func(a entry) bool { return strings.EqualFold(a.Name, name) }):
		return invalid(v1alpha1.ReasonInvalidSpec, "agency", "the account has no agency %q; create it in IAM, or name another", name)
	}
	return nil
}

// volumeType is a type of disk as EVS lists it. The zones are separated by commas.
type volumeType struct {
	Name  string `json:"name"`
	Specs struct {
		Zones   string `json:"RESKEY:availability_zones"`
		SoldOut string `json:"os-vendor-extended:sold_out_availability_zones"`
	} `json:"extra_specs"`
}

func listsZone(list, zone string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(item string) bool { return strings.TrimSpace(item) == zone })
}

// offeredIn is true for a type that names no zones.
func (v volumeType) offeredIn(zone v1alpha1.Name) bool {
	return v.Specs.Zones == "" || listsZone(v.Specs.Zones, string(zone))
}

// checkVolumeTypes wants each of the group's types to exist in one of its zones, or to be on sale in the request's zone, with the request's own.
func (c *cloud) checkVolumeTypes(ctx context.Context, req providers.CreateRequest) error {
	zone := req.Zone
	reply, err := get[struct {
		lookupReply
		Types []volumeType `json:"volume_types"`
	}](ctx, c.client, evsService, "/v2/{project_id}/types", parameters{})
	if err != nil {
		return err
	}
	if len(reply.Types) == 0 {
		return errEmptyReply
	}
	zones, where := c.template.Zones, "the group's zones"
	if zone != "" {
		zones, where = []v1alpha1.Name{v1alpha1.Name(zone)}, zone
	}
	check := func(field string, t v1alpha1.HuaweiVolumeType) error {
		name := t.Type
		i := slices.IndexFunc(reply.Types, func(v volumeType) bool { return v.Name == name && slices.ContainsFunc(zones, v.offeredIn) })
		switch {
		case i < 0:
			return invalid(v1alpha1.ReasonInvalidPlacement, field+".type", "EVS has no %s disks in %s; choose another type or zone", name, where)
		case zone != "" && listsZone(reply.Types[i].Specs.SoldOut, zone):
			return providers.Errorf(providers.OutOfCapacity, "%s.%s.type: %s disks are sold out in %s; wait, or choose another type or zone", settingsPath, field, name, zone)
		}
		return nil
	}
	if err := check("rootVolume", c.template.volumeType(req.DiskType)); err != nil {
		return err
	}
	for _, d := range req.Disks {
		if err := check("rootVolume", c.template.volumeType(d.Type)); err != nil {
			return providers.Errorf(providers.KindOf(err), "spec.disks: %s has no %s disks for the disk %s now; choose another type or zone", where, c.template.volumeType(d.Type).Type, d.Name)
		}
	}
	for i, v := range c.template.UserVolumes {
		if err := check(fmt.Sprintf("userVolumes[%d]", i), v.HuaweiVolumeType); err != nil {
			return err
		}
	}
	return check("kubernetesVolume", c.template.KubernetesVolume.HuaweiVolumeType)
}
