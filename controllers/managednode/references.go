package managednode

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/drift"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// How long the cloud's answer to a name stands.
const (
	referenceTTL       = 10 * time.Minute
	failedReferenceTTL = 5 * time.Second
)

// references asks the cloud about each name once for all the nodes of a group.
type references struct {
	mu      sync.Mutex
	lookups map[referenceKey]*referenceLookup
}

type referenceKey struct {
	revision string
	name     spec.Name
}

type referenceLookup struct {
	asked time.Time
	once  sync.Once
	found v1alpha1.Reference
	err   error
}

func (c *references) identify(ctx context.Context, w *world, cloud providers.Identifier, name spec.Name) (v1alpha1.Reference, error) {
	key := referenceKey{w.revision, name}
	lookup := c.lookup(key, w.now)
	lookup.once.Do(func() {
		lookup.found, lookup.err = cloud.Identify(ctx, name.Kind, name.Text)
		lookup.found.Kind, lookup.found.Name = name.Kind, name.Text
	})
	if lookup.err != nil && w.now.Sub(lookup.asked) >= failedReferenceTTL {
		c.drop(key, lookup)
		return c.identify(ctx, w, cloud, name)
	}
	return *lookup.found.DeepCopy(), lookup.err
}

func (c *references) lookup(key referenceKey, now time.Time) *referenceLookup {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.lookups, func(_ referenceKey, l *referenceLookup) bool { return now.Sub(l.asked) >= referenceTTL })
	if c.lookups == nil {
		c.lookups = map[referenceKey]*referenceLookup{}
	}
	if c.lookups[key] == nil {
		c.lookups[key] = &referenceLookup{asked: now}
	}
	return c.lookups[key]
}

func (c *references) drop(key referenceKey, lookup *referenceLookup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lookups[key] == lookup {
		delete(c.lookups, key)
	}
}

// observeReferences records which objects in the cloud the machine was built from, and which new names in
// the spec mean one of them. While the cloud cannot say, w.unidentified keeps the machine from being replaced.
func (r *Reconciler) observeReferences(ctx context.Context, w *world) {
	cloud, ok := w.cloud.(providers.Identifier)
	if !ok || w.cloudProblem != nil || w.record() == nil || w.record().Origin == nil {
		return
	}
	origin := w.record().Origin
	built, wanted := drift.Names(w.mn, w.group, w.resolved)
	wanted = slices.DeleteFunc(wanted, func(name spec.Name) bool { return slices.Contains(built, name) })
	for _, name := range built {
		if slices.ContainsFunc(origin.References, name.Matches) {
			continue
		}
		if found, err := r.references.identify(ctx, w, cloud, name); err == nil {
			origin.References = append(origin.References, found)
		} else if len(wanted) > 0 {
			noteUnidentified(w, err)
		}
	}
	for _, name := range wanted {
		found, err := r.references.identify(ctx, w, cloud, name)
		if err != nil {
			noteUnidentified(w, err)
		} else if i := slices.IndexFunc(origin.References, func(known v1alpha1.Reference) bool {
			return known.Kind == found.Kind && known.ID == found.ID
		}); i >= 0 && !name.Matches(origin.References[i]) {
			origin.References[i].Aliases = append(origin.References[i].Aliases, name.Text)
		}
	}
}

// noteUnidentified leaves out a name that means no one object, which is compared as text.
// An old machine's image may be long gone, and a network's name may mean another network in each zone.
func noteUnidentified(w *world, err error) {
	if providers.KindOf(err) != providers.Invalid {
		w.unidentified = problem.Of(err)
	}
}
