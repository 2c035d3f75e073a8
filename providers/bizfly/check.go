package bizfly

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/subnet"
)

// Check implements providers.Cloud.
func (c *cloud) Check(ctx context.Context, networks []string) (info providers.GroupInfo, err error) {
	if info.Scope, err = c.scope(ctx); err != nil {
		return info, providers.Combine(c.checkMetadata(), err)
	}
	checks := []func() error{c.checkMetadata, func() error { _, err := c.listVPCs(ctx); return err }}
	for _, nic := range subnet.NICs(networks) {
		checks = append(checks, func() error { _, err := c.resolveNICs(ctx, []providers.NIC{nic}); return err })
	}
	if err := providers.CheckAll(append(checks, func() error { return c.checkSettings(ctx) })...); err != nil {
		return info, err
	}
	image, err := c.image(ctx)
	if err != nil {
		return info, err
	}
	info.Images = map[providers.ImageKey]string{{}: image.Image}
	info.Offerings, err = c.offerings(ctx)
	// The cloud controller manager takes the region as it is given to it, in any spelling.
	info.Region, info.NodeDefaults = string(c.spec.Region), map[string]providers.NodeDefaults{}
	for _, o := range info.Offerings {
		info.NodeDefaults[o.Name] = providers.NodeDefaults{MinDiskInMb: minDiskGiB << 10}
	}
	return info, err
}

// checkSettings resolves the group's settings that a create call uses.
func (c *cloud) checkSettings(ctx context.Context) error {
	return providers.CheckAll(
		// A zone that does not exist has no flavors either.
		func() error {
			if err := c.checkZonesAndDisk(ctx); err != nil {
				return err
			}
			return c.checkFlavors(ctx)
		},
		func() error { return c.checkImage(ctx) },
		func() error { return c.checkKey(ctx) },
		func() error { return c.checkFirewalls(ctx) },
	)
}

// listUnavailable reports whether a list is forbidden to this account, or does not exist.
// The check that needs it is then skipped, and Bizfly validates the create call.
func listUnavailable(err error) bool {
	kind := providers.KindOf(err)
	return kind == providers.NotFound || kind == providers.Unauthorized
}

func ignoreListUnavailable(err error) error {
	if listUnavailable(err) {
		return nil
	}
	return err
}

// volumeType is a listed type of disk. One of Name and Type is its exact name, and the other its medium.
type volumeType struct {
	Name     string   `json:"name"`
	Type     string   `json:"type"`
	Category string   `json:"category"`
	Zones    []string `json:"availability_zones"`
}

// volumeTypes returns none if the list is forbidden to this account.
func (s *session) volumeTypes(ctx context.Context) ([]volumeType, error) {
	var reply struct {
		Types []volumeType `json:"volume_types"`
	}
	err := s.read(ctx, call{what: "list the volume types", path: "volume-types", into: &reply})
	return reply.Types, ignoreListUnavailable(err)
}

// checkZonesAndDisk reads the volume types, which are also the one place where a region names its zones.
func (c *cloud) checkZonesAndDisk(ctx context.Context) error {
	types, err := c.volumeTypes(ctx)
	if err != nil {
		return err
	}
	var zones, names []string
	for _, t := range types {
		// Bizfly's clients disagree on which of the two is the value to send.
		zones, names = append(zones, t.Zones...), append(names, t.Name, t.Type)
	}
	for _, zone := range c.spec.Zones {
		if len(zones) > 0 && !slices.Contains(zones, string(zone)) {
			err = providers.Combine(err, invalid(v1alpha1.ReasonInvalidPlacement, "zones", "%s has no zone %q; choose from %s", c.endpoint.region, zone, message.Choices(zones)))
		}
	}
	if want := string(c.spec.VolumeType); want != "" && len(names) > 0 && !slices.Contains(names, want) {
		err = providers.Combine(err, invalid(v1alpha1.ReasonInvalidPlacement, "volumeType", "there is no volume type %q; set diskType instead, or choose from the closest: %s", want, message.Closest(want, names)))
	}
	return err
}

// entry is an item of a list whose form is not documented. Nova wraps a key in an object.
type entry struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Key  struct {
		Name string `json:"name"`
	} `json:"keypair"`
}

// readNames returns nil if the list cannot be read or parsed. The check is then skipped.
func (s *session) readNames(ctx context.Context, what, path string, nameOf func(entry) string) ([]string, error) {
	var body json.RawMessage
	if err := s.read(ctx, call{what: what, path: path, into: &body}); err != nil {
		return nil, ignoreListUnavailable(err)
	}
	var entries []entry
	if json.Unmarshal(body, &entries) != nil || entries == nil {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, e := range entries {
		if names[i] = nameOf(e); names[i] == "" {
			return nil, nil
		}
	}
	return names, nil
}

func (c *cloud) checkKey(ctx context.Context) error {
	if c.spec.SSHKey == "" {
		return nil
	}
	names, err := c.readNames(ctx, "list the SSH keys", "keypairs", func(e entry) string { return cmp.Or(e.Key.Name, e.Name) })
	if names != nil && !slices.Contains(names, c.spec.SSHKey) {
		return invalid(v1alpha1.ReasonInvalidSpec, "sshKey", "the account has no key named %q; upload one with that name, or choose from the closest: %s", c.spec.SSHKey, message.Closest(c.spec.SSHKey, names))
	}
	return err
}

func (c *cloud) checkFirewalls(ctx context.Context) error {
	if len(c.spec.Firewalls) == 0 {
		return nil
	}
	ids, err := c.readNames(ctx, "list the firewalls", "firewalls", func(e entry) string { return e.ID })
	for _, id := range c.spec.Firewalls {
		if ids != nil && !slices.Contains(ids, string(id)) {
			err = providers.Combine(err, invalid(v1alpha1.ReasonInvalidNetwork, "firewalls", "%s has no firewall with the ID %q; use the ID, not the name%s", c.endpoint.region, id, message.Suggest(string(id), ids)))
		}
	}
	return err
}

// distinct returns the names that are not empty, sorted and without repeats.
func distinct(names []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
}

// Identify implements providers.Cloud.
func (c *cloud) Identify(ctx context.Context, kind v1alpha1.ReferenceKind, name string) (v1alpha1.Reference, error) {
	identify := c.identifyImage
	if kind == v1alpha1.ReferenceNetwork {
		identify = c.identifyNetwork
	}
	id, aliases, err := identify(ctx, name)
	if err != nil {
		return v1alpha1.Reference{}, err
	}
	return v1alpha1.Reference{Kind: kind, Name: name, ID: id, Aliases: distinct(aliases)}, nil
}

func (s *session) identifyNetwork(ctx context.Context, name string) (id string, aliases []string, err error) {
	all, err := s.listVPCs(ctx)
	if err != nil {
		return "", nil, err
	}
	found, err := findVPC(all, name, "spec.networks[]")
	return found.ID, vpcFinder.Aliases(all, found), err
}

// identifyImage gives only exact versions as aliases, because a minor version moves on to the next patch.
func (c *cloud) identifyImage(ctx context.Context, name string) (id string, aliases []string, err error) {
	image := workerVersion{Image: name}
	switch mapped := pickVersion(mappedVersions(c.spec.ImageMapping), name); {
	case mapped.Image != "":
		image = mapped
	case name == clusterVersion:
		following := &cloud{session: c.session, spec: v1alpha1.Bizfly{ImageMapping: c.spec.ImageMapping}}
		image, err = following.image(ctx)
	case versionPattern.MatchString(name):
		image, err = c.imageForVersion(ctx, name)
	default:
		_, err = c.findImage(ctx, name, "imageID")
	}
	if id = image.Image; err != nil {
		return "", nil, err
	}
	versions, err := c.workerVersions(ctx)
	// An image ID also works in a region without BKE, and in an account that may not use it.
	if err != nil && providers.KindOf(err) != providers.Invalid && !listUnavailable(err) {
		return "", nil, err
	}
	for _, v := range versions {
		if _, patch := parseVersion(v.Version); v.Image == id && patch >= 0 {
			bare := strings.TrimPrefix(v.Version, "v")
			aliases = append(aliases, bare, "v"+bare)
		}
	}
	return id, aliases, nil
}
