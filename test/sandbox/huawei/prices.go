package huawei

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// Price is the kind of BSS's price call, for Count and Stage.
const Price iaas.Call = -1

const (
	pricePath   = "/v2/bills/ratings/on-demand-resources"
	maxProducts = 100
)

type pricing struct {
	forbidden bool
	amounts   map[string]string // by flavor
	inquiries [][]string
}

type inquiry struct {
	Project   string    `json:"project_id"`
	Precision uint      `json:"inquiry_precision"`
	Products  []product `json:"product_infos"`
}

type product struct {
	ID           string      `json:"id"`
	Region       string      `json:"region"`
	ServiceType  string      `json:"cloud_service_type"`
	ResourceType string      `json:"resource_type"`
	Spec         string      `json:"resource_spec"`
	UsageFactor  string      `json:"usage_factor"`
	Usage        json.Number `json:"usage_value"`
	UsageMeasure int         `json:"usage_measure_id"`
	Count        int         `json:"subscription_num"`
}

// ForbidPrices has BSS answer 403, as to keys without the permission. At first it gives prices.
func (s *Server) ForbidPrices(forbidden bool) { s.locked(func() { s.pricing.forbidden = forbidden }) }

// SetPrice sets the JSON number that BSS gives for an hour of a flavor. With "", BSS does not know the flavor.
// The default is 0.03 for each vCPU and 0.005 for each GiB.
func (s *Server) SetPrice(flavor, amount string) {
	s.locked(func() { s.pricing.amounts[flavor] = amount })
}

// PriceInquiries returns the flavors of each valid request that has reached BSS, oldest first.
func (s *Server) PriceInquiries() (flavors [][]string) {
	s.locked(func() { flavors = slices.Clone(s.pricing.inquiries) })
	return flavors
}

func (s *Server) ratePrices(r request) Reply {
	type result struct {
		ID        string      `json:"id"`
		Amount    json.Number `json:"amount"`
		ListPrice json.Number `json:"official_website_amount"`
		Measure   int         `json:"measure_id"`
	}
	if s.pricing.forbidden {
		return s.refuse(http.StatusForbidden, "CBC.0151", "Access denied")
	}
	var q inquiry
	flavors, err := q.parse(r)
	if err != nil {
		return s.refuse(http.StatusBadRequest, "CBC.0100", "Parameter error: %v", err)
	}
	s.pricing.inquiries = append(s.pricing.inquiries, flavors)
	var results []result
	for i, name := range flavors {
		amount := json.Number(s.price(name))
		if amount == "" && s.quirks.HidesUnknownProducts {
			return s.refuse(http.StatusBadRequest, "CBC.99006006", "Product not found")
		} else if amount == "" {
			return s.refuse(http.StatusBadRequest, "CBC.6006", "Can not find product %s", q.Products[i].Spec)
		}
		results = append(results, result{q.Products[i].ID, amount, amount, 1})
	}
	// Only the ID ties a result to its product.
	slices.Reverse(results)
	return encode(http.StatusOK, struct {
		Currency string   `json:"currency"`
		Results  []result `json:"product_rating_results"`
	}{"USD", results})
}

func (s *Server) price(name string) string {
	if amount, set := s.pricing.amounts[name]; set {
		return amount
	}
	i := slices.IndexFunc(s.flavors, func(f Flavor) bool { return f.Name == name })
	if i < 0 {
		return ""
	}
	return strconv.FormatFloat(0.03*float64(s.flavors[i].VCPUs)+0.005*float64(s.flavors[i].MemoryMiB)/1024, 'f', 6, 64)
}

// parse takes only a request for one hour of one Linux VM of each flavor, and returns the flavors.
func (q *inquiry) parse(r request) (flavors []string, err error) {
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(q); {
	case err != nil:
		return nil, err
	case !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		return nil, errors.New("the body must be application/json")
	case q.Project != ProjectID:
		return nil, errors.New("project_id is not the account's")
	case q.Precision > 1:
		return nil, errors.New("inquiry_precision must be 0 or 1")
	case len(q.Products) == 0 || len(q.Products) > maxProducts:
		return nil, fmt.Errorf("product_infos must have 1 to %d items", maxProducts)
	}
	ids := map[string]bool{"": true}
	for _, p := range q.Products {
		if ids[p.ID] {
			return nil, errors.New("each product needs an id of its own")
		}
		ids[p.ID] = true
		name := strings.TrimSuffix(p.Spec, ".linux")
		if want := (product{p.ID, Region, "hws.service.type.ec2", "hws.resource.type.vm", name + ".linux", "Duration", "1", 4, 1}); p != want {
			return nil, fmt.Errorf("the product must be %+v", want)
		}
		flavors = append(flavors, name)
	}
	return flavors, nil
}
