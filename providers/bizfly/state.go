package bizfly

import (
	"encoding/json"
	"slices"
	"time"
)

// providerState says which disks are ours, since a disk has no ownership tag.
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
