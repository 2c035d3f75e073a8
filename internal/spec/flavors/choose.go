// Package flavors chooses a flavour and a zone for a machine, and remembers which have sold out.
package flavors

import (
	"cmp"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
)

const (
	// maxListed keeps a NodeGroup far below the size that etcd stores.
	maxListed = 1000
	// maxOversize bounds what a fallback may cost, as a multiple of the best fit.
	maxOversize = 2
)

// weight ranks flavours, counting a vCPU as 4 GiB of memory.
func weight(o v1alpha1.Offering) int64 { return int64(o.VCPUs)*4096 + int64(o.MemorySizeInMb) }

// List returns the offerings within a group's limit, smallest first and otherwise in the cloud's order.
func List(all []v1alpha1.Offering, limit v1alpha1.Size) []v1alpha1.Offering {
	list := slices.DeleteFunc(slices.Clone(all), func(o v1alpha1.Offering) bool {
		return limit.VCPUs > 0 && o.VCPUs > limit.VCPUs || limit.MemorySizeInMb > 0 && o.MemorySizeInMb > limit.MemorySizeInMb
	})
	slices.SortStableFunc(list, func(a, b v1alpha1.Offering) int {
		return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(a.VCPUs, b.VCPUs))
	})
	return list[:min(len(list), maxListed)]
}

// Requirements is what a node asks for. An empty Flavor or Zone is any.
type Requirements struct {
	Size         v1alpha1.Size
	Flavor, Zone string
}

// Choice is what is ordered for a Requirements.
type Choice struct {
	Size         v1alpha1.Size
	Flavor, Zone string
}

// Fitting returns the offerings of a List that could serve the wish if none were sold out, the best first.
func Fitting(list []v1alpha1.Offering, wish Requirements) []v1alpha1.Offering {
	var fitting []v1alpha1.Offering
	for _, o := range list {
		switch {
		case len(fitting) > 0 && weight(o) > maxOversize*weight(fitting[0]):
			return fitting
		case o.VCPUs < wish.Size.VCPUs, o.MemorySizeInMb < wish.Size.MemorySizeInMb:
		case wish.Flavor != "" && wish.Flavor != o.Name, wish.Zone != "" && !listedIn(o, wish.Zone):
		default:
			fitting = append(fitting, o)
		}
	}
	return fitting
}

func listedIn(o v1alpha1.Offering, zone string) bool {
	return slices.Contains(o.Zones, zone) || slices.Contains(o.SoldOut, zone)
}

// Choose takes the smallest flavour of a List that fits, in the first zone that has it.
func Choose(list []v1alpha1.Offering, wish Requirements) (Choice, *problem.Problem) {
	var soldOut []string
	for _, o := range Fitting(list, wish) {
		for _, zone := range o.Zones {
			if wish.Zone == "" || wish.Zone == zone {
				return Choice{v1alpha1.Size{VCPUs: o.VCPUs, MemorySizeInMb: o.MemorySizeInMb, DiskSizeInMb: wish.Size.DiskSizeInMb}, o.Name, zone}, nil
			}
		}
		soldOut = append(soldOut, o.Name)
	}
	const hint = "choose from status.offerings of the NodeGroup"
	switch {
	case len(soldOut) > 0:
		return Choice{}, problem.Transientf(v1alpha1.ReasonSoldOut,
			"Every flavour that fits is sold out (%s), and is tried again later; to go on now, ask for another size or zone", strings.Join(soldOut[:min(len(soldOut), 8)], ", "))
	case len(Fitting(list, Requirements{Size: wish.Size, Flavor: wish.Flavor})) > 0:
		return Choice{}, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.zone: the group has no flavour that fits in zone %q; %s", wish.Zone, hint)
	}
	return Choice{}, problem.Stalledf(v1alpha1.ReasonInvalidSpec,
		"spec.vcpus, spec.memorySizeInMb: the group has no flavour with %d vCPUs and %d MiB; %s", wish.Size.VCPUs, wish.Size.MemorySizeInMb, hint)
}
