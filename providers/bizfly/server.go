package bizfly

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
	"github.com/managednode/operator/providers/internal/poll"
)

// server is what we keep of a server's body.
type server struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Status    string `json:"status"`
	TaskState string `json:"OS-EXT-STS:task_state"`
	// Available is false during an action, and absent from older bodies.
	Available *bool        `json:"is_available"`
	Locked    bool         `json:"locked"`
	Created   string       `json:"created"`
	Updated   string       `json:"updated"`
	Zone      string       `json:"OS-EXT-AZ:availability_zone"`
	Tag       ownershipTag `json:"metadata"`
	Flavor    struct {
		Name      string `json:"name"`
		VCPUs     int32  `json:"vcpus"`
		MemoryMiB int32  `json:"ram"`
	} `json:"flavor"`
	Addresses struct {
		LAN   []address `json:"LAN"`
		WANv4 []address `json:"WAN_V4"`
		WANv6 []address `json:"WAN_V6"`
	} `json:"ip_addresses"`
	Disks []attachedDisk `json:"os-extended-volumes:volumes_attached"`
}

type address struct {
	Text string `json:"addr"`
}

type attachedDisk struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	GiB  int32  `json:"size"`
	Role string `json:"attached_type"`
}

// decodeServer reads no further than the ownership tag of someone else's server, whose body must not be able to fail a list.
func decodeServer(body json.RawMessage) (s server, ok bool) {
	var head struct {
		ID     string       `json:"id"`
		Status string       `json:"status"`
		Tag    ownershipTag `json:"metadata"`
	}
	_ = json.Unmarshal(body, &head) // A field of another type is skipped, and is no ownership tag.
	if !head.Tag.Present() {
		return server{ID: head.ID, Status: head.Status}, head.ID != ""
	}
	err := json.Unmarshal(body, &s)
	return s, err == nil && s.ID != ""
}

// listServers is the poller's source. It has no gate: the poller paces itself.
func (s *session) listServers(ctx context.Context) (map[string][]server, error) {
	const what = "list the servers"
	var bodies []json.RawMessage
	if status, err := s.do(ctx, call{what: what, method: http.MethodGet, path: "servers", into: &bodies}); status == http.StatusNotFound {
		return nil, message.Reclassify(err, providers.Unavailable, "", "")
	} else if err != nil {
		return nil, err
	} else if bodies == nil {
		return nil, unreadable(what)
	}
	tagged := map[string][]server{}
	for _, body := range bodies {
		srv, ok := decodeServer(body)
		if !ok {
			return nil, unreadable(what)
		}
		if key := nova.Digest(srv.Tag.Owner()); srv.Tag.Present() && srv.Status != nova.Deleted {
			tagged[key] = append(tagged[key], srv)
		}
	}
	for _, servers := range tagged {
		slices.SortFunc(servers, func(a, b server) int { return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.ID, b.ID)) })
	}
	return tagged, nil
}

func serverPath(id string) string { return "servers/" + url.PathEscape(id) }

// readServer returns nil for a server that is gone.
func (s *session) readServer(ctx context.Context, id string) (*server, error) {
	what := "read server " + id
	var body json.RawMessage
	if err := s.read(ctx, call{what: what, path: serverPath(id), into: &body}); providers.KindOf(err) == providers.NotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	switch srv, ok := decodeServer(body); {
	case !ok || srv.ID != id:
		return nil, unreadable(what)
	case srv.Status == nova.Deleted:
		return nil, nil
	default:
		return &srv, nil
	}
}

func (s server) building() bool { return s.Status == nova.Build }

func (s server) power() providers.Power { return nova.Power(s.Status) }

// changing treats an unknown status as transient, until the server has had it for too long.
func (s server) changing(now time.Time) bool {
	if updated, err := time.Parse(time.RFC3339, s.Updated); err == nil && now.Sub(updated) > poll.StalledAfter {
		return false
	}
	return s.TaskState != "" || s.power() == providers.Running && (s.Status != nova.Active || s.Available != nil && !*s.Available)
}

// rootDisk returns the disk that came with the server, or the zero value. The cloud's word
// "rootdisk" is taken only where it is unambiguous: a bootable disk of someone else's might have it too.
func (s server) rootDisk(state providerState) attachedDisk {
	disks := slices.DeleteFunc(slices.Clone(s.Disks), func(d attachedDisk) bool {
		if state.Root != "" {
			return d.ID != state.Root
		}
		return d.Role != "rootdisk"
	})
	if len(disks) != 1 {
		return attachedDisk{}
	}
	return disks[0]
}

func (s server) machine(region string, last providerState) *providers.Machine {
	state := last.at(s)
	m := &providers.Machine{
		Owner: s.Tag.Owner(), InstanceUID: s.Tag.InstanceUID, ProviderID: providerIDPrefix + s.ID, SystemUUID: s.ID, Power: s.power(),
		Size:   v1alpha1.Size{VCPUs: s.Flavor.VCPUs, MemorySizeInMb: s.Flavor.MemoryMiB, DiskSizeInMb: s.rootDisk(state).GiB << 10},
		Flavor: s.Flavor.Name, Zone: s.Zone, Location: fmt.Sprintf("%s/%s/%s", region, s.Zone, s.Name), ProviderState: state.String(),
		Resizing: v1alpha1.Resizing{Cold: true, Disk: s.rootDisk(state).ID != ""},
	}
	if root := s.rootDisk(state); root.ID != "" {
		m.Disks = []v1alpha1.ActualDisk{{Name: "root", SizeInMb: int64(root.GiB) << 10}}
	}
	if s.Tag.Size == sizeText(s.Flavor.VCPUs, s.Flavor.MemoryMiB) {
		m.Flavor = s.Tag.Flavor
	}
	for _, a := range slices.Concat(s.Addresses.LAN, s.Addresses.WANv4, s.Addresses.WANv6) {
		if addr, err := netip.ParseAddr(a.Text); err == nil {
			m.Addresses = append(m.Addresses, addr)
		}
	}
	if m.Power == providers.Broken {
		m.Fault = &providers.Error{
			Kind: providers.Failed, Reason: v1alpha1.ReasonMachineFailed,
			Message: fmt.Sprintf("server %s stays in the state %s; ask Bizfly's support why, or replace the node", s.ID, s.Status),
		}
	}
	return m
}

// ownershipTag is our part of a server's metadata. The rest is never decoded: it has BKE's cluster token.
type ownershipTag struct {
	nova.Tag
	// Flavor is the name that was requested, which the cloud does not return. It is valid while the server has Size.
	Flavor string `json:"managednode_flavor"`
	Size   string `json:"managednode_size"`
}

func sizeText(vcpus, memoryMiB int32) string { return fmt.Sprintf("%dx%d", vcpus, memoryMiB) }

// metadata returns the group's tags and the ownership tag.
func (c *cloud) metadata(req providers.CreateRequest, o v1alpha1.Offering) (map[string]string, error) {
	if _, err := nova.NewTag(req.Owner, req.InstanceUID); err != nil {
		return nil, err
	}
	metadata := map[string]string{
		"managednode_cluster": req.Owner.Cluster, "managednode_name": req.Owner.Name, "managednode_incarnation": req.InstanceUID,
		"managednode_flavor": o.Name, "managednode_size": sizeText(o.VCPUs, o.MemorySizeInMb),
	}
	for _, tag := range c.spec.Tags {
		metadata[tag.Key] = tag.Value
	}
	return metadata, c.checkMetadata()
}

// reserved ignores case, as encoding/json does when the ownership tag is read back.
func reserved(key string) bool {
	key = strings.ToLower(key)
	return strings.HasPrefix(key, "managednode_") || strings.HasPrefix(key, "bke_") ||
		slices.Contains([]string{"bizfly_cloud_service", "kubernetes_version", "category", "os_type", "network_plan"}, key)
}

// checkMetadata is not part of Open, so that a bad tag or token never blocks a deletion.
func (c *cloud) checkMetadata() error {
	for i, tag := range c.spec.Tags {
		switch field := fmt.Sprintf("tags[%d]", i); {
		case reserved(tag.Key):
			return invalid(v1alpha1.ReasonInvalidSpec, field+".key", "%q is reserved for the operator or for Bizfly; choose another key", tag.Key)
		case len(tag.Key) > nova.MaxMetadata || len(tag.Value) > nova.MaxMetadata:
			return invalid(v1alpha1.ReasonInvalidSpec, field, "the key or the value is longer than %d bytes; shorten it", nova.MaxMetadata)
		}
	}
	if bke := c.spec.BKE; bke != nil && (c.clusterToken == "" || len(c.clusterToken) > nova.MaxMetadata) {
		return invalid(v1alpha1.ReasonInvalidCredentials, "bke.tokenSecret", "Secret %s needs the cluster's token, of at most %d bytes, under the key token", bke.TokenSecret, nova.MaxMetadata)
	}
	return nil
}
