package bizfly

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"unicode/utf8"

	"github.com/go-logr/logr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const (
	minDiskGiB = 20
	// maxUserData is stock Nova's limit, which it applies after base64.
	maxUserData = 65535
)

// serverOrder is an item of a create's body. What the cloud might default to something costly is always sent.
type serverOrder struct {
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

// plan is an order as far as it can be prepared without changing anything.
type plan struct {
	order         serverOrder
	links         []link
	spare         []port
	providerState providerState
}

// Create implements providers.Cloud. The handle is the ID of a task: the server has none yet.
func (c *cloud) Create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (handle string, err error) {
	var exhausted error
	err = c.orders.Do(ctx, func() error {
		// The gate would pause every order of the account, though only this one may be too big.
		if exhausted = c.pauses.check(req, c.clock.Now()); exhausted != nil {
			return nil
		}
		if handle, err = c.create(ctx, req, commit); providers.KindOf(err) == providers.Exhausted {
			exhausted = c.pauses.start(req, typed("order a server", err), c.clock.Now())
			return nil
		}
		return err
	})
	return handle, cmp.Or(err, exhausted)
}

func (c *cloud) create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (handle string, err error) {
	if req.DryRun {
		if err := c.dryRun(ctx, req); err != nil {
			return "", err
		}
	}
	p, err := c.plan(ctx, req)
	if err != nil {
		return "", err
	}
	if req.DryRun && c.spec.BKE == nil {
		if err := checkBootData(req, p.links); err != nil {
			return "", err
		}
	}
	if err := commit(ctx, p.providerState.String()); err != nil {
		return "", err
	}
	defer c.poller.Touch(req.Owner)
	if err = c.complete(ctx, req, p); err == nil {
		handle, err = c.post(ctx, p.order)
	}
	// An unanswered order, this one or the one that it repeats, may still need the ports.
	if err != nil && providers.KindOf(err) != providers.OutcomeUnknown && req.ProviderState == "" {
		c.releasePorts(ctx, req.Owner)
	}
	return handle, err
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
	p := &plan{order: c.newOrder(req, offering, image.Image)}
	if p.order.Metadata, err = c.metadata(req, offering); err != nil {
		return nil, err
	}
	if p.links, err = c.resolveNICs(ctx, req.NICs); err != nil {
		return nil, err
	}
	if c.spec.BKE != nil {
		if err := c.checkEndpoints(); err != nil {
			return nil, err
		}
		maps.Copy(p.order.Metadata, c.joinMetadata(image.Version, p.links))
		if p.order.UserData, err = userData(joinScript(req.Join.Script)); err != nil {
			return nil, err
		}
	}
	if p.spare, err = c.sparePorts(ctx, req, p.links); err != nil {
		return nil, err
	}
	p.providerState, err = c.expectDisk(ctx, req, p.order.RootDisk.GiB)
	return p, err
}

func (c *cloud) newOrder(req providers.CreateRequest, offering v1alpha1.Offering, image string) serverOrder {
	o := serverOrder{
		Name: req.Name, Flavor: offering.Name, Category: offering.Category, Zone: req.Zone,
		SSHKey: c.spec.SSHKey, BillingPlan: c.spec.BillingPlan, NetworkPlan: c.spec.NetworkPlan,
		PublicIPv4: *c.spec.PublicIPv4, PublicIPv6: c.spec.PublicIPv6, Firewalls: c.spec.Firewalls,
	}
	o.OS.Type, o.OS.ID = "image", image
	o.RootDisk.GiB, o.RootDisk.Type, o.RootDisk.VolumeType = rootDiskGiB(req), cmp.Or(req.DiskType, c.spec.DiskType), c.spec.VolumeType
	return o
}

func rootDiskGiB(req providers.CreateRequest) int32 {
	return max(int32((int64(req.Size.DiskSizeInMb)+1023)/1024), minDiskGiB)
}

// complete gives the order its ports and boot data.
func (c *cloud) complete(ctx context.Context, req providers.CreateRequest, p *plan) error {
	boot := func(addresses []netip.Prefix) error {
		if c.spec.BKE != nil {
			return nil
		}
		data, err := req.Boot(addresses)
		if err == nil {
			p.order.UserData, err = userData(data.UserData)
		}
		return err
	}
	// What is too big without its addresses is not worth a port.
	if err := boot(nil); err != nil {
		return err
	}
	ports, err := c.providePorts(ctx, req.Owner, p.links, p.spare)
	if err != nil {
		return err
	}
	addresses := make([]netip.Prefix, len(ports))
	for i, port := range ports {
		p.order.Ports = append(p.order.Ports, port.ID)
		addresses[i] = netip.PrefixFrom(port.address(), p.links[i].vpc.subnetOf(port.address()).CIDR.Bits())
	}
	return boot(addresses)
}

func userData(data []byte) (string, error) {
	switch {
	case base64.StdEncoding.EncodedLen(len(data)) > maxUserData:
		return "", providers.Invalidf(v1alpha1.ReasonInvalidBootstrap,
			"the user data has %d bytes and Bizfly takes %d; shorten the group's spec.cloudInit", len(data), base64.StdEncoding.DecodedLen(maxUserData))
	case !utf8.Valid(data):
		return "", providers.Invalidf(v1alpha1.ReasonInvalidBootstrap, "Bizfly takes only text as user data; remove what is not UTF-8 from the group's spec.cloudInit")
	}
	return string(data), nil
}

// post sends the order, once: there is no idempotency key.
func (c *cloud) post(ctx context.Context, o serverOrder) (string, error) {
	what := fmt.Sprintf("order server %s as %s in %s", o.Name, o.Flavor, o.Zone)
	var reply struct {
		Tasks []string `json:"task_id"`
	}
	status, err := c.do(ctx, call{
		what: what, method: http.MethodPost, path: "servers", body: []serverOrder{o}, into: &reply, secrets: []string{o.UserData, c.clusterToken},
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
	return "", recast(err, providers.OutcomeUnknown, "", "the order may have been carried out")
}

// explain types the refusal of an order.
func (c *cloud) explain(ctx context.Context, status answer, refusal error) error {
	switch status {
	case http.StatusUnauthorized, http.StatusTooManyRequests:
		return refusal
	case http.StatusPaymentRequired:
		return recast(refusal, providers.Exhausted, v1alpha1.ReasonBalanceTooLow, "")
	case http.StatusForbidden, http.StatusRequestEntityTooLarge:
		// These are Nova's for a quota. The account has just made ports, so a missing right is less likely.
		return recast(refusal, providers.Exhausted, v1alpha1.ReasonQuotaExceeded, "raise the project's quota, or give the account the right to create servers")
	}
	if err := c.checkSettings(ctx); providers.KindOf(err) == providers.Invalid {
		return err
	}
	switch status {
	case http.StatusBadRequest:
		// The group's settings resolve, so what is left is the node's own.
		return recast(refusal, providers.Invalid, v1alpha1.ReasonInvalidSpec, "check this node's name, diskSizeInMb, diskType and networks")
	case http.StatusConflict:
		return recast(refusal, providers.SoldOut, "", "")
	}
	return recast(refusal, providers.Failed, "", "")
}

// releasePorts frees a refused order's addresses at once. What it misses is left to CollectGarbage.
func (s *session) releasePorts(ctx context.Context, owner providers.Owner) {
	ports, err := s.ownPorts(ctx, owner)
	if err == nil {
		err = s.deletePorts(ctx, slices.DeleteFunc(ports, func(p port) bool { return p.Server != "" }))
	}
	if err != nil {
		logr.FromContextOrDiscard(ctx).Info("Leaving the network interfaces of a refused order for later", "reason", err.Error())
	}
}
