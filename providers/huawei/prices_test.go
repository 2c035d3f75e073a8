package huawei_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	fake "github.com/managednode/operator/test/sandbox/huawei"
)

const small = "c7.large.2"

func (r *rig) prices() map[string]string {
	prices := map[string]string{}
	for _, o := range r.offerings() {
		prices[o.Name] = o.PricePerHour
	}
	return prices
}

func (r *rig) addFlavors(n int) {
	for i := range n {
		r.fake.AddFlavors(fake.Flavor{Name: fmt.Sprintf("z%d.large.2", i), VCPUs: 2, MemoryMiB: 4096})
	}
}

func TestPricesAreReadInBatchesForWhatIsOffered(t *testing.T) {
	r := newRig(t)
	r.addFlavors(150)
	prices := r.prices()
	r.Expect(prices).To(And(HaveKeyWithValue(small, "0.08"), HaveKeyWithValue("c7.xlarge.4", "0.2"), Not(ContainElement(""))))
	r.Expect(r.fake.PriceInquiries()).To(HaveExactElements(HaveLen(100), HaveLen(len(prices)-100)))

	r.spec.Architecture = "arm64"
	r.Expect(r.prices()).NotTo(ContainElement(""))
	r.Expect(r.fake.PriceInquiries()[2:]).To(Equal([][]string{{"kc1.large.2"}}))
}

func TestPricesAreKeptForHoursAndAcrossKeys(t *testing.T) {
	r := newRig(t)
	before := r.prices()
	r.fake.SetPrice(small, "0.09")
	r.clock.jump(11 * time.Hour)
	r.useKeys(r.fake.TemporaryKeys())
	r.Expect(r.prices()).To(Equal(before))
	r.Expect(r.fake.Count(fake.Price)).To(Equal(1))

	r.clock.jump(time.Hour)
	r.Expect(r.prices()).To(HaveKeyWithValue(small, "0.09"))
}

func TestAPriceIsAPlainDecimal(t *testing.T) {
	for fields, want := range map[string]string{
		`"amount":1.2500,"official_website_amount":2`: "1.25",
		`"amount":5E-7`:   "0.0000005",
		`"amount":"12.0"`: "12",
		`"amount":null,"official_website_amount":2`: "2",
		`"amount":0`:                 "",
		`"amount":-1`:                "",
		`"amount":1e400`:             "",
		`"amount":25,"measure_id":3`: "",
	} {
		t.Run(fields, func(t *testing.T) {
			r := newRig(t)
			r.fake.Stage(fake.Price, fake.Reply{Status: http.StatusOK, Body: fmt.Sprintf(`{"product_rating_results":[{"id":%q,%s}]}`, small, fields)})
			r.Expect(r.prices()).To(HaveKeyWithValue(small, want))
			r.Expect(r.fake.Count(fake.Price)).To(Equal(1))
		})
	}
}

func TestPricesMayBeForbidden(t *testing.T) {
	r := newRig(t)
	r.fake.ForbidPrices(true)
	r.Expect(r.prices()).To(HaveEach(""))
	r.destroy(r.launch(request("a")).Owner)

	r.fake.ForbidPrices(false)
	r.Expect(r.prices()).To(HaveEach(""))
	r.clock.jump(time.Hour)
	r.Expect(r.prices()).NotTo(ContainElement(""))
}

func TestAFailureOfBSSChangesNothing(t *testing.T) {
	for name, reply := range map[string]fake.Reply{
		"keys of another site": refusal(http.StatusUnauthorized, "APIGW.0301"),
		"throttled":            refusal(http.StatusTooManyRequests, "APIGW.0308"),
		"a gateway's page":     {Status: http.StatusBadGateway, Body: "<html>"},
		"empty":                {Status: http.StatusOK, Body: "{}"},
		"null":                 {Status: http.StatusOK, Body: "null"},
		"garbled":              {Status: http.StatusOK, Body: "<html>"},
		"dropped":              {Drop: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			before := r.prices()
			r.fake.SetPrice(small, "0.09")
			r.fake.Stage(fake.Price, reply)
			for _, wait := range []time.Duration{12 * time.Hour, 55 * time.Minute} {
				r.clock.jump(wait)
				r.Expect(r.prices()).To(Equal(before))
				r.Expect(r.check()).To(Succeed())
				r.Expect(r.fake.Count(fake.Price)).To(Equal(2))
			}
			r.clock.jump(5 * time.Minute)
			r.Expect(r.prices()).To(HaveKeyWithValue(small, "0.09"))
		})
	}
}

func TestASilentBSSHoldsNothingUp(t *testing.T) {
	r := newRig(t)
	r.fake.Stage(fake.Price, fake.Reply{Hang: true})
	began := time.Now()
	for range 10 {
		r.Expect(r.prices()).To(HaveEach(""))
	}
	r.Expect(r.check()).To(Succeed())
	r.provider.Shutdown()
	r.Expect(time.Since(began)).To(BeNumerically("<", 10*time.Second))
	r.Expect(r.fake.Count(fake.Price)).To(Equal(1))
}

func TestAnUnknownFlavorCostsNoOtherItsPrice(t *testing.T) {
	for _, hidden := range []bool{false, true} {
		t.Run(fmt.Sprint("hidden ", hidden), func(t *testing.T) {
			r := newRig(t)
			r.fake.SetQuirks(fake.Quirks{HidesUnknownProducts: hidden})
			r.fake.SetPrice(small, "")
			var unpriced []string
			for name, price := range r.prices() {
				if price == "" {
					unpriced = append(unpriced, name)
				}
			}
			r.Expect(unpriced).To(ConsistOf(small))
			calls := r.fake.Count(fake.Price)
			if hidden {
				r.Expect(calls).To(BeNumerically(">", 2))
			} else {
				r.Expect(calls).To(Equal(2))
			}
			r.clock.jump(11 * time.Hour)
			r.prices()
			r.Expect(r.fake.Count(fake.Price)).To(Equal(calls))
		})
	}
}

func TestARefreshOfManyUnknownFlavorsIsSpreadOut(t *testing.T) {
	r := newRig(t)
	r.addFlavors(60)
	for i := range 60 {
		r.fake.SetPrice(fmt.Sprintf("z%d.large.2", i), "")
	}
	r.prices()
	r.Eventually(r.fake.Count).WithArguments(fake.Price).Should(Equal(50))
	r.clock.jump(time.Hour)
	// The pause may have begun after that jump.
	r.Eventually(func() map[string]string { r.clock.jump(time.Minute); return r.prices() }).Should(HaveKeyWithValue(small, "0.08"))
	r.Expect(r.fake.Count(fake.Price)).To(Equal(61))
}

func TestPricesAreReadWithPodIdentity(t *testing.T) {
	r := newRig(t)
	r.usePodIdentity(24 * time.Hour)
	r.Expect(r.prices()).NotTo(ContainElement(""))
	r.Expect(r.fake.KeyFetches()).To(Equal(1))
}

func TestWithoutAnAddressOfBSSOnlyTheOtherServicesAreCalled(t *testing.T) {
	for name, edit := range map[string]func(*v1alpha1.HuaweiEndpoints){
		"left out":    func(e *v1alpha1.HuaweiEndpoints) { e.BSS = "" },
		"with a path": func(e *v1alpha1.HuaweiEndpoints) { e.BSS += "/prefix" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			edit(&r.spec.Endpoints)
			dialed := make(chan string, 100)
			r.provider.DialWith(func(ctx context.Context, network, address string) (net.Conn, error) {
				dialed <- "http://" + address
				return dialLoopback(ctx, network, address)
			})
			r.Expect(r.prices()).To(HaveEach(""))
			for len(dialed) > 0 {
				r.Expect(v1alpha1.URL(<-dialed)).To(BeElementOf(r.spec.Endpoints.CCE, r.spec.Endpoints.ECS, r.spec.Endpoints.EVS))
			}
		})
	}
}
