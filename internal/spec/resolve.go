// Package spec resolves a ManagedNode with its NodeGroup: it fills in defaults, gives each value one
// spelling, and refuses what the API server could not judge alone. It does no I/O.
package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
)

var defaultSize = v1alpha1.Size{VCPUs: 2, MemorySizeInMb: 2048, DiskSizeInMb: 10240}

// Resolved is the machine that a ManagedNode asks for. Rendering, drift, plan and the autoscalers all read it.
type Resolved struct {
	Group *Group
	flavors.Requirements
	// NICs and Interfaces describe the same interfaces, to the cloud and to the guest.
	NICs       []providers.NIC
	Interfaces []cloudinit.Interface
	PoolClaims []PoolClaim
	Kubelet    v1alpha1.Kubelet
	// DiskType is the node's own, or empty for the group's.
	DiskType     string
	Disks        []Disk
	ControlPlane bool
	// NetworkPlan is the node's own, or empty for the group's.
	NetworkPlan string
	// KubernetesVersion has no leading v. It is empty for the image's.
	KubernetesVersion string
	// Fields are the normalized Settings, which must not be changed.
	Fields Fields
}

// NodeName returns the name wanted for the machine and its Node.
func NodeName(mn *v1alpha1.ManagedNode) string {
	return cmp.Or(mn.Status.KeptName, mn.Spec.NodeName, mn.OwnerName())
}

// Retains reports whether deleting mn leaves its machine alone.
func Retains(mn *v1alpha1.ManagedNode) bool {
	return mn.Spec.DeletionPolicy == v1alpha1.DeletionPolicyRetain || mn.Spec.DeletionPolicy == "" && mn.Spec.ProviderID != ""
}

// Resolve overlays mn on its group. The problem names the first field that is wrong, or that the group's cloud does not support.
func Resolve(mn *v1alpha1.ManagedNode, group *Group) (*Resolved, *problem.Problem) {
	s := &Resolved{Group: group, DiskType: string(mn.Spec.DiskType), ControlPlane: mn.Spec.ControlPlane, NetworkPlan: string(mn.Spec.NetworkPlan)}
	if err := s.overlay(mn); err != nil {
		return nil, problem.Of(err)
	}
	if err := cmp.Or(checkLimits(mn, group.NodeGroup, s.Size), s.checkDiskLimit(), checkNodeFeatures(mn, s), s.checkBilling(mn), s.checkReservation()); err != nil {
		return nil, problem.Of(err)
	}
	s.Fields = s.Settings().Normalize()
	return s, nil
}

func (s *Resolved) overlay(mn *v1alpha1.ManagedNode) (err error) {
	group := s.Group
	if s.ControlPlane && group.Spec.ControlPlane == nil {
		return cmp.Or(group.unsupported(providers.ControlPlane, "spec.controlPlane"),
			invalid("spec.controlPlane", "NodeGroup %s allows workers only; set its spec.controlPlane", group.Name))
	}
	if s.DiskType != "" && !slices.Contains(group.DiskTypes, s.DiskType) {
		return invalid("spec.diskType", "NodeGroup %s has no disk type %q. Remove the field%s", group.Name, s.DiskType, problem.OrChoose(group.DiskTypes))
	}
	if s.Requirements, err = requirements(mn, group.NodeGroup); err != nil {
		return err
	}
	if err := cmp.Or(s.setGPUs(mn), s.setDisks(mn), s.setVersion(mn)); err != nil {
		return err
	}
	if group.CheckMachine != nil {
		if err := group.CheckMachine(s.Size, s.GPUs); err != nil {
			return err
		}
	}
	if err := s.setNetworks(mn.Spec.Networks, group.Spec.Networks, followRenames(mn.Status.PoolAddresses, group.Spec.Networks)); err != nil {
		return err
	}
	s.Kubelet, err = kubelet(mn.Spec.Kubelet, group.Spec.Kubelet)
	return err
}

// StaticAddresses returns the declared addresses, the primary interface's first.
func (s *Resolved) StaticAddresses() []string {
	var primary, others []string
	for _, iface := range s.Interfaces {
		for _, p := range iface.Addresses {
			if iface.Primary {
				primary = append(primary, p.Addr().String())
			} else {
				others = append(others, p.Addr().String())
			}
		}
	}
	return slices.Concat(primary, others)
}

func requirements(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup) (flavors.Requirements, error) {
	w, err := machineType(mn, group)
	own, typed := mn.Spec.Size, w.Size
	if w.Flavor != "" && (own.VCPUs > typed.VCPUs || own.MemorySizeInMb > typed.MemorySizeInMb) {
		return w, invalid("spec.machineType", "the flavor %s has only %d vCPUs and %d MiB; remove either it, or vcpus and memorySizeInMb",
			w.Flavor, typed.VCPUs, typed.MemorySizeInMb)
	}
	w.Zone, w.Size = string(mn.Spec.Zone), v1alpha1.Size{
		VCPUs:          cmp.Or(own.VCPUs, typed.VCPUs, defaultSize.VCPUs),
		MemorySizeInMb: cmp.Or(own.MemorySizeInMb, typed.MemorySizeInMb, defaultSize.MemorySizeInMb),
		DiskSizeInMb:   cmp.Or(own.DiskSizeInMb, typed.DiskSizeInMb, group.Spec.DiskSizeInMb, defaultSize.DiskSizeInMb),
	}
	if mn.Spec.CapacityType != v1alpha1.CapacityOnDemand {
		w.CapacityType = mn.Spec.CapacityType
	}
	return w, err
}

// machineType looks among the group's own types, and then among the cloud's flavors.
func machineType(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup) (flavors.Requirements, error) {
	name := string(mn.Spec.MachineType)
	if name == "" {
		return flavors.Requirements{}, nil
	}
	var names []string
	for _, t := range group.Spec.MachineTypes {
		if names = append(names, string(t.Name)); string(t.Name) == name {
			return flavors.Requirements{Size: t.Size, GPUs: t.GPUs}, nil
		}
	}
	for _, o := range group.Status.Offerings {
		if o.Name == name {
			return flavors.Requirements{Flavor: name, Size: v1alpha1.Size{VCPUs: o.VCPUs, MemorySizeInMb: o.MemorySizeInMb}}, nil
		}
	}
	if has := mn.Status.Size; has != nil && mn.Status.MachineType == name {
		// The cloud has retired the flavor of a machine that exists.
		return flavors.Requirements{Flavor: name, Size: v1alpha1.Size{VCPUs: has.VCPUs, MemorySizeInMb: has.MemorySizeInMb}}, nil
	}
	choices := "[" + strings.Join(names, ", ") + "]"
	if len(group.Status.Offerings) > 0 {
		choices += " and its status.offerings"
	}
	return flavors.Requirements{}, invalid("spec.machineType", "NodeGroup %s has no machine type %q; add it there, or choose from %s", group.Name, name, choices)
}

func invalid(field, format string, args ...any) error {
	return problem.Stalledf(v1alpha1.ReasonInvalidSpec, "%s: %s", field, fmt.Sprintf(format, args...))
}
