package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// FieldGPUs names the GPUs among the Fields.
const FieldGPUs = "gpus"

// setGPUs completes the requirements, which have the GPUs of the machine type.
func (s *Resolved) setGPUs(mn *v1alpha1.ManagedNode) error {
	asked := cmp.Or(mn.Spec.GPUs, s.GPUs)
	if asked.Type == "" {
		return nil
	}
	s.GPUs = v1alpha1.GPUs{Type: asked.Type, Count: max(asked.Count, 1)}
	if !s.Group.Flavors {
		if _, ok := s.Group.GPUTypes[string(asked.Type)]; !ok {
			return s.Group.noGPUType(asked.Type, slices.Collect(maps.Keys(s.Group.GPUTypes)))
		}
		return nil
	}
	var types []string
	for _, o := range s.Group.Status.Offerings {
		switch {
		case o.GPUs.Type == "":
		case o.Name != string(asked.Type):
			types = append(types, string(o.GPUs.Type))
		case s.Flavor != "" && s.Flavor != o.Name:
			return invalid("spec.gpus.type", "it names the flavor %s, and machineType names %s; remove one", o.Name, s.Flavor)
		case asked.Count > o.GPUs.Count:
			return invalid("spec.gpus.count", "the flavor %s has only %d GPUs; ask for the type %s instead", o.Name, o.GPUs.Count, o.GPUs.Type)
		default:
			s.Flavor, s.GPUs = o.Name, o.GPUs
			return nil
		}
	}
	// The cloud may have retired the flavor of a machine that exists.
	if !slices.Contains(types, string(asked.Type)) && len(s.Group.Status.Offerings) > 0 && !mn.HasMachine() {
		return s.Group.noGPUType(asked.Type, types)
	}
	return nil
}

func (g *Group) noGPUType(asked v1alpha1.Name, types []string) error {
	return invalid("spec.gpus.type", "NodeGroup %s has no GPU type %q. Remove the field%s", g.Name, asked, problem.OrChoose(asSet(types)))
}

// normalizeGPUs stores what a type stands for, so that a type can be renamed.
func (s Settings) normalizeGPUs(f Fields, cloud providers.Description) {
	if s.GPUs.Type != "" {
		f.set(FieldGPUs, fmt.Sprintf("%d x %s", s.GPUs.Count, cmp.Or(cloud.GPUTypes[string(s.GPUs.Type)], string(s.GPUs.Type))))
	}
}
