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
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/def"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
)

const (
	priceLifetime = 12 * time.Hour
	// pricePause follows a refresh that has failed, for whatever reason.
	pricePause = time.Hour
	// maxPriceWait is how long callers wait for a refresh. It then continues without them.
	maxPriceWait = 2 * time.Second
	priceBatch   = 100
	// maxPriceCalls bounds a refresh in which BSS refuses one flavor after another.
	maxPriceCalls = 50
)

var errManyUnknown = errors.New("BSS does not know many of the flavors")

// priceList is what BSS has said about flavors. It outlives sessions, so that new keys lose no price.
type priceList struct {
	mu     sync.Mutex
	quotes map[priceKey]quote
}

type priceKey struct {
	region, project, flavor string
	overrides               v1alpha1.HuaweiEndpoints
}

// quote has no price where BSS has never given one.
type quote struct {
	price string
	at    time.Time
}

func (l *priceList) quote(e endpoint, flavor string) quote {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.quotes[priceKey{e.region, cmp.Or(e.project, e.cluster), flavor, e.overrides}]
}

// record notes that the flavors were asked about. One that got no price keeps what it had.
func (l *priceList) record(e endpoint, at time.Time, prices map[string]string, flavors ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range flavors {
		key := priceKey{e.region, cmp.Or(e.project, e.cluster), name, e.overrides}
		l.quotes[key] = quote{cmp.Or(prices[name], l.quotes[key].price), at}
	}
}

// pricer keeps a priceList current with a session's keys, one refresh at a time.
type pricer struct {
	client *client
	clock  clock.PassiveClock
	list   *priceList

	mu sync.Mutex
	// awaited is nil between refreshes. It is closed when the refresh ends, or is no longer worth waiting for.
	awaited     <-chan struct{}
	cancel      context.CancelFunc
	pausedUntil time.Time
	closed      bool
	refreshes   sync.WaitGroup
}

// fill gives the offerings the prices that are known, or become known soon.
func (p *pricer) fill(ctx context.Context, offerings []v1alpha1.Offering) {
	waiting, cancel := context.WithTimeout(ctx, maxPriceWait)
	defer cancel()
	// The first refresh may be another group's, of other flavors.
	for range 2 {
		if awaited := p.refresh(ctx, offerings); awaited != nil {
			select {
			case <-awaited:
			case <-waiting.Done():
			}
		}
	}
	for i := range offerings {
		offerings[i].PricePerHour = p.list.quote(p.client.endpoint, offerings[i].Name).price
	}
}

// refresh starts to read the prices that are due, and returns what to wait for, if anything.
func (p *pricer) refresh(ctx context.Context, offerings []v1alpha1.Offering) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.clock.Now().Before(p.pausedUntil) {
		return nil
	}
	var due []string
	for _, o := range offerings {
		if p.clock.Since(p.list.quote(p.client.endpoint, o.Name).at) >= priceLifetime {
			due = append(due, o.Name)
		}
	}
	if proven, _ := p.client.credentials.status(); len(due) == 0 || !proven {
		return nil
	}
	if p.awaited != nil {
		return p.awaited
	}
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	waiting, release := context.WithTimeout(background, maxPriceWait)
	p.awaited, p.cancel = waiting.Done(), cancel
	p.refreshes.Go(func() {
		defer cancel()
		defer release()
		err := p.read(background, due)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.awaited = nil
		if err != nil && !p.closed {
			p.pausedUntil = p.clock.Now().Add(pricePause)
			logr.FromContextOrDiscard(ctx).Info("Cannot read prices; keeping the known ones", "reason", errorText(err), "pause", pricePause.String())
		}
	})
	return p.awaited
}

// read records each answer as it comes, so that the refresh after a failure asks only for the rest.
func (p *pricer) read(ctx context.Context, flavors []string) error {
	address, err := p.client.priceURL()
	if address == "" {
		return err
	}
	batches := slices.Collect(slices.Chunk(flavors, priceBatch))
	for calls := 0; len(batches) > 0; calls++ {
		if calls == maxPriceCalls {
			return errManyUnknown
		}
		batch := batches[0]
		batches = batches[1:]
		prices, err := p.client.rate(ctx, address, batch)
		switch name, unknown := unknownProduct(err, batch); {
		case err == nil:
			p.list.record(p.client.endpoint, p.clock.Now(), prices, batch...)
		case !unknown:
			return err
		case name == "":
			batches = slices.Insert(batches, 0, batch[:len(batch)/2], batch[len(batch)/2:])
		default:
			p.list.record(p.client.endpoint, p.clock.Now(), nil, name)
			if rest := slices.DeleteFunc(batch, func(n string) bool { return n == name }); len(rest) > 0 {
				batches = append(batches, rest)
			}
		}
	}
	return nil
}

func (p *pricer) close() {
	p.mu.Lock()
	p.closed = true
	if p.cancel != nil {
		p.cancel()
	}
	p.mu.Unlock()
	p.refreshes.Wait()
}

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
	body := &ratingBody{Project: c.projectID()}
	for _, name := range flavors {
		body.Products = append(body.Products, product{
			ID: name, Region: c.region, ServiceType: "hws.service.type.ec2", ResourceType: "hws.resource.type.vm", Spec: name + ".linux",
			UsageFactor: "Duration", Usage: 1, UsageMeasure: measureHour, Count: 1,
		})
	}
	reply, err := callOptional(ctx, c, bssService, address, callTimeout, func(sdk *core.HcHttpClient) (*ratingResponse, error) {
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
