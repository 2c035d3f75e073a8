package bizfly

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"unicode/utf8"

	"github.com/go-logr/logr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
)

const minDiskGiB = 20

// serverRequest is an item of a create's body. What the cloud might default to something costly is always sent.
type serverRequest struct {
	Name     string `json:"name"`
	Flavor   string `json:"flavor"`
	Category string `json:"type"`
	Zone     string `json:"availability_zone"`
	OS       struct {
		Type string `json:"type"`
		ID   string `json:"id"`
	} `json:"os"`
	RootDisk struct {
		GiB        int32         `json:"size"`
		Type       string        `json:"type,omitempty"`
		VolumeType v1alpha1.Name `json:"volume_type,omitempty"`
	} `json:"rootdisk"`
	SSHKey      string             `json:"sshkey,omitempty"`
	Password    bool               `json:"password"`
	BillingPlan string             `json:"billing_plan"`
	NetworkPlan string             `json:"network_plan"`
	PublicIPv4  bool               `json:"is_created_wan"`
	PublicIPv6  bool               `json:"ipv6"`
	Ports       []string           `json:"network_interfaces"`
	Firewalls   []v1alpha1.CloudID `json:"firewalls,omitempty"`
	// UserData is plain text. The gateway does the encoding.
	UserData string            `json:"user_data"`
	Metadata map[string]string `json:"metadata"`
}

// plan is a create call as far as it can be prepared without changing anything.
type plan struct {
	imageID       string
	request       serverRequest
	links         []link
	spare         []port
	providerState providerState
}

// Create implements providers.Cloud. The handle is the ID of a task: the server has none yet.
func (c *cloud) Create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (result providers.CreateResult, err error) {
	demand := gate.Demand{
		VCPUs: req.Size.VCPUs, MemoryMiB: req.Size.MemorySizeInMb, DiskGiB: rootDiskGiB(req), DiskType: req.DiskType, NICs: len(req.NICs),
	}
	err = c.creates.Create(ctx, &c.quota, demand, func() (err error) {
		result, err = c.create(ctx, req, commit)
		return err
	})
	return result, err
}

func (c *cloud) create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (result providers.CreateResult, err error) {
	if req.DryRun {
		if err := c.dryRun(ctx, req); err != nil {
			return result, err
		}
	}
	p, err := c.plan(ctx, req)
	if err != nil {
		return result, err
	}
	if req.DryRun {
		return result, c.render(req, p, sampleAddresses(p.links))
	}
	if err := commit(ctx, p.providerState.String()); err != nil {
		return result, err
	}
	defer c.poller.Touch(req.Owner)
	if err = c.complete(ctx, req, p); err == nil {
		result.Handle, err = c.post(ctx, p.request)
	}
	// An unanswered call, this one or the one that it repeats, may still need the ports.
	if err != nil && providers.KindOf(err) != providers.OutcomeUnknown && req.ProviderState == "" {
		c.releasePorts(ctx, req.Owner)
	}
	result.ImageID = p.imageID
	return result, err
}

func (c *cloud) plan(ctx context.Context, req providers.CreateRequest) (*plan, error) {
	offering, err := c.offeringFor(ctx, req)
	if err != nil {
		return nil, err
	}
	image, err := c.image(ctx)
	if err != nil {
		return nil, err
	}
	p := &plan{request: c.newRequest(req, offering, image.Image), imageID: image.Image}
	if p.request.Metadata, err = c.metadata(req, offering); err != nil {
		return nil, err
	}
	if len(req.NICs) == 0 {
		return nil, providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: a server needs at least one VPC; name one in the node or its group")
	}
	if p.links, err = c.resolveNICs(ctx, req.NICs); err != nil {
		return nil, err
	}
	if c.spec.BKE != nil {
		if err := c.checkEndpoints(); err != nil {
			return nil, err
		}
		maps.Copy(p.request.Metadata, c.joinMetadata(image.Version, p.links))
		if p.request.UserData, err = userData(joinScript(req.Join.Script)); err != nil {
			return nil, err
		}
	}
	if p.spare, err = c.sparePorts(ctx, req, p.links); err != nil {
		return nil, err
	}
	p.providerState, err = c.expectDisk(ctx, req, p.request.RootDisk.GiB)
	return p, err
}

func (c *cloud) newRequest(req providers.CreateRequest, offering v1alpha1.Offering, image string) serverRequest {
	o := serverRequest{
		Name: req.Name, Flavor: offering.Name, Category: offering.Category, Zone: req.Zone,
		SSHKey: c.spec.SSHKey, BillingPlan: cmp.Or(billingPlans[req.CapacityType], c.spec.BillingPlan), NetworkPlan: cmp.Or(req.NetworkPlan, c.spec.NetworkPlan),
		PublicIPv4: *c.spec.PublicIPv4, PublicIPv6: c.spec.PublicIPv6, Firewalls: c.spec.Firewalls,
	}
	o.OS.Type, o.OS.ID = "image", image
	o.RootDisk.GiB, o.RootDisk.Type, o.RootDisk.VolumeType = rootDiskGiB(req), cmp.Or(req.DiskType, c.spec.DiskType), c.spec.VolumeType
	return o
}

func rootDiskGiB(req providers.CreateRequest) int32 {
	return max(int32((int64(req.Size.DiskSizeInMb)+1023)/1024), minDiskGiB)
}

// complete gives the request its ports and boot data.
func (c *cloud) complete(ctx context.Context, req providers.CreateRequest, p *plan) error {
	// Fail before creating ports if the user data is already too big without their addresses.
	if err := c.render(req, p, nil); err != nil {
		return err
	}
	ports, err := c.ensurePorts(ctx, req.Owner, p.links, p.spare)
	if err != nil {
		return err
	}
	addresses := make([][]netip.Prefix, len(ports))
	for i, port := range ports {
		p.request.Ports = append(p.request.Ports, port.ID)
		addresses[i] = []netip.Prefix{netip.PrefixFrom(port.address(), p.links[i].vpc.subnetOf(port.address()).CIDR.Bits())}
	}
	return c.render(req, p, addresses)
}

// render puts the boot data in the request. On BKE it has the join script already.
func (c *cloud) render(req providers.CreateRequest, p *plan, addresses [][]netip.Prefix) error {
	if c.spec.BKE != nil {
		return nil
	}
	data, err := req.Boot(providers.BootFacts{Addresses: addresses})
	if err == nil {
		p.request.UserData, err = userData(data.UserData)
	}
	return err
}

func userData(data []byte) (string, error) {
	if err := nova.CheckUserData("Bizfly", data); err != nil {
		return "", err
	}
	if !utf8.Valid(data) {
		return "", providers.Invalidf(v1alpha1.ReasonInvalidBootstrap, "Bizfly takes only text as user data; remove what is not UTF-8 from the group's spec.cloudInit")
	}
	return string(data), nil
}

// post sends the request, once: there is no idempotency key.
func (c *cloud) post(ctx context.Context, o serverRequest) (string, error) {
	what := fmt.Sprintf("create server %s as %s in %s", o.Name, o.Flavor, o.Zone)
	var reply struct {
		Tasks []string `json:"task_id"`
	}
	status, err := c.do(ctx, call{
		what: what, method: http.MethodPost, path: "servers", body: []serverRequest{o}, into: &reply, secrets: []string{o.UserData, c.clusterToken},
	})
	switch {
	case err == nil && len(reply.Tasks) > 0 && reply.Tasks[0] != "":
		return reply.Tasks[0], nil
	case err == nil:
		err = unreadable(what)
	case status == unsent:
		return "", err
	case status.refused():
		return "", c.explain(ctx, status, err)
	}
	return "", message.Reclassify(err, providers.OutcomeUnknown, "", "the server may have been created")
}

// explain classifies the refusal of a create call.
func (c *cloud) explain(ctx context.Context, status callStatus, refusal error) error {
	switch status {
	case http.StatusUnauthorized, http.StatusTooManyRequests:
		return refusal
	case http.StatusPaymentRequired:
		return message.Reclassify(refusal, providers.Exhausted, v1alpha1.ReasonBalanceTooLow, "")
	case http.StatusForbidden, http.StatusRequestEntityTooLarge:
		// Nova uses these for a quota. The account has just created ports, so a missing permission is less likely.
		return message.Reclassify(refusal, providers.Exhausted, v1alpha1.ReasonQuotaExceeded, "raise the project's quota, or allow the account to create servers")
	}
	if err := c.checkSettings(ctx); providers.KindOf(err) == providers.Invalid {
		return err
	}
	switch status {
	case http.StatusBadRequest:
		// The group's settings resolve, so the mistake is in the node's.
		return message.Reclassify(refusal, providers.Invalid, v1alpha1.ReasonInvalidSpec, "check this node's name, diskSizeInMb, diskType and networks")
	case http.StatusConflict:
		return message.Reclassify(refusal, providers.SoldOut, "", "")
	}
	return message.Reclassify(refusal, providers.Failed, "", "")
}

// releasePorts frees the addresses of a refused create call at once. What it misses is left to CollectGarbage.
func (s *session) releasePorts(ctx context.Context, owner providers.Owner) {
	ports, err := s.ownPorts(ctx, owner)
	if err == nil {
		err = s.deletePorts(ctx, slices.DeleteFunc(ports, func(p port) bool { return p.Server != "" }))
	}
	if err != nil {
		logr.FromContextOrDiscard(ctx).Info("Leaving the network interfaces of a refused create call for later", "reason", err.Error())
	}
}
