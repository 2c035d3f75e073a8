package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

// observe returns what the operator would observe of mn in the group, which may be nil. Status and the Node stand in for the cloud.
func (c *cluster) observe(mn *v1alpha1.ManagedNode, group *spec.Group) *lifecycle.Observation {
	in := c.inventory(mn, group)
	if record := mn.Status.Machine; record != nil && mn.Status.ProviderID == "" {
		in.Cloud.Busy = true
	} else if record != nil && outage(mn) != v1alpha1.ReasonMachineMissing {
		in.Cloud = providers.Observation{Scope: record.Scope, Machines: []*providers.Machine{recordedMachine(mn)}}
	}
	in.Disks = recordedDisks(in)
	identities, names := lifecycle.NodeKeys(mn, in.Cloud)
	in.Nodes = slices.Concat(c.nodesByIdentity.all(identities...), c.nodesByName.all(names...), c.nodesByLegacyOwner.all(mn.OwnerName()))
	for i := range in.Nodes {
		if outage(mn) != "" {
			in.Nodes[i].Status.Conditions = nil // A Node stays Ready only briefly after its machine has stopped.
		}
	}
	if was := mn.Status.Predecessor; was != nil {
		in.Others = c.byLegacyName.all(was.NodeName)
	}
	return lifecycle.Match(in).Assess(lifecycle.Details{}).With(func(o *lifecycle.Observation) { o.Versions = c.versions })
}

// inventory leaves out the paused annotation, since a plan says what happens once that is removed.
func (c *cluster) inventory(mn *v1alpha1.ManagedNode, group *spec.Group) lifecycle.Inventory {
	mn = mn.DeepCopy()
	delete(mn.Annotations, v1alpha1.PausedAnnotation)
	in := lifecycle.Inventory{Now: c.now, Owner: providers.Owner{Name: mn.OwnerName()}, ManagedNode: mn, Group: group}
	if group == nil {
		return in
	}
	if in.Stock.Offerings = flavors.List(group.Status.Offerings, group.Spec.Limits.Max); lacksOfferings(group) {
		// Until the operator has listed them, any size, zone or flavor may exist.
		in.Group = new(*group)
		in.Group.Flavors, in.Group.Zones = false, []string{string(mn.Spec.Zone)}
		if !slices.ContainsFunc(group.Spec.MachineTypes, func(t v1alpha1.MachineType) bool { return t.Name == mn.Spec.MachineType }) && !mn.HasMachine() {
			mn.Spec.MachineType = ""
		}
	}
	return in
}

func lacksOfferings(group *spec.Group) bool { return group.Flavors && len(group.Status.Offerings) == 0 }

// recordedMachine is the machine as the operator last saw it.
func recordedMachine(mn *v1alpha1.ManagedNode) *providers.Machine {
	status, record := mn.Status, mn.Status.Machine
	m := &providers.Machine{
		InstanceUID: record.InstanceUID, ProviderID: status.ProviderID, SystemUUID: record.SystemUUID, Power: providers.Running,
		Flavor: status.MachineType, Zone: status.Zone, Resizing: record.Resizing, Disks: record.Disks, Spot: record.Spot,
	}
	switch {
	case outage(mn) == v1alpha1.ReasonMachineFailed:
		m.Power = providers.Broken
	case outage(mn) == v1alpha1.ReasonMachineStopped, status.Phase == v1alpha1.PhaseStopped:
		m.Power = providers.Stopped
	}
	return m
}

// outage is the reason by which status says that the machine is not running, or is empty.
func outage(mn *v1alpha1.ManagedNode) string {
	down := []string{v1alpha1.ReasonMachineStopped, v1alpha1.ReasonMachineMissing, v1alpha1.ReasonMachineFailed}
	if ready := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionReady); ready != nil && slices.Contains(down, ready.Reason) {
		return ready.Reason
	}
	return ""
}
