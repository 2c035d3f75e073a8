package vsphere

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vslm"
	"golang.org/x/sync/errgroup"

	"github.com/managednode/operator/providers"
)

// A data disk is a first class disk, whose name is its tag. It is in no VM's folder.

// scanCalls is how many calls one search for disks has in flight.
const scanCalls = 4

// catalog remembers the name and the datastore of every first class disk, since vCenter lists only IDs, and a CSI driver makes thousands.
type catalog struct {
	mu      sync.Mutex
	entries map[string]catalogEntry
}

type catalogEntry struct {
	name      string
	datastore ref
	// task is the last that grew or deleted the disk while no VM had it, until its end has been seen. failure is how that went.
	task    ref
	failure error
}

func (c *catalog) get(id string) catalogEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[id]
}

func (c *catalog) update(id string, change func(*catalogEntry)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[string]catalogEntry{}
	}
	entry := c.entries[id]
	change(&entry)
	c.entries[id] = entry
}

// prune forgets the disks that a datastore no longer lists.
func (c *catalog) prune(datastore ref, listed []types.ID) {
	kept := make(map[string]bool, len(listed))
	for _, id := range listed {
		kept[id.Id] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(id string, e catalogEntry) bool { return e.datastore == datastore && !kept[id] })
}

// firstClassDisk is one as it was just read.
type firstClassDisk struct {
	providers.Disk
	datastore ref
}

// readDisk returns nil if the datastore does not have the disk.
func (s *session) readDisk(ctx context.Context, conn *conn, datastore ref, id string) (*types.VStorageObjectConfigInfo, error) {
	object, err := vslm.NewObjectManager(conn.Client).Retrieve(ctx, datastore, id)
	if fault.Is(err, &types.NotFound{}) || isGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s.disks.update(id, func(e *catalogEntry) { e.name, e.datastore = object.Config.Name, datastore })
	return &object.Config, nil
}

// Disks implements providers.DiskManager. It searches the whole datacenter, since the group's datastore may have been edited.
func (c *cloud) Disks(ctx context.Context, query providers.DiskQuery) (list providers.DiskList, err error) {
	err = c.session.do(ctx, "list the data disks", func(conn *conn) error {
		list = providers.DiskList{}
		found, err := c.knownDisks(ctx, conn, query)
		if err != nil {
			return err
		}
		complete := len(found) > 0 && len(found) == len(query.IDs)
		view, err := c.storage(ctx, conn, !complete)
		if err == nil && !complete {
			found, err = c.searchDisks(ctx, conn, view, query, &list)
		}
		if err != nil {
			return err
		}
		if err := c.session.readUsers(ctx, conn, found); err != nil {
			return err
		}
		for _, d := range found {
			d.Zones = view.zonesOf(d.datastore)
			list.Disks = append(list.Disks, d.Disk)
		}
		slices.SortFunc(list.Disks, func(a, b providers.Disk) int { return cmp.Compare(a.ID, b.ID) })
		return nil
	})
	return list, err
}

// selectDisk reads a disk, unless its name is known not to match.
func (s *session) selectDisk(ctx context.Context, conn *conn, datastore ref, id string, query providers.DiskQuery) (*firstClassDisk, error) {
	if known := s.disks.get(id); known.datastore == datastore {
		if _, selected := query.Match(known.name); !selected {
			return nil, nil
		}
	}
	// The task is read first, so that a disk is never at rest with its old size.
	busy, err := s.diskBusy(ctx, conn, id)
	if err != nil {
		return nil, err
	}
	config, err := s.readDisk(ctx, conn, datastore, id)
	if config == nil {
		return nil, err
	}
	tag, selected := query.Match(config.Name)
	if !selected {
		return nil, nil
	}
	return &firstClassDisk{providers.Disk{Tag: tag, ID: id, SizeInMb: config.CapacityInMB, Busy: busy}, datastore}, nil
}

func (s *session) diskBusy(ctx context.Context, conn *conn, id string) (bool, error) {
	task := s.disks.get(id).task
	if task == (ref{}) {
		return false, nil
	}
	info, err := readTask(ctx, conn, task)
	if err != nil || info != nil && unfinished(info.State) {
		return true, err
	}
	s.disks.update(id, func(e *catalogEntry) { e.task, e.failure = ref{}, taskError(info) })
	return false, nil
}

// knownDisks returns those of the query's IDs that are still where they were last seen.
func (c *cloud) knownDisks(ctx context.Context, conn *conn, query providers.DiskQuery) (found []*firstClassDisk, _ error) {
	for _, id := range query.IDs {
		if known := c.session.disks.get(id); known.name != "" {
			if d, err := c.session.selectDisk(ctx, conn, known.datastore, id, query); d != nil {
				found = append(found, d)
			} else if err != nil && !soap.IsSoapFault(err) { // The search tells what a fault means.
				return nil, err
			}
		}
	}
	return found, nil
}

// searchDisks skips a datastore that cannot be read. It notes that in list.
func (c *cloud) searchDisks(ctx context.Context, conn *conn, view *storageView, query providers.DiskQuery, list *providers.DiskList) (found []*firstClassDisk, _ error) {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(scanCalls)
	for _, d := range view.datastores {
		group.Go(func() (err error) {
			var disks []*firstClassDisk
			if d.Summary.Accessible {
				disks, err = c.session.searchDatastore(ctx, conn, d.Self, query)
			}
			mu.Lock()
			defer mu.Unlock()
			found = append(found, disks...)
			switch used := view.mayHold(d); {
			case err != nil && !soap.IsSoapFault(err), fault.Is(err, &types.NotAuthenticated{}), isForbidden(err) && slices.Contains(view.named, d.Self):
				return err
			case used && (!d.Summary.Accessible || err != nil && !isForbidden(err)):
				list.Unreachable = append(list.Unreachable, view.zonesOf(d.Self)...)
			}
			list.Skipped = list.Skipped || !d.Summary.Accessible || err != nil
			return nil
		})
	}
	err := group.Wait()
	list.Unreachable = slices.Compact(slices.Sorted(slices.Values(list.Unreachable)))
	return found, err
}

func (s *session) searchDatastore(ctx context.Context, conn *conn, datastore ref, query providers.DiskQuery) (found []*firstClassDisk, _ error) {
	ids, failure := vslm.NewObjectManager(conn.Client).List(ctx, datastore)
	if failure != nil {
		return nil, failure
	}
	s.disks.prune(datastore, ids)
	for _, id := range ids {
		// Someone else's damaged disk must not hide the rest.
		d, err := s.selectDisk(ctx, conn, datastore, id.Id, query)
		if failure = cmp.Or(failure, err); err != nil && !soap.IsSoapFault(err) {
			return nil, err
		} else if d != nil {
			found = append(found, d)
		}
	}
	return found, failure
}

// readUsers fills in the VMs that have each disk, and the serial that their guests see.
func (s *session) readUsers(ctx context.Context, conn *conn, disks []*firstClassDisk) error {
	if len(disks) == 0 {
		return nil
	}
	request := types.RetrieveVStorageObjectAssociations{This: *conn.ServiceContent.VStorageObjectManager}
	for _, d := range disks {
		request.Ids = append(request.Ids, types.RetrieveVStorageObjSpec{Id: types.ID{Id: d.ID}, Datastore: d.datastore})
	}
	response, err := methods.RetrieveVStorageObjectAssociations(ctx, conn, &request)
	if err != nil {
		return err
	}
	vms := map[string]*mo.VirtualMachine{}
	for _, association := range response.Returnval {
		i := slices.IndexFunc(disks, func(d *firstClassDisk) bool { return d.ID == association.Id.Id })
		if i < 0 {
			continue
		}
		// A disk whose users are not known must not be taken for a free one.
		disks[i].Busy = disks[i].Busy || association.Fault != nil
		for _, user := range association.VmDiskAssociations {
			if vms[user.VmId] == nil {
				vms[user.VmId] = &mo.VirtualMachine{}
				err := conn.properties().RetrieveOne(ctx, ref{Type: kindVM, Value: user.VmId}, []string{"config.uuid", "config.hardware.device"}, vms[user.VmId])
				if err != nil && !isGone(err) && !isForbidden(err) {
					return err
				}
			}
			disks[i].addUser(user.VmId, vms[user.VmId].Config)
		}
	}
	return nil
}

func (d *firstClassDisk) addUser(id string, config *types.VirtualMachineConfigInfo) {
	if config == nil {
		d.AttachedTo = append(d.AttachedTo, id)
		return
	}
	d.AttachedTo = append(d.AttachedTo, "vsphere://"+strings.ToLower(config.Uuid))
	if device := deviceOf(config.Hardware.Device, d.ID); device != nil {
		// The guest sees the disk's UUID as its SCSI identifier.
		d.Serial, d.SizeInMb = strings.ToLower(strings.ReplaceAll(diskUUID(device), "-", "")), max(d.SizeInMb, int64(sizeInMiB(device)))
	}
}

func deviceOf(devices []types.BaseVirtualDevice, id string) *types.VirtualDisk {
	for _, disk := range disksOf(devices) {
		if disk.VDiskId != nil && disk.VDiskId.Id == id {
			return disk
		}
	}
	return nil
}
