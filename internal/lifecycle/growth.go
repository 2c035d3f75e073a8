package lifecycle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/spec"
)

const rootDisk = "root"

// trackGrowth records what a Resize has added to the machine, in the same write as the new size. A guest that has restarted uses it all.
func (o *Observation) trackGrowth() {
	record, op := o.MachineRecord(), o.Operation()
	if record == nil || o.Node == nil {
		return
	}
	bootID := o.Node.Status.NodeInfo.BootID
	if record.Growth != nil && record.Growth.BootID != bootID {
		record.Growth = nil
	}
	was, is := o.Stored.Status, o.Status()
	if op == nil || op.Action != v1alpha1.ActionResize || was.Size == nil || op.BootID != bootID {
		return
	}
	growth, grown := cmp.Or(record.Growth, &v1alpha1.Growth{BootID: bootID}), false
	add := func(disk string) {
		if grown = true; !slices.Contains(growth.Disks, disk) {
			growth.Disks = append(growth.Disks, disk)
		}
	}
	if is.Size.MemorySizeInMb > was.Size.MemorySizeInMb {
		growth.Compute, growth.MemoryBefore, grown = true, o.Node.Status.Capacity.Memory().Value(), true
	}
	if is.Size.VCPUs > was.Size.VCPUs {
		growth.Compute, grown = true, true
	}
	if is.Size.DiskSizeInMb > was.Size.DiskSizeInMb {
		add(rootDisk)
	}
	for _, d := range is.Disks {
		if before := was.Disk(d.Name); before != nil && before.SizeInMb > 0 && d.SizeInMb > before.SizeInMb {
			add(d.Name)
		}
	}
	if grown {
		record.Growth = growth
	}
}

// growth returns what the guest is to take into use, or nil.
func (o *Observation) growth() *cloudinit.Growth {
	record := o.MachineRecord().Growth
	if record == nil {
		return nil
	}
	growth, built := &cloudinit.Growth{Compute: record.Compute}, o.builtFields()
	for _, name := range record.Disks {
		field := spec.DiskField(name) + ".mountPath"
		if slices.Contains(o.Operation().Fields, field) {
			built[field] = o.Resolved.Fields[field]
		}
		if d := o.Status().Disk(name); d != nil && d.Attached {
			growth.Disks = append(growth.Disks, cloudinit.GrownDisk{Name: name, MountPath: built[field], SizeInMb: d.SizeInMb})
		} else if name == rootDisk {
			growth.RootSizeInMb = int64(o.Status().Size.DiskSizeInMb)
		}
	}
	return growth
}

// unreportedGrowth says how the Node's capacity lags behind the machine's size, or is empty. A guest's kernel keeps some of the memory.
func (o *Observation) unreportedGrowth() string {
	growth, size, capacity := o.MachineRecord().Growth, o.Status().Size, o.Node.Status.Capacity
	switch memory := capacity.Memory().Value(); {
	case growth == nil || !growth.Compute:
	case capacity.Cpu().Value() < int64(size.VCPUs):
		return fmt.Sprintf("the Node's capacity is %s CPUs", capacity.Cpu())
	case memory <= growth.MemoryBefore && memory < int64(size.MemorySizeInMb)<<20/100*97:
		return fmt.Sprintf("the Node's capacity is %s of memory", spec.Mebibytes(memory>>20))
	}
	return ""
}
