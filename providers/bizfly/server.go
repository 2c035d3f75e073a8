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
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

const (
	statusBuild   = "BUILD"
	statusActive  = "ACTIVE"
	statusError   = "ERROR"
	statusDeleted = "DELETED"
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
	if !head.Tag.present() {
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
		if key := ownerDigest(srv.Tag.owner()); srv.Tag.present() && srv.Status != statusDeleted {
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
	case srv.Status == statusDeleted:
		return nil, nil
	default:
		return &srv, nil
	}
}

func (s server) building() bool { return s.Status == statusBuild }

func (s server) power() providers.Power {
	switch s.Status {
	case statusError, statusBuild:
		return providers.Broken
	case "SHUTOFF", "SUSPENDED", "PAUSED", "SHELVED", "SHELVED_OFFLOADED":
		return providers.Stopped
	}
	return providers.Running
}

// changing treats an unknown status as transient, until the server has had it for too long.
func (s server) changing(now time.Time) bool {
	if updated, err := time.Parse(time.RFC3339, s.Updated); err == nil && now.Sub(updated) > stuckAfter {
		return false
	}
	return s.TaskState != "" || s.power() == providers.Running && (s.Status != statusActive || s.Available != nil && !*s.Available)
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
		Owner: s.Tag.owner(), InstanceUID: s.Tag.InstanceUID, ProviderID: providerIDPrefix + s.ID, SystemUUID: s.ID, Power: s.power(),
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
			Message: fmt.Sprintf("server %s is stuck in the state %s; ask Bizfly's support why, or replace the node", s.ID, s.Status),
		}
	}
	return m
}
