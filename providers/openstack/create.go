package openstack

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"

	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
)

type serverRequest struct {
	Name        string        `json:"name"`
	Flavor      string        `json:"flavorRef"`
	Image       string        `json:"imageRef,omitempty"`
	Zone        string        `json:"availability_zone,omitempty"`
	ConfigDrive bool          `json:"config_drive"`
	Metadata    metadata      `json:"metadata"`
	Root        []blockDevice `json:"block_device_mapping_v2,omitempty"`
	Networks    []serverPort  `json:"networks"`
	UserData    []byte        `json:"user_data"`
}

type blockDevice struct {
	BootIndex           int    `json:"boot_index"`
	Source              string `json:"source_type"`
	Destination         string `json:"destination_type"`
	Image               string `json:"uuid"`
	Size                int32  `json:"volume_size"`
	Type                string `json:"volume_type,omitempty"`
	DeleteOnTermination bool   `json:"delete_on_termination"`
}

type serverPort struct {
	ID string `json:"port"`
}

// plan is a create call as far as it can be prepared without changing anything.
type plan struct {
	server serverRequest
	links  []link
	image  string
}

// Create implements providers.Cloud. What a failed call has made is left to CollectGarbage.
func (c *cloud) Create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (result providers.CreateResult, _ error) {
	demand := gate.Demand{VCPUs: req.Size.VCPUs, MemoryMiB: req.Size.MemorySizeInMb, NICs: len(req.NICs)}
	err := c.creates.Create(ctx, &c.quota, demand, func() error {
		p, err := c.plan(ctx, req)
		if err != nil || req.DryRun {
			return err
		}
		// Delete the old ports first, so that an earlier call that arrives late yields no working server.
		if err := c.collect(ctx, req.Owner, providers.CreateRecord{}); err != nil {
			return err
		}
		if err := commit(ctx, providerState{ServerGroup: p.server.Metadata.ServerGroup}.String()); err != nil {
			return err
		}
		defer c.poller.Touch(req.Owner)
		id, err := c.create(ctx, req, p)
		if err == nil {
			result = providers.CreateResult{Handle: id, ProviderID: providerIDPrefix + id, ImageID: p.image}
		}
		return err
	})
	return result, err
}

func (c *cloud) plan(ctx context.Context, req providers.CreateRequest) (p plan, err error) {
	if len(req.NICs) == 0 {
		return p, providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: a server needs at least one network; name one in the node or its group")
	}
	if p.server.Metadata.Tag, err = nova.NewTag(req.Owner, req.InstanceUID); err != nil {
		return p, err
	}
	var (
		size  flavor
		boots image
		own   []server
	)
	err = providers.CheckAll(
		func() (err error) { own, _, err = c.poller.Get(ctx, req.Owner); return err },
		func() (err error) { p.links, err = c.planPorts(ctx, req.NICs); return err },
		func() (err error) { size, err = c.flavor(ctx, req.Flavor); return err },
		func() (err error) { boots, err = c.image(ctx, string(c.spec.Image)); return err },
		func() error { return c.checkZone(ctx, req.Zone) },
	)
	for _, l := range p.links {
		if err == nil {
			err = c.checkPort(ctx, req, own, l)
		}
	}
	if err != nil {
		return p, err
	}
	p.image, p.server.Name, p.server.Flavor, p.server.Zone, p.server.ConfigDrive = boots.ID, req.Name, size.ID, req.Zone, ptr.Deref(c.spec.ConfigDrive, true)
	if p.server.Image = boots.ID; c.spec.BootFromVolume {
		p.server.Image, p.server.Root = "", []blockDevice{{
			Source: "image", Destination: "volume", Image: boots.ID, DeleteOnTermination: true,
			Size: max(nova.GiB(int64(req.Size.DiskSizeInMb)), boots.minGiB()), Type: c.volumeType(req.DiskType),
		}}
	}
	if req.Spread != nil {
		p.server.Metadata.ServerGroup = serverGroupName(req)
		if _, err := c.findServerGroup(ctx, req, own); err != nil {
			return p, err
		}
	}
	if req.DryRun {
		_, err = userData(req, nil)
		return p, cmp.Or(err, c.checkQuota(ctx, size, own))
	}
	return p, nil
}

// checkQuota is for a replacement, whose old server counts as gone.
func (c *cloud) checkQuota(ctx context.Context, size flavor, own []server) error {
	var limits struct {
		Absolute struct{ MaxTotalCores, TotalCoresUsed, MaxTotalRAMSize, TotalRAMUsed int64 }
	}
	if err := c.do(ctx, call{what: "read the quota", service: compute, path: "limits", key: "limits", into: &limits}); err != nil {
		return err
	}
	l, vcpus, ram := limits.Absolute, int64(size.VCPUs), int64(size.RAM)
	for _, s := range own {
		vcpus, ram = vcpus-int64(s.Flavor.VCPUs), ram-int64(s.Flavor.RAM)
	}
	if l.MaxTotalCores >= 0 && l.TotalCoresUsed+vcpus > l.MaxTotalCores || l.MaxTotalRAMSize >= 0 && l.TotalRAMUsed+ram > l.MaxTotalRAMSize {
		return providers.Invalidf(v1alpha1.ReasonQuotaExceeded, "a server of the flavor %s would exceed the project's quota of %d vCPUs and %d MiB; raise it", size.Name, l.MaxTotalCores, l.MaxTotalRAMSize)
	}
	return nil
}

func userData(req providers.CreateRequest, addresses [][]netip.Prefix) ([]byte, error) {
	data, err := req.Boot(providers.BootFacts{Addresses: addresses})
	return data.UserData, cmp.Or(err, nova.CheckUserData("Nova", data.UserData))
}

// create makes the ports, and sends the request once: there is no idempotency key.
func (c *cloud) create(ctx context.Context, req providers.CreateRequest, p plan) (_ string, err error) {
	var addresses [][]netip.Prefix
	for _, l := range p.links {
		created, err := c.createPort(ctx, req, l)
		if err != nil {
			return "", err
		}
		p.server.Networks, addresses = append(p.server.Networks, serverPort{created.ID}), append(addresses, l.addresses(created))
	}
	if p.server.UserData, err = userData(req, addresses); err != nil {
		return "", err
	}
	var body struct {
		Server serverRequest `json:"server"`
		Hints  struct {
			Group string `json:"group"`
		} `json:"os:scheduler_hints,omitzero"`
	}
	if body.Server = p.server; req.Spread != nil {
		c.spreading.Lock()
		defer c.spreading.Unlock()
		if body.Hints.Group, err = c.ensureServerGroup(ctx, req); err != nil {
			return "", err
		}
	}
	var reply struct{ Server named }
	err = c.do(ctx, call{what: "create server " + req.Name, service: compute, path: "servers", body: body, into: &reply, creates: true, secret: string(p.server.UserData)})
	switch {
	case statusOf(err) == http.StatusBadRequest:
		return "", message.Reclassify(err, providers.Invalid, v1alpha1.ReasonInvalidSpec, "check the node's sizes and zone, and the group's image")
	case err == nil && reply.Server.ID == "":
		return "", message.Reclassify(unreadable("create server "+req.Name), providers.OutcomeUnknown, "", "it may have been created")
	}
	return reply.Server.ID, err
}
