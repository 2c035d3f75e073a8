package aws_test

import (
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	fake "github.com/managednode/operator/test/sandbox/aws"
	"github.com/managednode/operator/test/sandbox/iaas"
)

func TestPricesAreOptionalAndOutlastAnOutage(t *testing.T) {
	r := newRig(t)
	deny := func(code string) {
		r.fake.Reject("pricing:GetProducts", http.StatusBadRequest, code, "not allowed")
		r.fake.Reject("ec2:DescribeSpotPriceHistory", http.StatusForbidden, code, "not allowed")
		r.pass(time.Hour)
	}
	deny("AccessDeniedException")
	r.Expect(r.check()).To(HaveField("Offerings", HaveEach(And(HaveField("PricePerHour", ""), HaveField("SpotPrices", BeEmpty())))))

	priced := HaveField("Offerings", And(HaveEach(HaveField("PricePerHour", Not(BeEmpty()))), ContainElement(And(
		HaveField("Name", "m7i.large"), HaveField("PricePerHour", "0.1"), HaveField("CapacityTypes", ConsistOf(v1alpha1.CapacitySpot)),
		HaveField("SpotPrices", Equal([]v1alpha1.SpotPrice{{Zone: fake.ZoneA, PerHour: "0.04"}, {Zone: fake.ZoneB, PerHour: "0.03"}}))))))
	deny("")
	r.Expect(r.check()).To(priced)
	deny("AccessDeniedException")
	r.Expect(r.check()).To(priced)
}

func TestNodeDefaultsAreNodeadms(t *testing.T) {
	r := newRig(t)
	r.Expect(r.check()).To(HaveField("NodeDefaults", HaveKeyWithValue("m7i.large",
		providers.NodeDefaults{MaxPods: 29, MinDiskInMb: 20480, KubeReserved: providers.Reserved{MilliCPU: 70, MemoryInMb: 574, StorageInMb: 1024}})))
	r.spec = r.fake.SelfManagedProvider().AWS
	r.Expect(r.check()).To(HaveField("NodeDefaults", HaveKeyWithValue("m7i.large", providers.NodeDefaults{MinDiskInMb: 20480})))
}

func TestANetworkOfSeveralSelectors(t *testing.T) {
	r := newRig(t)
	subnets := func(network string) ([]v1alpha1.Subnet, error) {
		info, err := r.cloud().Check(t.Context(), []string{network})
		return info.Subnets, err
	}
	all, err := subnets(iaas.Network)
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(subnets(all[0].ID + "; " + all[1].ID + ";" + iaas.Network)).To(HaveExactElements(HaveField("ID", all[0].ID), HaveField("ID", all[1].ID)))
	r.Expect(errorOf(subnets(all[0].ID + "; gone"))).To(beOfKind(providers.Invalid, `matches "gone"`))
}
