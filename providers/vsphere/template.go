package vsphere

import (
	"context"
	"slices"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
)

var templateProperties = []string{
	"name", "parent", connectionState, "snapshot", "layoutEx",
	"config.hardware", "config.template", "config.memoryAllocation", "config.memoryReservationLockedToMax", "config.swapPlacement",
}

// source is what a clone starts as.
type source struct {
	hardware types.VirtualHardware
	// snapshot is set for a linked clone.
	snapshot *ref
	// config has the template's kind, memory reservation and swap placement.
	config types.VirtualMachineConfigInfo
	files  *types.VirtualMachineFileLayoutEx
	state  types.VirtualMachineConnectionState
}

func (c *cloud) source(ctx context.Context, conn *conn, inv *inventory) (source, error) {
	var template mo.VirtualMachine
	if err := conn.properties().RetrieveOne(ctx, inv.template, templateProperties, &template); err != nil {
		return source{}, err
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
	item, err := object.NewCustomizationSpecManager(conn.Client).GetCustomizationSpec(ctx, name)
	if fault.Is(err, &types.NotFound{}) {
		return nil, invalid(v1alpha1.ReasonInvalidTemplate, "customizationSpec", "%q was not found. Correct the name", name)
	} else if err != nil {
		return nil, err
	}
	return &item.Spec, nil
}
