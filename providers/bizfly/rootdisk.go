package bizfly

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// providerState says which root disks are ours, since those have no ownership tag.
type providerState struct {
	// Name is the server's as it was requested, and so its Node's and the prefix of its root disk's.
	Name string `json:"name,omitempty"`

	// Until a server is seen, a disk may be ours if it has the root disk's name and size, is not among
	// Others, and was made soon after RequestedAt. Resent says that there may be two. None of this is proof.
	Others      []string  `json:"others,omitempty"`
	DiskGiB     int32     `json:"diskGiB,omitempty"`
	RequestedAt time.Time `json:"orderedAt,omitzero"`
	Resent      bool      `json:"resent,omitempty"`

	// From then on only IDs count. Root was the boot disk of a server with our tag, which proves that it is ours.
	// Unproven disks matched only by name, or were among several bootable disks. They are reported and never deleted.
	Server   string   `json:"server,omitempty"`
	Root     string   `json:"root,omitempty"`
	Unproven []string `json:"strays,omitempty"`
}

func (state providerState) String() string {
	text, _ := json.Marshal(state) // None of its types can fail.
	return string(text)
}

// parseProviderState returns the zero value for damaged text, so that no disk is claimed by mistake.
func parseProviderState(text string) (state providerState) {
	if json.Unmarshal([]byte(text), &state) != nil {
		return providerState{}
	}
	return state
}

// searching is true from the create call until its server is seen.
func (state providerState) searching() bool { return state.Name != "" && state.Server == "" }

func (state providerState) rootName() string { return state.Name + "_rootdisk" }

// at returns the state once s has been seen.
func (state providerState) at(s server) providerState {
	next := providerState{Name: s.Name, Server: s.ID, Resent: state.Resent, Unproven: state.Unproven}
	if state.Server == s.ID {
		next.Name, next.Root = state.Name, state.Root
	}
	if next.Root == "" {
		next.Root = s.rootDisk(next).ID
	}
	if next.Root == "" {
		for _, d := range s.Disks {
			if d.Role == "rootdisk" {
				next.Unproven = distinct(slices.Concat(next.Unproven, []string{d.ID}))
			}
		}
	}
	return next
}

const (
	// madeWithin is how long after the create call its root disk can appear. It is generous because a disk's timestamp has no time zone.
	madeWithin = 24 * time.Hour
	// maxUnprovenDisks bounds the cost of a node whose create calls keep failing, since each can leave a disk.
	maxUnprovenDisks = 10
)

type disk struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	GiB         int32  `json:"size"`
	Status      string `json:"status"`
	Zone        string `json:"availability_zone"`
	Type        string `json:"volume_type"`
	Created     string `json:"created_at"`
	Attachments []struct {
		Server string `json:"server_id"`
	} `json:"attachments"`
}

// server returns the ID of the server that d is attached to, or "".
func (d disk) server() string {
	if len(d.Attachments) == 0 {
		return ""
	}
	return d.Attachments[0].Server
}

// idle reports whether d can be deleted now.
func (d disk) idle() bool { return d.Status == "available" || strings.HasPrefix(d.Status, "error") }

func diskPath(id string) string { return "volumes/" + url.PathEscape(id) }

// disksByName returns the disks that have the name of the root disk. The cloud's filter may match more.
func (s *session) disksByName(ctx context.Context, state providerState) ([]disk, error) {
	disks, err := readList[disk](ctx, s, "list the volumes", "volumes?name="+url.QueryEscape(state.rootName()))
	return slices.DeleteFunc(disks, func(d disk) bool { return d.Name != state.rootName() }), err
}

// expectDisk records how to recognize the new root disk, in case its server never appears.
func (s *session) expectDisk(ctx context.Context, req providers.CreateRequest, gib int32) (providerState, error) {
	now := s.clock.Now().UTC().Truncate(time.Second)
	// A disk that has appeared since an unanswered call may be that call's, and must not be added to Others.
	if state := parseProviderState(req.ProviderState); state.searching() && state.Name == req.Name {
		if state.Resent, state.RequestedAt = true, now; state.DiskGiB != gib {
			state.DiskGiB = 0
		}
		return state, nil
	}
	state := providerState{Name: req.Name, DiskGiB: gib, RequestedAt: now}
	disks, err := s.disksByName(ctx, state)
	unattached := 0
	for _, d := range disks {
		state.Others = append(state.Others, d.ID)
		if d.server() == "" {
			unattached++
		}
	}
	if err == nil && unattached >= maxUnprovenDisks {
		return state, message.RetryAfter(time.Minute, providers.Invalidf(v1alpha1.ReasonLimitReached,
			"%d unattached volumes are named %s. Failed attempts to create this node may have left them; delete or rename them in Bizfly's dashboard", unattached, state.rootName()))
	}
	return state, err
}

// mayHaveMade reports whether the create call can have made d, which has the name of its root disk.
func (state providerState) mayHaveMade(d disk) bool {
	created, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(d.Created, "Z"))
	late := err == nil && created.Sub(state.RequestedAt) > madeWithin
	return !late && !slices.Contains(state.Others, d.ID) && (state.DiskGiB == 0 || d.GiB == state.DiskGiB)
}

// readDisks returns those of the disks that still exist.
func (s *session) readDisks(ctx context.Context, ids []string) (disks []disk, err error) {
	for _, id := range distinct(ids) {
		var d disk
		switch err := s.read(ctx, call{what: "read volume " + id, path: diskPath(id), into: &d}); {
		case providers.KindOf(err) == providers.NotFound:
		case err != nil:
			return nil, err
		case d.ID != id:
			return nil, unreadable("read volume " + id)
		default:
			disks = append(disks, d)
		}
	}
	return disks, nil
}

// unprovenDisks returns the unattached disks that the create call may have made, without proof.
func (s *session) unprovenDisks(ctx context.Context, state providerState) (disks []disk, err error) {
	if state.searching() {
		disks, err = s.disksByName(ctx, state)
	} else {
		disks, err = s.readDisks(ctx, state.Unproven)
	}
	return slices.DeleteFunc(disks, func(d disk) bool {
		return d.server() != "" || state.searching() && !state.mayHaveMade(d)
	}), err
}

func (d disk) String() string { return fmt.Sprintf("volume %s (%s, %d GiB)", d.ID, d.Name, d.GiB) }

// bootDisk is the proof that the server with one instance UID had a disk as its boot disk.
type bootDisk struct{ instanceUID, id string }

// rememberBootDisk keeps the proof until it is recorded. A server that is still being built is not
// yet a Machine, so nothing about it is recorded, and it may lose the disk or disappear if the build fails.
func (s *session) rememberBootDisk(owner providers.Owner, servers []server) {
	for _, srv := range servers {
		if root := srv.rootDisk(providerState{}); root.ID != "" {
			s.work.Update(owner, func(w *work) { w.bootDisk = bootDisk{srv.Tag.InstanceUID, root.ID} })
		}
	}
}
