// Package flavors chooses a flavor and a zone for a machine, and remembers which have sold out.
package flavors

import (
	"cmp"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
)

const (
	// MaxListed keeps a NodeGroup far below the size that etcd stores.
	MaxListed = 1000
	// maxOversize bounds what a fallback may cost, as a multiple of the best fit.
	maxOversize = 2
)

// weight ranks flavors, counting a vCPU as 4 GiB of memory.
func weight(o v1alpha1.Offering) int64 { return int64(o.VCPUs)*4096 + int64(o.MemorySizeInMb) }

// List returns the offerings within a group's limit, smallest first and otherwise in the cloud's order.
func List(all []v1alpha1.Offering, limit v1alpha1.Size) []v1alpha1.Offering {
	list := slices.DeleteFunc(slices.Clone(all), func(o v1alpha1.Offering) bool {
		return limit.VCPUs > 0 && o.VCPUs > limit.VCPUs || limit.MemorySizeInMb > 0 && o.MemorySizeInMb > limit.MemorySizeInMb ||
			limit.DiskSizeInMb > 0 && o.DiskSizeInMb > limit.DiskSizeInMb
	})
	slices.SortStableFunc(list, func(a, b v1alpha1.Offering) int {
		return cmp.Or(cmp.Compare(weight(a), weight(b)), cmp.Compare(a.VCPUs, b.VCPUs), cmp.Compare(a.GPUs.Count, b.GPUs.Count))
	})
	return list[:min(len(list), MaxListed)]
}

// Requirements is what a node asks for. An empty Flavor or Zone is any.
type Requirements struct {
	Size         v1alpha1.Size
	Flavor, Zone string
	GPUs         v1alpha1.GPUs
	// CapacityType is empty for on-demand.
	CapacityType v1alpha1.CapacityType
}

// Choice is what is requested from the cloud.
type Choice struct {
	Size         v1alpha1.Size
	Flavor, Zone string
	GPUs         v1alpha1.GPUs
	// CapacityType is empty for on-demand.
	CapacityType v1alpha1.CapacityType
}

// Fitting returns the offerings of a List that could meet the requirements if none were sold out, the best first.
func Fitting(list []v1alpha1.Offering, want Requirements) []v1alpha1.Offering {
	var fitting []v1alpha1.Offering
	for _, o := range list {
		switch {
		case len(fitting) > 0 && weight(o) > maxOversize*weight(fitting[0]):
			return fitting
		case o.VCPUs < want.Size.VCPUs, o.MemorySizeInMb < want.Size.MemorySizeInMb, o.DiskSizeInMb > 0 && o.DiskSizeInMb < want.Size.DiskSizeInMb:
		case want.Flavor != "" && want.Flavor != o.Name, want.Zone != "" && !listedIn(o, want.Zone):
		case !soldAs(o, want.CapacityType), want.GPUs.Type == "" && want.Flavor == "" && o.OnRequest:
		case want.GPUs.Type != "" && (o.GPUs.Type != want.GPUs.Type || o.GPUs.Count < want.GPUs.Count || len(fitting) > 0 && o.GPUs != fitting[0].GPUs):
		default:
			fitting = append(fitting, o)
		}
	}
	return fitting
}

func soldAs(o v1alpha1.Offering, t v1alpha1.CapacityType) bool {
	return t == "" || slices.Contains(o.CapacityTypes, t)
}

func listedIn(o v1alpha1.Offering, zone string) bool {
	return slices.Contains(o.Zones, zone) || slices.Contains(o.SoldOut, zone)
}

// Choose takes the smallest flavor of a List that fits, in the first zone that has it.
func Choose(list []v1alpha1.Offering, want Requirements) (Choice, *problem.Problem) {
	var soldOut []string
	for _, o := range Fitting(list, want) {
		for _, zone := range o.Zones {
			if want.Zone == "" || want.Zone == zone {
				return Choice{v1alpha1.Size{VCPUs: o.VCPUs, MemorySizeInMb: o.MemorySizeInMb, DiskSizeInMb: cmp.Or(o.DiskSizeInMb, want.Size.DiskSizeInMb)}, o.Name, zone, o.GPUs, want.CapacityType}, nil
			}
		}
		soldOut = append(soldOut, o.Name)
	}
	const hint = "choose from status.offerings of the NodeGroup"
	switch {
	case len(soldOut) > 0:
		return Choice{}, problem.Transientf(v1alpha1.ReasonSoldOut,
			"Every flavor that fits is sold out (%s), and is tried again later; to go on now, ask for another size or zone", strings.Join(soldOut[:min(len(soldOut), 8)], ", "))
	case len(Fitting(list, Requirements{Size: want.Size, Flavor: want.Flavor, GPUs: want.GPUs, Zone: want.Zone})) > 0:
		return Choice{}, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.capacityType: no flavor that fits is sold as %s; %s", want.CapacityType, hint)
	case len(Fitting(list, Requirements{Size: want.Size, Flavor: want.Flavor, GPUs: want.GPUs})) > 0:
		return Choice{}, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.zone: the group has no flavor that fits in zone %q; %s", want.Zone, hint)
	case len(Fitting(list, Requirements{Size: v1alpha1.Size{VCPUs: want.Size.VCPUs, MemorySizeInMb: want.Size.MemorySizeInMb}, Flavor: want.Flavor, GPUs: want.GPUs})) > 0:
		return Choice{}, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.diskSizeInMb: no flavor that fits has a disk of %d MiB; %s", want.Size.DiskSizeInMb, hint)
	case want.GPUs.Type != "":
		return Choice{}, problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.gpus: the group has no flavor with %d GPUs of the type %s, %d vCPUs and %d MiB; %s",
			want.GPUs.Count, want.GPUs.Type, want.Size.VCPUs, want.Size.MemorySizeInMb, hint)
	}
	return Choice{}, problem.Stalledf(v1alpha1.ReasonInvalidSpec,
		"spec.vcpus, spec.memorySizeInMb: the group has no flavor with %d vCPUs and %d MiB; %s", want.Size.VCPUs, want.Size.MemorySizeInMb, hint)
}

// Forecast is Choose for a node that does not exist yet. Sold-out flavors come back, so it takes one of them if nothing else fits.
func Forecast(list []v1alpha1.Offering, want Requirements) (Choice, *problem.Problem) {
	if choice, p := Choose(list, want); p == nil {
		return choice, nil
	}
	list = slices.Clone(list)
	for i, o := range list {
		list[i].Zones = slices.Concat(o.Zones, o.SoldOut)
	}
	return Choose(list, want)
}
