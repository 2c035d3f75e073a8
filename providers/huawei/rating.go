package huawei

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/def"
)

// BSS's units.
const (
	measureMoney = 1 // a whole yuan, dollar or euro
	measureHour  = 4
)

// The SDK has these types too, in one package for each site and with a further dependency.
type (
	ratingRequest struct {
		Body *ratingBody `json:"body,omitempty"`
	}
	ratingBody struct {
		Project  string    `json:"project_id"`
		Products []product `json:"product_infos"`
	}
	product struct {
		ID           string `json:"id"`
		Region       string `json:"region"`
		ServiceType  string `json:"cloud_service_type"`
		ResourceType string `json:"resource_type"`
		Spec         string `json:"resource_spec"`
		UsageFactor  string `json:"usage_factor"`
		Usage        int    `json:"usage_value"`
		UsageMeasure int    `json:"usage_measure_id"`
		Count        int    `json:"subscription_num"`
	}
	ratingResponse struct {
		Results        []rating `json:"product_rating_results"`
		HttpStatusCode int      `json:"-"` //nolint:revive // The SDK sets it by this name.
	}
	rating struct {
		ID        string      `json:"id"`
		Amount    json.Number `json:"amount"`
		ListPrice json.Number `json:"official_website_amount"`
		Measure   int         `json:"measure_id"`
	}
)

// rate asks BSS what an hour of each flavor costs. BSS may reject the keys of
// another site, which says nothing about the other services.
func (c *client) rate(ctx context.Context, address string, flavors []string) (map[string]string, error) {
	body := &ratingBody{Project: c.project}
	for _, name := range flavors {
		body.Products = append(body.Products, product{
			ID: name, Region: c.region, ServiceType: "hws.service.type.ec2", ResourceType: "hws.resource.type.vm", Spec: name + ".linux",
			UsageFactor: "Duration", Usage: 1, UsageMeasure: measureHour, Count: 1,
		})
	}
	reply, err := callAside(ctx, c, bssService, address, callTimeout, func(sdk *core.HcHttpClient) (*ratingResponse, error) {
		reply := new(ratingResponse)
		_, err := sdk.Sync(&ratingRequest{body}, def.NewHttpRequestDefBuilder().
			WithMethod(http.MethodPost).WithPath("/v2/bills/ratings/on-demand-resources").WithContentType("application/json").
			WithRequestField(def.NewFieldDef().WithName("Body").WithLocationType(def.Body)).WithResponse(reply).Build())
		return reply, err
	})
	if err != nil {
		return nil, err
	}
	if len(reply.Results) == 0 {
		return nil, errEmptyReply
	}
	prices := map[string]string{}
	for _, r := range reply.Results {
		if cmp.Or(r.Measure, measureMoney) == measureMoney {
			prices[r.ID] = cmp.Or(plainPrice(r.Amount), plainPrice(r.ListPrice))
		}
	}
	return prices, nil
}

// plainPrice writes one amount in one way, with no exponent. Zero counts as no price, since it would win every comparison.
func plainPrice(amount json.Number) string {
	f, err := amount.Float64()
	if err != nil || f < 1e-10 || f > 1e9 {
		return ""
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

var productName = regexp.MustCompile(`([-\w.]+)\.linux`)

// unknownProduct reports whether BSS has refused a batch for a flavor that it does not know, and which, if it says.
func unknownProduct(err error, batch []string) (name string, unknown bool) {
	r, ok := errors.AsType[*apiError](err)
	// The code may be that of an error which the message wraps.
	if !ok || !strings.Contains(r.Error(), "CBC.6006") && !strings.Contains(r.Error(), "CBC.99006006") {
		return "", false
	}
	if len(batch) == 1 {
		return batch[0], true
	}
	if match := productName.FindStringSubmatch(r.message); match != nil && slices.Contains(batch, match[1]) {
		return match[1], true
	}
	return "", true
}
