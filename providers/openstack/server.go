package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/nova"
	"github.com/managednode/operator/providers/internal/poll"
)

const (
	verifyResize = "VERIFY_RESIZE"
	// softDeleted is in no list, and keeps its ports and volumes until the cloud reclaims it.
	softDeleted = "SOFT_DELETED"
)

type server struct {
	ID, Name, Status, HostID string
	Project                  string `json:"tenant_id"`
	Created, Updated         time.Time
	TaskState                string `json:"OS-EXT-STS:task_state"`
	PowerState               int    `json:"OS-EXT-STS:power_state"`
	Zone                     string `json:"OS-EXT-AZ:availability_zone"`
	LaunchedAt               string `json:"OS-SRV-USG:launched_at"`
	Locked                   bool
	Metadata                 metadata
	// Image is an object, or "" for a server that boots from a volume.
	Image  json.RawMessage
	Flavor struct {
		Name             string `json:"original_name"`
		VCPUs, RAM, Disk int32
	}
	Fault     struct{ Message string }
	Addresses map[string][]struct{ Addr string }
	Volumes   []attachment `json:"os-extended-volumes:volumes_attached"`
	// root is the volume that the server boots from, if Cinder has it. unread is why that, or the fault, could not be read.
	root   volume
	unread error
}

type attachment struct {
	ID                  string
	DeleteOnTermination bool `json:"delete_on_termination"`
}

// metadata is our part of a server's metadata.
type metadata struct {
	nova.Tag
	// Adopted is the provider ID of a server that Adopt has tagged.
	Adopted string `json:"managednode_adopted,omitempty"`
	// ServerGroup is the name of the one that the server was created in.
	ServerGroup string `json:"managednode_server_group,omitempty"`
}

// providerState leads to what a server leaves behind. Its form must never change.
type providerState struct {
	Server string `json:"server,omitempty"`
	// Root is the volume that is to go with the server. Nova gives it no name, so only this shows that it is ours.
	Root        string `json:"root,omitempty"`
	ServerGroup string `json:"serverGroup,omitempty"`
}

func parseProviderState(text string) (state providerState) {
	_ = json.Unmarshal([]byte(text), &state) // It is empty for a restored object.
	return state
}

func (p providerState) String() string {
	text, _ := json.Marshal(p) // Strings always marshal.
	return string(text)
}

// listServers is the poller's source.
func (s *session) listServers(ctx context.Context) (map[string][]server, error) {
	all, err := list[server](ctx, s.client, compute, "servers/detail", "servers", nil)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s server) bool {
		return !s.Metadata.Present() || s.Status == nova.Deleted || s.Status == softDeleted
	})
	slices.SortFunc(all, func(a, b server) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	all, err = s.withRoots(ctx, slices.CompactFunc(all, func(a, b server) bool { return a.ID == b.ID }))
	if providers.KindOf(err) == providers.Throttled {
		return nil, err
	}
	tagged := map[string][]server{}
	for _, srv := range all {
		if srv.bootsFromVolume() {
			srv.unread = err
		}
		// The list has no fault for a server that never got a host.
		if srv.Status == nova.Error && srv.LaunchedAt == "" && srv.Fault.Message == "" {
			whole, err := get[server](ctx, s.client, compute, "server", srv.ID)
			if srv.unread = cmp.Or(srv.unread, err); whole != nil {
				srv.Fault = whole.Fault
			}
		}
		key := nova.Digest(srv.Metadata.Owner())
		tagged[key] = append(tagged[key], srv)
	}
	return tagged, nil
}

var firstDevice = regexp.MustCompile(`^/dev/(x?v|s)da$`)

// withRoots finds the root volumes, in one list.
func (s *session) withRoots(ctx context.Context, servers []server) ([]server, error) {
	if !slices.ContainsFunc(servers, server.bootsFromVolume) {
		return servers, nil
	}
	volumes, err := s.listVolumes(ctx)
	byID := map[string]volume{}
	for _, v := range volumes {
		byID[v.ID] = v
	}
	for i, srv := range servers {
		for _, attached := range srv.Volumes {
			first := slices.ContainsFunc(byID[attached.ID].Attachments, func(a volumeAttachment) bool { return a.Server == srv.ID && firstDevice.MatchString(a.Device) })
			if srv.bootsFromVolume() && (first || len(srv.Volumes) == 1) {
				servers[i].root = byID[attached.ID]
			}
		}
	}
	return servers, err
}

func (s server) bootsFromVolume() bool { return string(s.Image) == `""` }

func (s server) providerID() string { return cmp.Or(s.Metadata.Adopted, providerIDPrefix+s.ID) }

func (s server) power() providers.Power {
	const shutDown = 4
	if s.Status == verifyResize && s.PowerState == shutDown {
		return providers.Stopped
	}
	return nova.Power(s.Status)
}

// building includes the moment in which Nova shows a failure, and has yet to record its cause.
func (s server) building(now time.Time) bool {
	unexplained := s.Status == nova.Error && s.LaunchedAt == "" && s.Fault.Message == ""
	return s.Status == nova.Build && now.Sub(s.Updated) < poll.StalledAfter || unexplained && now.Sub(s.Updated).Abs() < 10*time.Second
}

func (s server) changing(now time.Time) bool {
	limit := poll.StalledAfter
	if strings.HasPrefix(s.TaskState, "powering-") || strings.HasPrefix(s.TaskState, "reboot") {
		limit = powerStalledAfter
	}
	since, unknown := time.Parse("2006-01-02T15:04:05", s.root.Updated)
	growing := s.root.Status == "extending" && (unknown != nil || now.Sub(since) < poll.StalledAfter)
	return growing || s.building(now) || s.TaskState != "" && now.Sub(s.Updated) < limit
}

// abandonedRoot matches the only record of a root volume that took too long. Cinder refuses Nova's one attempt to delete it.
var abandonedRoot = regexp.MustCompile(`Volume ([-0-9a-f]{36}) did not finish being created`)

func (c *cloud) machine(s server, region string) *providers.Machine {
	m := &providers.Machine{
		Owner: s.Metadata.Owner(), InstanceUID: s.Metadata.InstanceUID, ProviderID: s.providerID(), SystemUUID: s.ID, Power: s.power(), Adopted: s.Metadata.Adopted != "",
		Size:   v1alpha1.Size{VCPUs: s.Flavor.VCPUs, MemorySizeInMb: s.Flavor.RAM, DiskSizeInMb: s.Flavor.Disk << 10},
		Flavor: flavorName(s.Flavor.Name), Zone: s.Zone, Host: s.HostID, Location: fmt.Sprintf("%s/%s/%s", region, s.Zone, s.Name),
		Resizing: v1alpha1.Resizing{Cold: true, Disk: s.bootsFromVolume()}, NeverRan: s.LaunchedAt == "",
	}
	state := providerState{Server: s.ID, ServerGroup: s.Metadata.ServerGroup}
	if s.bootsFromVolume() {
		m.Size.DiskSizeInMb = s.root.Size << 10
	}
	if slices.Contains(s.Volumes, attachment{s.root.ID, true}) {
		state.Root = s.root.ID
	}
	if found := abandonedRoot.FindStringSubmatch(s.Fault.Message); found != nil && m.NeverRan && !m.Adopted {
		state.Root = found[1]
	}
	if m.ProviderState = state.String(); state.Root != "" || !s.bootsFromVolume() {
		m.Disks = []v1alpha1.ActualDisk{{Name: "root", SizeInMb: int64(m.Size.DiskSizeInMb)}}
	}
	if s.Status == verifyResize {
		m.Size = v1alpha1.Size{} // The new size does not count until Resize has confirmed it.
	}
	for _, addresses := range s.Addresses {
		for _, a := range addresses {
			if addr, err := netip.ParseAddr(a.Addr); err == nil {
				m.Addresses = append(m.Addresses, addr)
			}
		}
	}
	if slices.SortFunc(m.Addresses, netip.Addr.Compare); m.Power == providers.Broken {
		m.Fault = c.fault(s)
	}
	return m
}

// fault goes by the message, since Nova gives each of these the code 500.
func (c *cloud) fault(s server) *providers.Error {
	detail := c.redact(cmp.Or(s.Fault.Message, "Nova gives no reason"))
	noHost := strings.HasPrefix(detail, "No valid host")
	switch {
	case s.LaunchedAt != "":
	case noHost && s.Metadata.ServerGroup != "":
		return &providers.Error{Kind: providers.SoldOut, Reason: v1alpha1.ReasonSpreadNotMet, Message: fmt.Sprintf(
			"Nova found no host for the flavor %s in the server group %s (%s). If each host has a member, add a host, or set spec.spread.required: false on the members", s.Flavor.Name, s.Metadata.ServerGroup, detail)}
	case noHost:
		return providers.Errorf(providers.SoldOut, "Nova found no host for the flavor %s (%s)", s.Flavor.Name, detail)
	case overQuota.MatchString(s.Fault.Message):
		return &providers.Error{Kind: providers.Exhausted, Reason: v1alpha1.ReasonQuotaExceeded, Message: fmt.Sprintf("Nova could not build the server (%s); raise the project's quota", detail)}
	}
	return &providers.Error{Kind: providers.Failed, Reason: v1alpha1.ReasonMachineFailed, Message: fmt.Sprintf("server %s is in the state %s (%s)", s.ID, s.Status, detail)}
}
