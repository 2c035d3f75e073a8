package huawei

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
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
	return l.quotes[priceKey{e.region, e.project, flavor, e.overrides}]
}

// record notes that the flavors were asked about. One that got no price keeps what it had.
func (l *priceList) record(e endpoint, at time.Time, prices map[string]string, flavors ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range flavors {
		key := priceKey{e.region, e.project, name, e.overrides}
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
