package flavors

import (
	"maps"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
)

// Requester is a node as it asks for a machine now. An edit of the node or its group makes another Requester.
type Requester struct {
	Group, Revision string
	// UID and Generation are the ManagedNode's.
	UID        string
	Generation int64
}

// Failed notes that the cloud could not supply a node. The node's own request may be the cause,
// such as the size of its disk, so only that node avoids the flavor in the zone.
func (s *SoldOut) Failed(node Requester, flavor, zone, cause string, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nodes == nil {
		s.nodes = map[Requester]*shortages{}
	}
	maps.DeleteFunc(s.nodes, func(_ Requester, known *shortages) bool { return known.prune(now) == 0 })
	if s.nodes[node] == nil {
		s.nodes[node] = &shortages{until: map[slot]time.Time{}}
	}
	s.nodes[node].until[slot{flavor, zone}], s.nodes[node].cause = now.Add(Remembered), cause
}

// Supplied notes that a node's machine runs. That shows its request to be valid,
// so where the request failed before, the cloud was short for the whole group.
func (s *SoldOut) Supplied(node Requester, flavor, zone string, now time.Time) {
	s.mu.Lock()
	known := s.nodes[node]
	delete(s.nodes, node)
	s.mu.Unlock()
	if known == nil {
		return
	}
	known.prune(now)
	delete(known.until, slot{flavor, zone})
	for short := range known.until {
		s.Mark(node.Group, node.Revision, short.flavor, short.zone, known.cause, now)
	}
}

// StockFor returns the stock of the node's group, less what has failed for the node itself.
func (s *SoldOut) StockFor(node Requester, list []v1alpha1.Offering, now time.Time) Stock {
	stock := s.Apply(node.Group, node.Revision, list, now)
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.nodes[node]; known != nil {
		return known.apply(stock, now)
	}
	return stock
}
