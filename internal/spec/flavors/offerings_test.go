package flavors

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
)

func size(vcpus, gib int32) v1alpha1.Size {
	return v1alpha1.Size{VCPUs: vcpus, MemorySizeInMb: gib * 1024}
}

func catalog(limit v1alpha1.Size) []v1alpha1.Offering {
	var all []v1alpha1.Offering
	for _, s := range [][2]int32{{16, 64}, {2, 64}, {4, 16}, {4, 8}, {2, 8}, {2, 4}} {
		all = append(all, v1alpha1.Offering{Name: fmt.Sprintf("%dc%dg", s[0], s[1]), VCPUs: s[0], MemorySizeInMb: s[1] * 1024, Zones: []string{"b", "a"}})
	}
	return List(all, limit)
}

func TestChoose(t *testing.T) {
	for want, asked := range map[string]Requirements{
		"2c4g in b":                          {Size: size(1, 1)},
		"4c16g in b":                         {Size: size(2, 9)},
		"2c8g in a":                          {Size: size(2, 8), Zone: "a"},
		"16c64g in b":                        {Size: size(2, 4), Flavor: "16c64g"},
		`spec.zone: the group has no flavor`: {Size: size(2, 4), Zone: "c"},
		"no flavor with 17 vCPUs":            {Size: size(17, 4)},
	} {
		choice, p := Choose(catalog(v1alpha1.Size{}), asked)
		got := choice.Flavor + " in " + choice.Zone
		if p != nil && p.Stalled {
			got = p.Message
		}
		NewWithT(t).Expect(got).To(ContainSubstring(want))
	}
}

func TestListKeepsWithinTheLimit(t *testing.T) {
	NewWithT(t).Expect(catalog(size(2, 8))).To(HaveExactElements(HaveField("Name", "2c4g"), HaveField("Name", "2c8g")))
}

func TestShortagesLeadOnUpToTwiceTheBestFitAndThenPass(t *testing.T) {
	g, now, list := NewWithT(t), time.Now(), catalog(v1alpha1.Size{})
	var (
		soldOut SoldOut
		tried   []string
	)
	for range 10 {
		choice, p := Choose(soldOut.Apply("lab", "1", list, now).Offerings, Requirements{Size: size(2, 4)})
		if p != nil {
			g.Expect(p).To(And(HaveField("Reason", v1alpha1.ReasonSoldOut), HaveField("Stalled", false)))
			break
		}
		tried = append(tried, choice.Flavor+choice.Zone)
		soldOut.Mark("lab", "1", choice.Flavor, choice.Zone, "no host", now)
	}
	g.Expect(tried).To(Equal([]string{"2c4gb", "2c4ga", "2c8gb", "2c8ga", "4c8gb", "4c8ga"}))
	g.Expect(soldOut.Apply("lab", "1", list, now.Add(time.Minute))).To(And(HaveField("Cause", "no host"), HaveField("Changes", Remembered-time.Minute)))

	untouched := Stock{Offerings: catalog(v1alpha1.Size{})}
	g.Expect(soldOut.Apply("other", "1", list, now)).To(Equal(untouched))
	g.Expect(soldOut.Apply("lab", "2", list, now)).To(Equal(untouched))
	g.Expect(soldOut.Apply("lab", "1", list, now.Add(Remembered))).To(Equal(untouched))
}
