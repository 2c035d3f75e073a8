package aws

import (
	"context"
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	pricingtypes "github.com/aws/aws-sdk-go-v2/service/pricing/types"
	"github.com/go-logr/logr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const (
	// pricesLifetime also spaces the attempts of an account that may not read prices.
	pricesLifetime = time.Hour
	// pricesTimeout bounds how long each list delays a check. A private network may drop calls to the Price List API.
	pricesTimeout = 20 * time.Second
)

// priceList has the region's last known prices, by instance type and zone. On-demand prices have no zone.
type priceList struct {
	mu     sync.Mutex
	prices map[priceKey]string
	at     time.Time
}

type priceKey struct{ instanceType, zone string }

// setPrices leaves out what cannot be read. Only autoscalers need prices, and they estimate those that are missing.
func (s *session) setPrices(ctx context.Context, offerings []v1alpha1.Offering) {
	l := &s.prices
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.prices == nil {
		l.prices = map[priceKey]string{}
	}
	if s.clock.Since(l.at) >= pricesLifetime {
		l.at = s.clock.Now()
		for _, read := range []func(context.Context) (map[priceKey]string, error){s.spotPrices, s.onDemandPrices} {
			brief, cancel := context.WithTimeout(ctx, pricesTimeout)
			prices, err := read(brief)
			if cancel(); err != nil {
				logr.FromContextOrDiscard(ctx).Info("Cannot read prices, so autoscalers use the last known ones, or estimates", "reason", err.Error())
			}
			if maps.Copy(l.prices, prices); providers.KindOf(err) == providers.Throttled || ctx.Err() != nil {
				l.at = time.Time{} // The next check tries again.
			}
		}
	}
	for i := range offerings {
		o := &offerings[i]
		o.PricePerHour = l.prices[priceKey{instanceType: o.Name}]
		for _, zone := range o.Zones {
			if price := l.prices[priceKey{o.Name, zone}]; price != "" {
				o.SpotPrices = append(o.SpotPrices, v1alpha1.SpotPrice{Zone: zone, PerHour: price})
			}
		}
	}
}

// decimal returns a price without its trailing zeros, or "" for one that is free or no number.
func decimal(price string) string {
	if value, err := strconv.ParseFloat(price, 64); err == nil && value > 0 && value < 1e9 {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return ""
}

// spotPrices asks for the history from now on, which has only the price that is in effect.
func (s *session) spotPrices(ctx context.Context) (map[priceKey]string, error) {
	in := &ec2.DescribeSpotPriceHistoryInput{ProductDescriptions: []string{"Linux/UNIX"}, StartTime: new(s.clock.Now())}
	all, err := pages(ctx, s.client, s.ec2().DescribeSpotPriceHistory, in, &in.NextToken,
		func(o *ec2.DescribeSpotPriceHistoryOutput) ([]types.SpotPrice, *string) {
			return o.SpotPriceHistory, o.NextToken
		})
	prices := map[priceKey]string{}
	for _, p := range all {
		if key := (priceKey{string(p.InstanceType), text(p.AvailabilityZone)}); key.zone != "" && prices[key] == "" { // The newest comes first.
			prices[key] = decimal(text(p.SpotPrice))
		}
	}
	return prices, err
}

// product is an item of the Price List API. Its terms and their dimensions are by ID, and a price is by currency.
type product struct {
	Product struct{ Attributes struct{ InstanceType string } }
	Terms   struct {
		OnDemand map[string]struct {
			PriceDimensions map[string]struct{ PricePerUnit map[string]string }
		}
	}
}

func (p product) price() (price string) {
	for _, term := range p.Terms.OnDemand {
		for _, dimension := range term.PriceDimensions {
			for _, amount := range dimension.PricePerUnit {
				price = decimal(amount)
			}
		}
	}
	return price
}

// onDemandPrices returns the pages that it has got with an error too.
func (s *session) onDemandPrices(ctx context.Context) (map[priceKey]string, error) {
	// Few regions have the API, and each has the prices of its whole partition.
	home := "us-east-1"
	if strings.HasPrefix(s.endpoint.region, "cn-") {
		home = "cn-northwest-1"
	}
	in := &pricing.GetProductsInput{ServiceCode: new("AmazonEC2")}
	for field, value := range map[string]string{
		"regionCode": s.endpoint.region, "operatingSystem": "Linux", "preInstalledSw": "NA", "tenancy": "Shared", "capacitystatus": "Used", "marketoption": "OnDemand",
	} {
		in.Filters = append(in.Filters, pricingtypes.Filter{Type: pricingtypes.FilterTypeTermMatch, Field: &field, Value: &value})
	}
	for prices := map[priceKey]string{}; ; {
		out, err := call(ctx, s.client, pricing.NewFromConfig(s.config, func(o *pricing.Options) { o.Region = home }).GetProducts, in)
		for _, item := range out.PriceList {
			var p product
			if json.Unmarshal([]byte(item), &p) == nil && p.price() != "" {
				prices[priceKey{instanceType: p.Product.Attributes.InstanceType}] = p.price()
			}
		}
		if err != nil || text(out.NextToken) == "" || text(out.NextToken) == text(in.NextToken) {
			return prices, err
		}
		in.NextToken = out.NextToken
	}
}
