package bizfly

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const (
	// madeWithin is how long after its order a root disk can have been made. It is generous since a disk's time names no zone.
	madeWithin = 24 * time.Hour
	// maxUnprovenDisks bounds the cost of a node whose orders keep failing, since each can leave a disk.
	maxUnprovenDisks = 10
)

type disk struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	GiB         int32  `json:"size"`
	Status      string `json:"status"`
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

// namesakes returns the disks that have the name of w's root disk. The cloud's filter may match more.
func (s *session) namesakes(ctx context.Context, w providerState) ([]disk, error) {
	disks, err := readList[disk](ctx, s, "list the volumes", "volumes?name="+url.QueryEscape(w.rootName()))
	return slices.DeleteFunc(disks, func(d disk) bool { return d.Name != w.rootName() }), err
}

// expectDisk notes what will tell the root disk of an order from others, should its server never come.
func (s *session) expectDisk(ctx context.Context, req providers.CreateRequest, gib int32) (providerState, error) {
	now := s.clock.Now().UTC().Truncate(time.Second)
	// What has appeared since an unanswered order is that order's, and must not be taken for someone else's.
	if w := parseProviderState(req.ProviderState); w.searching() && w.Name == req.Name {
		if w.Resent, w.OrderedAt = true, now; w.DiskGiB != gib {
			w.DiskGiB = 0
		}
		return w, nil
	}
	w := providerState{Name: req.Name, DiskGiB: gib, OrderedAt: now}
	disks, err := s.namesakes(ctx, w)
	unattached := 0
	for _, d := range disks {
		w.Others = append(w.Others, d.ID)
		if d.server() == "" {
			unattached++
		}
	}
	if err == nil && unattached >= maxUnprovenDisks {
		tooMany := providers.Invalidf(v1alpha1.ReasonLimitReached,
			"%d unattached volumes are named %s, and failed orders may have left them; delete or rename them in Bizfly's dashboard", unattached, w.rootName())
		tooMany.RetryAfter = time.Minute
		return w, tooMany
	}
	return w, err
}

// mayHaveMade reports whether the order can have made d, which has the name of its root disk.
func (w providerState) mayHaveMade(d disk) bool {
	created, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(d.Created, "Z"))
	late := err == nil && created.Sub(w.OrderedAt) > madeWithin
	return !late && !slices.Contains(w.Others, d.ID) && (w.DiskGiB == 0 || d.GiB == w.DiskGiB)
}

// readDisks returns those of the disks that still exist.
func (s *session) readDisks(ctx context.Context, ids []string) (disks []disk, err error) {
	for _, id := range distinct(ids) {
		if id == "" {
			continue
		}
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

// unprovenDisks returns the unattached disks that may be the order's, without proof.
func (s *session) unprovenDisks(ctx context.Context, w providerState) (disks []disk, err error) {
	if w.searching() {
		disks, err = s.namesakes(ctx, w)
	} else {
		disks, err = s.readDisks(ctx, w.Strays)
	}
	return slices.DeleteFunc(disks, func(d disk) bool {
		return d.server() != "" || w.searching() && !w.mayHaveMade(d)
	}), err
}

// findStrays returns the IDs of the unproven disks, to be recorded before the search by name ends.
func (s *session) findStrays(ctx context.Context, w providerState) (ids []string, err error) {
	disks, err := s.unprovenDisks(ctx, w)
	for _, d := range disks {
		ids = append(ids, d.ID)
	}
	slices.Sort(ids)
	return ids, err
}

func (d disk) String() string { return fmt.Sprintf("volume %s (%s, %d GiB)", d.ID, d.Name, d.GiB) }

// bootDisk is the proof that a server of one incarnation had a disk as its boot disk.
type bootDisk struct{ instanceUID, id string }

// rememberBootDisk keeps the proof until it is recorded. A server that is still being built is not
// yet a Machine, so nothing about it is recorded, and it may lose the disk or disappear if the build fails.
func (s *session) rememberBootDisk(owner providers.Owner, servers []server) {
	for _, srv := range servers {
		if root := srv.rootDisk(providerState{}); root.ID != "" {
			s.note(owner, func(w *work) { w.bootDisk = bootDisk{srv.Mark.InstanceUID, root.ID} })
		}
	}
}

// rememberedBootDisk returns the disk's ID, or "".
func (s *session) rememberedBootDisk(owner providers.Owner, instanceUID string) string {
	if known := s.workOf(owner).bootDisk; known.instanceUID == instanceUID {
		return known.id
	}
	return ""
}
