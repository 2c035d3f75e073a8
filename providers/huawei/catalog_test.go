package huawei_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func TestOfferingsAreWhatTheGroupAndClusterCanUse(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*rig)
		want []string
	}{
		"by default": {func(*rig) {}, []string{"s6.large.2", "c7.large.2", "pi2.large.2 on request"}},
		"on Turbo":   {func(r *rig) { r.fake.SetTurbo(true) }, []string{"c7.large.2", "pi2.large.2 on request"}},
		"on arm64":   {func(r *rig) { r.spec.Architecture = "arm64" }, []string{"kc1.large.2"}},
		"by family":  {func(r *rig) { r.spec.FlavorFamilies = []v1alpha1.Name{"c7", "pi2", "s6"} }, []string{"c7.large.2", "pi2.large.2", "s6.large.2"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			c.edit(r)
			var smallest []string
			for _, o := range r.offerings() {
				if o.OnRequest {
					o.Name += " on request"
				}
				if o.MemorySizeInMb <= 4096 {
					smallest = append(smallest, o.Name)
				}
			}
			r.Expect(smallest).To(Equal(c.want))
			r.Expect(r.check()).To(Succeed())
		})
	}
}

func TestAZonesStatusOverridesTheRegions(t *testing.T) {
	r := newRig(t)
	a, b := fake.ZoneA, fake.ZoneB
	r.fake.ForbidPrices(true)
	r.spec.Zones = []v1alpha1.Name{fake.ZoneB, fake.ZoneA}
	r.fake.AddFlavors(fake.Flavor{Name: "e7.3xlarge.8", VCPUs: 12, MemoryMiB: 98304, Specs: map[string]string{"cond:operation:az": a + "（obt_sellout）；" + b + "（obt）"}})
	offering := func(name string, vcpus int32, zones, soldOut []string) v1alpha1.Offering {
		return v1alpha1.Offering{Name: name, VCPUs: vcpus, MemorySizeInMb: 98304, Architecture: "amd64", Category: name[:2], Zones: zones, SoldOut: soldOut}
	}
	r.Expect(r.offerings()).To(ContainElements(
		offering("m7.3xlarge.8", 12, []string{a}, []string{b}),
		offering("m6.3xlarge.8", 12, []string{b}, nil),
		offering("e7.3xlarge.8", 12, []string{b}, []string{a}),
		offering("x1.6xlarge.4", 24, []string{b, a}, nil)))
}

func TestFlavorsArePagedAndKeptForAWhile(t *testing.T) {
	r := newRig(t)
	before, calls := len(r.offerings()), r.fake.Count(iaas.Any)
	for i := range 1100 {
		r.fake.AddFlavors(fake.Flavor{Name: fmt.Sprintf("z%d.large.2", i), VCPUs: 2, MemoryMiB: 4096})
	}
	r.Expect(r.offerings()).To(HaveLen(before))
	r.Expect(r.fake.Count(iaas.Any)).To(Equal(calls+1), "only the cluster is read again")

	r.clock.jump(5 * time.Minute)
	r.Expect(r.offerings()).To(HaveLen(before + 1100))
}

func TestANodeIsSeenAndDeletedWithoutECSOrAValidGroup(t *testing.T) {
	r := newRig(t)
	m := r.launch(request("a"))
	r.spec.Endpoints.ECS, r.spec.Tags = r.spec.Endpoints.VPC, []v1alpha1.Tag{{Key: "CCE-reserved"}}
	seen := r.await(m.Owner, one(providers.Running))
	r.Expect(seen.Machines[0].Size).To(Equal(v1alpha1.Size{DiskSizeInMb: 40960}))
	r.destroy(m.Owner)
}
