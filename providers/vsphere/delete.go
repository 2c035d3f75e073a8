package vsphere

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/providers"
)

// Delete destroys the VM only once no one else's disk is attached to it, since
// Destroy deletes every disk that the VM or one of its snapshots refers to.
func (c *cloud) Delete(ctx context.Context, m *providers.Machine) error {
	return c.act(ctx, findVM, m.Owner, "destroy the VM", func(conn *conn, v *vm) (*object.Task, error) {
		handle := object.NewVirtualMachine(conn.Client, v.Self)
		own, foreign := v.disks()
		switch {
		case !v.poweredOff():
			return handle.PowerOff(ctx)
		case len(v.RootSnapshot) > 0:
			return handle.RemoveAllSnapshot(ctx, new(true))
		case len(foreign) > 0:
			return handle.Reconfigure(ctx, v.detachment(foreign))
		case v.options[keySharedFolder] == "":
			return handle.Destroy(ctx)
		case len(own) > 0:
			return handle.Reconfigure(ctx, v.removal(own, types.VirtualDeviceConfigSpecFileOperationDestroy))
		}
		return c.unregister(ctx, conn, handle, v)
	})
}

// removal takes disks out of the VM, unless the VM has changed since it was read.
func (v *vm) removal(disks []*types.VirtualDisk, files types.VirtualDeviceConfigSpecFileOperation) types.VirtualMachineConfigSpec {
	spec := types.VirtualMachineConfigSpec{ChangeVersion: v.Config.ChangeVersion}
	for _, disk := range disks {
		remove := change(types.VirtualDeviceConfigSpecOperationRemove, disk)
		remove.FileOperation = files
		spec.DeviceChange = append(spec.DeviceChange, remove)
	}
	return spec
}

// detachment keeps the disks' files, also where a migration has put them into the VM's folder.
func (v *vm) detachment(disks []*types.VirtualDisk) types.VirtualMachineConfigSpec {
	spec := v.removal(disks, "")
	if slices.ContainsFunc(disks, v.inOwnFolder) {
		spec.ExtraConfig = options{keySharedFolder: "yes"}.list()
	}
	return spec
}

func (v *vm) inOwnFolder(disk *types.VirtualDisk) bool {
	backing, ok := disk.Backing.(types.BaseVirtualDeviceFileBackingInfo)
	home, _ := path.Split(v.Config.Files.VmPathName)
	return ok && home != "" && strings.HasPrefix(backing.GetVirtualDeviceFileBackingInfo().FileName, home)
}

// unregister removes a diskless VM file by file. Destroy might delete someone else's disk in the VM's folder.
func (c *cloud) unregister(ctx context.Context, conn *conn, handle *object.VirtualMachine, v *vm) (*object.Task, error) {
	scope, err := c.findScope(ctx, conn)
	if err != nil {
		return nil, err
	}
	var files mo.VirtualMachine
	if err := conn.properties().RetrieveOne(ctx, v.Self, []string{"layoutEx.file"}, &files); err != nil {
		return nil, err
	}
	if err := handle.Unregister(ctx); err != nil || files.LayoutEx == nil {
		return nil, err
	}
	var last *object.Task
	datacenter := object.NewDatacenter(conn.Client, scope.datacenter.Self)
	for _, file := range files.LayoutEx.File {
		if slices.Contains([]string{"config", "extendedConfig", "nvram", "log", "snapshotList"}, file.Type) {
			if last, err = object.NewFileManager(conn.Client).DeleteDatastoreFile(ctx, file.Name, datacenter); err != nil {
				return nil, err
			}
		}
	}
	return last, nil
}
