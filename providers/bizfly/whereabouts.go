package bizfly

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/managednode/operator/providers"
)

// whereabouts says which disks are ours, since a disk bears no mark.
type providerState struct {
	// Name is the server's as it was ordered, and so its Node's and the stem of its root disk's.
	Name string `json:"name,omitempty"`

	// Until a server is seen, a disk may be ours if it has the root disk's name and size, is not among
	// Others, and was made about when the order was. Resent says that there may be two. None of this is proof.
	Others    []string  `json:"others,omitempty"`
	DiskGiB   int32     `json:"diskGiB,omitempty"`
	OrderedAt time.Time `json:"orderedAt,omitzero"`
	Resent    bool      `json:"resent,omitempty"`

	// From then on only IDs count. Root was the boot disk of a server with our tag, which proves that it is ours.
	// Strays matched only by name, or were among several bootable disks. They are reported and never deleted.
	Server string   `json:"server,omitempty"`
	Root   string   `json:"root,omitempty"`
	Strays []string `json:"strays,omitempty"`
}

func (w providerState) String() string {
	text, _ := json.Marshal(w) // None of its types can fail.
	return string(text)
}

// parseProviderState claims nothing on the strength of what it cannot read.
func parseProviderState(text string) (w providerState) {
	if json.Unmarshal([]byte(text), &w) != nil {
		return providerState{}
	}
	return w
}

func whereaboutsOf(order *providers.CreateRecord) providerState {
	if order == nil {
		return providerState{}
	}
	return parseProviderState(order.ProviderState)
}

// searching is true from the order until its server is seen.
func (w providerState) searching() bool { return w.Name != "" && w.Server == "" }

func (w providerState) rootName() string { return w.Name + "_rootdisk" }

// at returns the whereabouts once s has been seen.
func (w providerState) at(s server) providerState {
	next := providerState{Name: s.Name, Server: s.ID, Resent: w.Resent, Strays: w.Strays}
	if w.Server == s.ID {
		next.Name, next.Root = w.Name, w.Root
	}
	if next.Root == "" {
		next.Root = s.rootDisk(next).ID
	}
	if next.Root == "" {
		for _, d := range s.Disks {
			if d.Role == "rootdisk" {
				next.Strays = distinct(slices.Concat(next.Strays, []string{d.ID}))
			}
		}
	}
	return next
}
