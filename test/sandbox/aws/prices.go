package aws

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// price is made up, with the ratios of the real ones: Graviton is cheaper, and a GPU dearer.
func (t instanceType) price() float64 {
	price := 0.03*float64(t.vcpus) + 0.005*float64(t.gib)
	switch {
	case t.gpu != "":
		return 3 * price
	case t.architecture == "arm64":
		return 0.8 * price
	}
	return price
}

// describeSpotPrices has the second zone as the cheaper one.
func (s *Server) describeSpotPrices(r request) reply {
	var offerings [][2]string
	for _, t := range instanceTypes {
		offerings = append(offerings, [2]string{t.name, ZoneA}, [2]string{t.name, ZoneB})
	}
	return describe(s, r, "spotPriceHistorySet", "key", offerings, func(o [2]string) row {
		return row{nil, map[string]string{"key": o[0] + o[1]}, func() string {
			price := typeNamed(o[0]).price() * map[string]float64{ZoneA: 0.4, ZoneB: 0.3}[o[1]]
			return fmt.Sprintf("<instanceType>%s</instanceType><availabilityZone>%s</availabilityZone><spotPrice>%.6f</spotPrice>", o[0], o[1], price)
		}}
	})
}

// getProducts has ten on a page, each as JSON inside a string.
func (*Server) getProducts(r request) reply {
	const pageSize = 10
	var page struct {
		PriceList []string
		NextToken string `json:",omitempty"`
	}
	from, _ := strconv.Atoi(r.Get("NextToken")) // The first page has none.
	to := min(from+pageSize, len(instanceTypes))
	if to < len(instanceTypes) {
		page.NextToken = strconv.Itoa(to)
	}
	for _, t := range instanceTypes[from:to] {
		if strings.Contains(r.Get("Filters"), strconv.Quote(Region)) {
			page.PriceList = append(page.PriceList, fmt.Sprintf(
				`{"product":{"attributes":{"instanceType":%q}},"terms":{"OnDemand":{"SKU.TERM":{"priceDimensions":{"SKU.TERM.RATE":{"unit":"Hrs","pricePerUnit":{"USD":"%.10f"}}}}}}}`, t.name, t.price()))
		}
	}
	body, _ := json.Marshal(page) // Strings always marshal.
	return answer("%s", body)
}
