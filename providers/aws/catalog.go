package aws

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// catalog has the region's instance types. Reading it takes about ten calls and ten megabytes.
type catalog struct {
	types map[string]instanceType
	at    time.Time
}

const catalogLifetime = 6 * time.Hour

type instanceType struct {
	// Offering has all the zones that have the type.
	v1alpha1.Offering
	// nitro types show a volume's ID as its serial number, and their console can be read while they run.
	nitro bool
	// interfaces is the most that it can have, and addresses the most on each.
	interfaces, addresses int32
}

// instanceTypes reads them once, and again if refresh is set and they are old.
func (s *session) instanceTypes(ctx context.Context, refresh bool) (map[string]instanceType, error) {
	if known := s.catalog.Load(); known != nil && (!refresh || s.clock.Since(known.at) < catalogLifetime) {
		return known.types, nil
	}
	in := &ec2.DescribeInstanceTypesInput{MaxResults: new(int32(100))}
	all, err := pages(ctx, s.client, s.ec2().DescribeInstanceTypes, in, &in.NextToken, func(o *ec2.DescribeInstanceTypesOutput) (page []instanceType, _ *string) {
		for i := range o.InstanceTypes {
			page = append(page, newInstanceType(&o.InstanceTypes[i]))
		}
		return page, o.NextToken
	})
	if err != nil {
		return nil, err
	}
	where := &ec2.DescribeInstanceTypeOfferingsInput{LocationType: types.LocationTypeAvailabilityZone, MaxResults: new(int32(1000))}
	offered, err := pages(ctx, s.client, s.ec2().DescribeInstanceTypeOfferings, where, &where.NextToken,
		func(o *ec2.DescribeInstanceTypeOfferingsOutput) ([]types.InstanceTypeOffering, *string) {
			return o.InstanceTypeOfferings, o.NextToken
		})
	if err != nil {
		return nil, err
	} else if len(all) == 0 || len(offered) == 0 {
		return nil, providers.Errorf(providers.Unavailable, "EC2 lists no instance types")
	}
	zones := map[string][]string{}
	for _, o := range offered {
		zones[string(o.InstanceType)] = append(zones[string(o.InstanceType)], text(o.Location))
	}
	next := &catalog{types: map[string]instanceType{}, at: s.clock.Now()}
	for _, t := range all {
		t.Zones = zones[t.Name]
		next.types[t.Name] = t
	}
	s.catalog.Store(next)
	return next.types, nil
}

func newInstanceType(info *types.InstanceTypeInfo) instanceType {
	network, metal := ptr.Deref(info.NetworkInfo, types.NetworkInfo{}), ptr.Deref(info.BareMetal, false)
	t := instanceType{
		Offering: v1alpha1.Offering{
			Name: string(info.InstanceType), VCPUs: ptr.Deref(ptr.Deref(info.VCpuInfo, types.VCpuInfo{}).DefaultVCpus, 0),
			MemorySizeInMb: int32(ptr.Deref(ptr.Deref(info.MemoryInfo, types.MemoryInfo{}).SizeInMiB, 0)),
			OnRequest:      metal || info.GpuInfo != nil || info.NeuronInfo != nil || info.InferenceAcceleratorInfo != nil || info.FpgaInfo != nil,
		},
		nitro: metal || info.Hypervisor == types.InstanceTypeHypervisorNitro, interfaces: ptr.Deref(network.MaximumNetworkInterfaces, 0), addresses: ptr.Deref(network.Ipv4AddressesPerInterface, 0),
	}
	if slices.Contains(info.SupportedUsageClasses, types.UsageClassTypeSpot) {
		t.CapacityTypes = []v1alpha1.CapacityType{v1alpha1.CapacitySpot}
	}
	if len(network.NetworkCards) > 0 {
		t.interfaces = ptr.Deref(network.NetworkCards[0].MaximumNetworkInterfaces, t.interfaces) // The VPC CNI uses only the first card.
	}
	for _, a := range ptr.Deref(info.ProcessorInfo, types.ProcessorInfo{}).SupportedArchitectures {
		t.Architecture = cmp.Or(t.Architecture, architectures[string(a)])
	}
	if gpus := ptr.Deref(info.GpuInfo, types.GpuInfo{}).Gpus; len(gpus) > 0 {
		t.GPUs = providers.FlavorGPUs(text(gpus[0].Name), int64(ptr.Deref(gpus[0].Count, 0)))
	}
	return t
}

var familyName = regexp.MustCompile(`^([a-z]*)(\d*)`)

// parts splits a name such as m7i.large.
func (t instanceType) parts() (family, series string, generation int, size string) {
	family, size, _ = strings.Cut(t.Name, ".")
	found := familyName.FindStringSubmatch(family)
	generation, _ = strconv.Atoi(found[2]) // A few families have none.
	return family, found[1], generation, size
}

// offerings returns the types that the group may use in its zones, the preferred first.
func (c *cloud) offerings(all map[string]instanceType, zones []string, boots images) (offerings []v1alpha1.Offering) {
	ranks := map[string][]int{}
	for _, t := range all {
		family, series, generation, size := t.parts()
		o, listed := t.Offering, slices.Index(c.spec.InstanceFamilies, v1alpha1.Name(family))
		o.Zones = slices.DeleteFunc(slices.Clone(zones), func(zone string) bool { return !slices.Contains(t.Zones, zone) })
		o.OnRequest = o.OnRequest || listed < 0 && !slices.Contains([]string{"c", "m", "r"}, series)
		if _, boots := boots[o.ImageVariant()]; boots && t.nitro && len(o.Zones) > 0 && allows(c.spec.InstanceFamilies, family) && allows(c.spec.InstanceSizes, size) {
			// Letters after the processor's stand for extras that cost more, such as local disks.
			offerings, ranks[o.Name] = append(offerings, o), []int{listed, slices.Index(c.architectures(), o.Architecture), max(len(family), len("m7i")), -generation}
		}
	}
	slices.SortFunc(offerings, func(a, b v1alpha1.Offering) int {
		return cmp.Or(slices.Compare(ranks[a.Name], ranks[b.Name]), cmp.Compare(b.Name, a.Name))
	})
	return offerings
}

func allows(list []v1alpha1.Name, name string) bool {
	return len(list) == 0 || slices.Contains(list, v1alpha1.Name(name))
}

// checkNames refuses a family, a size or a zone that the region does not have.
func (c *cloud) checkNames(all map[string]instanceType) (mistakes error) {
	var families, sizes, zones []string
	for _, t := range all {
		if family, _, _, size := t.parts(); t.nitro {
			families, sizes, zones = append(families, family), append(sizes, size), append(zones, t.Zones...)
		}
	}
	check := func(field, noun string, listed []v1alpha1.Name, known []string) {
		for i, name := range listed {
			if !slices.Contains(known, string(name)) {
				mistakes = providers.Combine(mistakes, invalid(v1alpha1.ReasonInvalidPlacement, fmt.Sprintf("%s[%d]", field, i),
					"%s has no %s %q%s", c.endpoint.region, noun, name, message.Suggest(string(name), known)))
			}
		}
	}
	check("instanceFamilies", "Nitro instance family", c.spec.InstanceFamilies, families)
	check("instanceSizes", "instance size", c.spec.InstanceSizes, sizes)
	check("zones", "zone", c.spec.Zones, zones)
	return mistakes
}
