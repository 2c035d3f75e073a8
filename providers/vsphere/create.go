package vsphere

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// Create clones the template, powered off. The handle is the task's ID.
func (c *cloud) Create(ctx context.Context, req providers.CreateRequest, commit providers.Commit) (result providers.CreateResult, err error) {
	if req.DryRun {
		return result, c.dryRun(ctx, req)
	}
	clones := c.session.clones
	if err := clones.enter(req.Owner); err != nil {
		return result, err
	}
	defer func() {
		if err != nil {
			clones.release(req.Owner)
		}
		if err != nil && providers.KindOf(err) != providers.OutcomeUnknown {
			c.session.space.release(req.Owner)
			c.session.gpus.end(req.Owner)
		}
	}()

	var commitErr error
	err = c.session.do(ctx, "clone the template", func(conn *conn) error {
		p, err := withFreshInventory(c, func() (*clonePlan, error) { return c.planClone(ctx, conn, req) })
		if err != nil {
			return err
		}
		if err := checkName(ctx, conn, p.inv.folder, req); err != nil {
			return err
		}
		if err := cmp.Or(p.askStorageDRS(ctx, conn), c.session.gpus.claim(p)); err != nil {
			return err
		}
		state := providerState{folder: p.inv.folder.Value, template: p.inv.template.Value}
		if commitErr = commit(ctx, state.String()); commitErr != nil {
			return commitErr
		}
		datastore := c.session.space.reserve(req.Owner, c.session.clock.Now(), p.datastores, func(d types.DatastoreSummary) int64 {
			return p.from.diskSpace(d, req.Size.DiskSizeInMb) + p.swapSpace()
		})
		response, err := methods.CloneVM_Task(ctx, conn, p.request(datastore))
		if err != nil && !soap.IsSoapFault(err) {
			return providers.Errorf(providers.OutcomeUnknown, "vCenter did not answer the clone request: %v. The operator looks for the clone before it tries again", err)
		} else if err != nil {
			return err
		}
		result = providers.CreateResult{Handle: response.Returnval.Value, ProviderID: "vsphere://" + req.InstanceUID, ImageID: p.inv.template.Value}
		clones.claim(req.Owner, result.Handle)
		c.session.watch.track(req.Owner, response.Returnval)
		return nil
	})
	if commitErr != nil {
		return result, commitErr
	}
	return result, err
}

// clonePlan is a request with everything that its clone needs from vCenter.
type clonePlan struct {
	layout
	from  source
	cards []types.BaseVirtualDeviceConfigSpec
	// diskTarget is for the VM's own files. diskDatastores has, for each data disk, those that have it or could take it.
	diskTarget
	diskDatastores [][]mo.Datastore
	customization  *types.CustomizationSpec
	gpu            gpuModel
	// host is nil to leave the choice to vCenter.
	host  *candidate
	began time.Time
}

func (c *cloud) planClone(ctx context.Context, conn *conn, req providers.CreateRequest) (*clonePlan, error) {
	p, err := c.planAnyHost(ctx, conn, req)
	if err != nil {
		return nil, err
	}
	return p, c.chooseHost(ctx, conn, p)
}

func (c *cloud) planAnyHost(ctx context.Context, conn *conn, req providers.CreateRequest) (_ *clonePlan, err error) {
	p := &clonePlan{gpu: gpuModel(gpuTypes(&c.spec)[string(req.GPUs.Type)]), began: time.Now()}
	if p.layout, err = c.layout(ctx, conn, req); err != nil {
		return nil, err
	}
	if p.from, err = c.source(ctx, conn, p.inv); err != nil {
		return nil, err
	}
	if p.from.state != types.VirtualMachineConnectionStateConnected {
		return nil, invalid(v1alpha1.ReasonInvalidTemplate, "template", "%q is %s and cannot be cloned. Check its host and datastore", c.spec.Template, p.from.state)
	}
	// The disk grows in Boot. An edit here would have to name the template's own file.
	if _, err := p.growth(bootDisk(disksOf(p.from.hardware.Device))); err != nil {
		return nil, err
	}
	if p.cards, err = p.newCards(p.from.hardware); err != nil {
		return nil, err
	}
	overrides(c.spec.Hardware).apply(&p.from.config, req.GPUs)
	if _, err := overrides(c.spec.Hardware).version(p.from.config.Version, []gpuModel{p.gpu}); err != nil {
		return nil, err
	}
	if p.diskTarget, err = c.diskTarget(ctx, conn, p.inv.datacenter, p.place, req.DiskType); err != nil {
		return nil, err
	}
	if err := c.planDisks(ctx, conn, p); err != nil {
		return nil, err
	}
	if p.customization, err = c.customization(ctx, conn); err != nil {
		return nil, err
	}
	if spec := p.customization; spec != nil {
		if _, own := spec.Identity.(*types.CustomizationCloudinitPrep); !own && len(spec.NicSettingMap) != len(req.NICs) {
			return nil, invalid(v1alpha1.ReasonInvalidTemplate, "customizationSpec", "%q describes %d interfaces, but this node has %d. Give both the same number",
				c.spec.CustomizationSpec, len(spec.NicSettingMap), len(req.NICs))
		}
	}
	return p, nil
}

// swapSpace is the size in bytes of the file that backs the VM's memory while it runs.
func (p *clonePlan) swapSpace() int64 {
	return (int64(p.Size.MemorySizeInMb) - p.from.reservedMemory(p.Size.MemorySizeInMb)) * mebibyte
}

func (p *clonePlan) request(datastore ref) *types.CloneVM_Task {
	req, from, disks := p.CreateRequest, p.from, disksOf(p.from.hardware.Device)
	config := p.sizing(from.hardware)
	config.DeviceChange = p.cards
	// If vCenter ignores this BIOS UUID, Boot sets it again.
	config.Uuid = req.InstanceUID
	config.InstanceUuid = instanceUUID(req.Owner)
	config.Annotation = "Kubernetes node of ManagedNode " + req.Owner.String() + ". Delete that object, not this VM."
	// cloud-init prefers a vApp's OVF environment to guestinfo, and CSI needs disk UUIDs.
	config.VAppConfigRemoved = new(true)
	config.Flags = &types.VirtualMachineFlagInfo{DiskUuidEnabled: new(true)}
	config.ExtraConfig = options{
		keyCluster: req.Owner.Cluster, keyName: req.Owner.Name, keyInstanceUID: req.InstanceUID,
		keyZone: req.Zone, keyAddresses: strings.Join(req.Declared, ","), keyDisks: diskList(disks, false), keyDiskUUIDs: "TRUE",
		keyGPUs: gpuList(p.gpu, req.GPUs.Count),
		// The template may have been a node itself.
		keyUserData: "", keyHardware: "", keyConfigured: "", keySharedFolder: "", keyAdopted: "", keyUUIDSet: "", guestUserData: "", guestMetadata: "", guestReport: "",
	}.list()

	// A disk can grow only once the template's snapshots are consolidated into it.
	move := types.VirtualMachineRelocateDiskMoveOptionsMoveAllDiskBackingsAndConsolidate
	if from.snapshot != nil {
		move = types.VirtualMachineRelocateDiskMoveOptionsCreateNewChildDiskBacking
	}
	location := types.VirtualMachineRelocateSpec{Pool: &p.place.pool, Datastore: &datastore, DiskMoveType: string(move), Profile: p.profile}
	if p.host != nil {
		location.Host = &p.host.Self
	}
	for _, disk := range disks {
		if p.profile != nil {
			location.Disk = append(location.Disk, types.VirtualMachineRelocateSpecDiskLocator{DiskId: disk.Key, Datastore: datastore, Profile: p.profile})
		}
	}
	return &types.CloneVM_Task{
		This: p.inv.template, Folder: p.inv.folder, Name: req.Name,
		Spec: types.VirtualMachineCloneSpec{
			Location: location,
			Config:   &config, Snapshot: from.snapshot, Customization: p.customization,
		},
	}
}

// checkName refuses a clone that would fail because its name is taken.
func checkName(ctx context.Context, conn *conn, folder ref, req providers.CreateRequest) error {
	child, err := object.NewSearchIndex(conn.Client).FindChild(ctx, folder, req.Name)
	if err != nil || child == nil {
		return err
	}
	if child.Reference().Type == "VirtualMachine" {
		var existing mo.VirtualMachine
		if err := conn.properties().RetrieveOne(ctx, child.Reference(), []string{"config.instanceUuid"}, &existing); err != nil {
			return err
		}
		if existing.Config != nil && existing.Config.InstanceUuid == instanceUUID(req.Owner) {
			if req.DryRun {
				return nil
			}
			return providers.Queuedf(retrySoon, "an earlier clone for this node has just appeared")
		}
	}
	return nameConflict(req.Name)
}

var templateProperties = []string{
	"name", "parent", connectionState, "snapshot", "layoutEx",
	"config.hardware", "config.version", "config.template", "config.memoryAllocation", "config.memoryReservationLockedToMax", "config.swapPlacement",
}

// source is what a clone starts as.
type source struct {
	hardware types.VirtualHardware
	// snapshot is set for a linked clone.
	snapshot *ref
	// config has the template's kind, version, memory reservation and swap placement.
	config types.VirtualMachineConfigInfo
	files  *types.VirtualMachineFileLayoutEx
	state  types.VirtualMachineConnectionState
}

func (c *cloud) source(ctx context.Context, conn *conn, inv *inventory) (source, error) {
	found, err := readShared[mo.VirtualMachine](ctx, conn, []ref{inv.template}, templateProperties...)
	if err != nil {
		return source{}, err
	}
	var template mo.VirtualMachine
	if len(found) > 0 {
		template = found[0]
	}
	if known := inv.datacenter.entities[inv.template]; template.Name != known.name || template.Parent != nil && !slices.Contains(known.parents, *template.Parent) {
		return source{}, invalid(v1alpha1.ReasonInvalidTemplate, "template", "%q has been renamed or moved. Set this field to its new path", c.spec.Template)
	}
	if template.Config == nil || len(disksOf(template.Config.Hardware.Device)) == 0 {
		return source{}, invalid(v1alpha1.ReasonInvalidTemplate, "template", "%q has no disk. Use a bootable template", c.spec.Template)
	}
	from := source{hardware: template.Config.Hardware, config: *template.Config, files: template.LayoutEx, state: template.Runtime.ConnectionState}
	if !c.spec.LinkedClone {
		return from, nil
	}
	if template.Snapshot == nil || template.Snapshot.CurrentSnapshot == nil {
		return source{}, invalid(v1alpha1.ReasonInvalidTemplate, "linkedClone", "%q has no snapshot to link to. Take one, or set linkedClone: false", c.spec.Template)
	}
	var snapshot mo.VirtualMachineSnapshot
	if err := conn.properties().RetrieveOne(ctx, *template.Snapshot.CurrentSnapshot, []string{"config.hardware"}, &snapshot); err != nil {
		return source{}, err
	}
	if len(disksOf(snapshot.Config.Hardware.Device)) == 0 {
		return source{}, invalid(v1alpha1.ReasonInvalidTemplate, "linkedClone", "the current snapshot of %q has no disk. Take another", c.spec.Template)
	}
	from.hardware, from.snapshot = snapshot.Config.Hardware, template.Snapshot.CurrentSnapshot
	return from, nil
}

// customization returns the group's customization specification, or nil.
func (c *cloud) customization(ctx context.Context, conn *conn) (*types.CustomizationSpec, error) {
	name := c.spec.CustomizationSpec
	if name == "" {
		return nil, nil
	}
	manager := object.NewCustomizationSpecManager(conn.Client)
	item, err := manager.GetCustomizationSpec(ctx, name)
	if fault.Is(err, &types.NotFound{}) {
		var names []string
		all, _ := manager.Info(ctx) // Without them, nothing is suggested.
		for _, info := range all {
			names = append(names, info.Name)
		}
		return nil, invalid(v1alpha1.ReasonInvalidTemplate, "customizationSpec", "%q was not found. Correct the name%s", name, message.Suggest(name, names))
	} else if err != nil {
		return nil, err
	}
	return &item.Spec, nil
}
