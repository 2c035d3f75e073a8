package flavors

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
)

// Remembered is how long a flavor is avoided in a zone after the cloud has failed to supply it.
const Remembered = 10 * time.Minute

// SoldOut remembers what each group's cloud has lately failed to supply. It is kept
// in memory: after a restart, one further attempt does no harm. Its zero value is ready.
type SoldOut struct {
	mu       sync.Mutex
	groups   map[string]*shortages
	nodes    map[Requester]*shortages
	listener func(group string)
}

// shortages apply to one revision of a group. Not every cloud tells a shortage from a mistake that an edit fixes.
type shortages struct {
	revision string
	until    map[slot]time.Time
	cause    string
}

type slot struct{ flavor, zone string }

// Listen sets who hears of a new shortage. It must not block.
func (s *SoldOut) Listen(l func(group string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listener = l
}

// Mark notes a shortage, and the cloud's words for it.
func (s *SoldOut) Mark(group, revision, flavor, zone, cause string, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.groups == nil {
		s.groups = map[string]*shortages{}
	}
	if known := s.groups[group]; known == nil || known.revision != revision {
		s.groups[group] = &shortages{revision: revision, until: map[slot]time.Time{}}
	}
	s.groups[group].until[slot{flavor, zone}], s.groups[group].cause = now.Add(Remembered), cause
	if s.listener != nil {
		s.listener(group)
	}
}

// Stock is a list of offerings with the shortages moved from Zones to SoldOut.
type Stock struct {
	Offerings []v1alpha1.Offering
	// Cause is the cloud's words for the latest shortage, and Changes the time until the first ends. Both are zero without one.
	Cause   string
	Changes time.Duration
}

// Apply returns the stock of a group that lists the given offerings.
func (s *SoldOut) Apply(group, revision string, list []v1alpha1.Offering, now time.Time) Stock {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.groups[group]
	if known == nil || known.revision != revision {
		return Stock{Offerings: list}
	}
	return known.apply(Stock{Offerings: list}, now)
}

// prune drops what has expired, and returns how many shortages remain.
func (s *shortages) prune(now time.Time) int {
	maps.DeleteFunc(s.until, func(_ slot, until time.Time) bool { return !now.Before(until) })
	return len(s.until)
}

func (s *shortages) apply(stock Stock, now time.Time) Stock {
	s.prune(now)
	stock.Offerings = slices.Clone(stock.Offerings)
	for short, until := range s.until {
		left := until.Sub(now)
		if stock.Cause = s.cause; stock.Changes == 0 || left < stock.Changes {
			stock.Changes = left
		}
		for i, o := range stock.Offerings {
			if at := slices.Index(o.Zones, short.zone); o.Name == short.flavor && at >= 0 {
				stock.Offerings[i].Zones = slices.Concat(o.Zones[:at], o.Zones[at+1:])
				stock.Offerings[i].SoldOut = slices.Sorted(slices.Values(slices.Concat(o.SoldOut, []string{short.zone})))
			}
		}
	}
	return stock
}

// Forget drops what is known of a group that is gone.
func (s *SoldOut) Forget(group string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.groups, group)
}
