package managednode

import (
	"context"
	"fmt"
	"hash/crc32"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/spec"
)

const (
	cachePoll = 20 * time.Millisecond
	// cacheTimeout bounds how long a claim holds the lock for a cache that is behind. The next claim goes on waiting.
	cacheTimeout = 5 * time.Second
)

// claims keeps two nodes from taking the same name, address, turn or share of a limit.
type claims struct {
	sync.RWMutex
	// last names the node that last had the lock to itself.
	last        string
	unconfirmed unconfirmedWrites
	addresses   addressLocks
}

// addressLocks let claims of different addresses run in parallel. Several addresses share each lock.
type addressLocks [256]sync.Mutex

func (l *addressLocks) lock(addresses []string) (unlock func()) {
	wanted := sets.New[uint32]()
	for _, address := range addresses {
		wanted.Insert(crc32.ChecksumIEEE([]byte(address)) % uint32(len(l)))
	}
	// In order, so that two claims cannot wait for each other.
	for _, i := range sets.List(wanted) {
		l[i].Lock()
	}
	return func() {
		for i := range wanted {
			l[i].Unlock()
		}
	}
}

// claim runs take, which checks something and records it, and writes status, all under one lock.
func (p *pass) claim(ctx context.Context, take func() error) error {
	return p.locked(ctx, p.o.ManagedNode.Name, func() error { return p.commit(ctx, take) })
}

// Exclusively runs write, which changes the named ManagedNode, while no node claims anything.
func (r *Reconciler) Exclusively(ctx context.Context, name string, write func() error) error {
	return r.locked(ctx, name, func() error {
		// Even after a success, since a read does not wait for a delete that a finalizer holds up.
		defer r.claims.unconfirmed.add(name)
		return write()
	})
}

func (r *Reconciler) locked(ctx context.Context, name string, write func() error) error {
	r.claims.Lock()
	defer r.claims.Unlock()
	// An earlier claim must not be forgotten before the cache has it.
	if err := r.awaitLastClaim(ctx); err != nil {
		return err
	}
	r.claims.last = name
	return write()
}

// claimMachine is claim for a new machine. Those that cannot compete with each other run in parallel, since a write takes long.
func (p *pass) claimMachine(ctx context.Context, take func() error) error {
	if p.competes() {
		return p.claim(ctx, take)
	}
	p.claims.RLock()
	defer p.claims.RUnlock()
	defer p.claims.addresses.lock(p.o.Resolved.StaticAddresses())()
	if err := p.awaitLastClaim(ctx); err != nil {
		return err
	}
	return p.commit(ctx, take)
}

// competes is false for a machine that needs nothing but an index, its addresses and its object's own name.
func (p *pass) competes() bool {
	mn := p.o.ManagedNode
	return spec.NodeName(mn) != mn.Name || mn.Spec.ControlPlane || p.o.Group.Spec.Limits.Total != (v1alpha1.Totals{})
}

// awaitLastClaim returns once the cache has that claim, and any unconfirmed one. A read waits for our own writes to the object.
func (r *Reconciler) awaitLastClaim(ctx context.Context) error {
	if err := r.claims.unconfirmed.await(ctx, r.Client, r.Live); err != nil || r.claims.last == "" {
		return err
	}
	return client.IgnoreNotFound(r.Client.Get(ctx, client.ObjectKey{Name: r.claims.last}, &v1alpha1.ManagedNode{}, client.UnsafeDisableDeepCopy))
}

// commit fails if the object has changed since it was read. It then undoes take, or the end of the pass would write the claim unchecked.
func (p *pass) commit(ctx context.Context, take func() error) error {
	before := p.o
	err := take()
	if err == nil {
		if err = p.writeStatus(ctx, client.MergeFromWithOptimisticLock{}); err != nil && !apierrors.IsConflict(err) {
			p.claims.unconfirmed.add(p.o.ManagedNode.Name)
		}
	}
	if err != nil {
		p.o = before
	}
	return err
}

// unconfirmedWrites names the nodes whose claim may have been written although the write failed. No read
// waits for such a write, and a restart of the API server both loses the reply and leaves the cache behind.
type unconfirmedWrites struct {
	mu    sync.Mutex
	names []string
}

func (u *unconfirmedWrites) add(name string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.names = append(u.names, name)
}

// await returns once the cache has what the API server has for those nodes.
func (u *unconfirmedWrites) await(ctx context.Context, cache, live client.Reader) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	for ; len(u.names) > 0; u.names = u.names[1:] {
		if err := awaitCache(ctx, cache, live, client.ObjectKey{Name: u.names[0]}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("checking what ManagedNode %s has claimed: %w", u.names[0], err)
		}
	}
	return nil
}

func awaitCache(ctx context.Context, cache, live client.Reader, key client.ObjectKey) error {
	var stored v1alpha1.ManagedNode
	if err := live.Get(ctx, key, &stored); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, cachePoll, cacheTimeout, true, func(ctx context.Context) (bool, error) {
		var cached v1alpha1.ManagedNode
		if err := cache.Get(ctx, key, &cached, client.UnsafeDisableDeepCopy); err != nil {
			return false, err
		}
		order, err := resourceversion.CompareResourceVersion(cached.ResourceVersion, stored.ResourceVersion)
		return order >= 0, err
	})
}
