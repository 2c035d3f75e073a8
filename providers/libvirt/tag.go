package libvirt

import (
	"context"
	"encoding/xml"
	"maps"
	"slices"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const tagNamespace = "https://" + v1alpha1.Group + "/libvirt"

// tag is the domain's metadata. Machines keep it for life, so its names must never change.
type tag struct {
	XMLName     xml.Name
	Cluster     string `xml:"cluster,attr"`
	Name        string `xml:"name,attr"`
	InstanceUID string `xml:"instanceUID,attr"`
	// Domain is the domain's UUID. A copy of the domain has another, and is not ours.
	Domain string `xml:"domain,attr"`
	// Pool is the UUID of the storage pool. Root is the root disk's volume there, and Device its name in the domain.
	Pool   string `xml:"pool,attr"`
	Root   string `xml:"root,attr"`
	Device string `xml:"device,attr"`
	// Base is the volume that has yet to be copied to Root. It is cleared once the copy is whole.
	Base       string   `xml:"base,attr,omitempty"`
	Firmware   string   `xml:"firmware,attr,omitempty"`
	Adopted    bool     `xml:"adopted,attr,omitempty"`
	UserDataID string   `xml:"userData,attr,omitempty"`
	Wiped      bool     `xml:"wiped,attr,omitempty"`
	Declared   []string `xml:"address"`
	// Metadata and NetworkConfig are the boot data that is not secret, from which the ISO is rebuilt without user data.
	Metadata      string `xml:"metaData,omitempty"`
	NetworkConfig string `xml:"networkConfig,omitempty"`
}

func (t tag) owner() providers.Owner { return providers.Owner{Cluster: t.Cluster, Name: t.Name} }

// The volumes beside the root disk, which an adopted machine does not have.
func (t tag) iso() string { return t.Root + "-cidata.iso" }
func (t tag) log() string { return t.Root + "-console.log" }

// owns reports whether a volume of the tag's pool is the machine's. virtlogd rotates a log to names with a further suffix.
func (t tag) owns(volume string) bool {
	return volume == t.Root || !t.Adopted && (volume == t.iso() || strings.HasPrefix(volume, t.log()))
}

func (t tag) text(namespace string) string {
	t.XMLName = xml.Name{Space: namespace, Local: "managednode"}
	text, _ := xml.Marshal(t) // Strings and booleans always marshal.
	return string(text)
}

// readTag returns the zero value for a domain that has none.
func (c *connection) readTag(d golibvirt.Domain) (t tag, err error) {
	text, err := c.DomainGetMetadata(d, int32(golibvirt.DomainMetadataElement), []string{tagNamespace}, golibvirt.DomainAffectCurrent)
	if is(err, golibvirt.ErrNoDomainMetadata, golibvirt.ErrNoDomain) {
		return tag{}, nil
	}
	if err != nil || xml.Unmarshal([]byte(text), &t) != nil || t.Domain != uuid.UUID(d.UUID).String() {
		return tag{}, err
	}
	return t, nil
}

func (c *connection) writeTag(d golibvirt.Domain, t tag) error {
	active, err := c.DomainIsActive(d)
	if err != nil {
		return err
	}
	flags := golibvirt.DomainAffectConfig
	if active == 1 {
		flags |= golibvirt.DomainAffectLive
	}
	return c.DomainSetMetadata(d, int32(golibvirt.DomainMetadataElement), []string{t.text("")}, []string{"managednode"}, []string{tagNamespace}, flags)
}

// ownerOf reads a domain's tag into the index, unless it is there and need not be fresh.
func (h *host) ownerOf(c *connection, d golibvirt.Domain, fresh bool) (providers.Owner, error) {
	h.mu.Lock()
	owner, known := h.owners[d.UUID]
	h.mu.Unlock()
	if known && !fresh {
		return owner, nil
	}
	t, err := c.readTag(d)
	if err != nil {
		return owner, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.owners[d.UUID] = t.owner()
	return t.owner(), nil
}

// index brings the index in line with the host's list of domains.
func (h *host) index(c *connection, fresh bool) error {
	h.mu.Lock()
	gone := maps.Clone(h.owners)
	h.mu.Unlock()
	domains, _, err := c.ConnectListAllDomains(1, 0)
	if err != nil {
		return err
	}
	for _, d := range domains {
		if _, err := h.ownerOf(c, d, fresh); err != nil {
			return err
		}
		delete(gone, d.UUID)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for id := range gone {
		delete(h.owners, id)
		delete(h.reports, id)
	}
	return nil
}

// indexed returns the domains of the owners that match, as last seen.
func (h *host) indexed(ctx context.Context, match func(providers.Owner) bool) map[golibvirt.UUID]providers.Owner {
	_, _ = h.connection(ctx) // The first connection fills the index.
	h.mu.Lock()
	defer h.mu.Unlock()
	found := map[golibvirt.UUID]providers.Owner{}
	for id, owner := range h.owners {
		if match(owner) {
			found[id] = owner
		}
	}
	return found
}

func (h *host) domainsOf(ctx context.Context, owner providers.Owner) []golibvirt.UUID {
	return slices.Collect(maps.Keys(h.indexed(ctx, func(other providers.Owner) bool { return other == owner })))
}
