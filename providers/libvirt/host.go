package libvirt

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/pool"
	"github.com/managednode/operator/providers/metrics"
)

const (
	// callTimeout is how long a host may take over one step before its connection counts as dead.
	callTimeout = 30 * time.Second
	// maxCalls is how many of the controllers' workers one host can occupy.
	maxCalls = 8
	// maxCopies leaves room for other calls. By default, libvirtd works on five of a client's calls at a time.
	maxCopies = 2
	// The delay between attempts to connect doubles from firstRedial to lastRedial.
	firstRedial, lastRedial = 250 * time.Millisecond, 15 * time.Second
)

// host is one hypervisor. It keeps an index of the owners of its domains, which events keep up to date.
type host struct {
	name string
	// id is the same in every group that writes its address alike.
	id     string
	dial   func(context.Context) (*connection, error)
	notify func(providers.Owner)
	gate   *gate.Gate
	// tried is closed once the first attempt to connect has ended.
	tried     chan struct{}
	copies    pool.Work[diskCopy]
	copySlots chan struct{}

	mu sync.Mutex
	// conn is nil if there is a failure.
	conn    *connection
	failure error
	// owners has the zero value for a domain without a tag. It stays as it is while the host is unreachable.
	owners  map[golibvirt.UUID]providers.Owner
	reports map[golibvirt.UUID]report
}

func newHost(spec v1alpha1.LibvirtHost, keys credentials, options providers.Options) *host {
	return &host{
		name: string(spec.Name), id: hostID(spec), dial: func(ctx context.Context) (*connection, error) { return dial(ctx, spec, keys) },
		notify: options.Notify, gate: gate.New(options.Clock, maxCalls), tried: make(chan struct{}), copySlots: make(chan struct{}, maxCopies),
		owners: map[golibvirt.UUID]providers.Owner{}, reports: map[golibvirt.UUID]report{},
	}
}

func hostID(spec v1alpha1.LibvirtHost) string {
	uri, err := url.Parse(spec.URI)
	if err != nil {
		return spec.URI // dial reports it.
	}
	return cmp.Or(strings.ToLower(uri.Hostname()), uri.Query().Get("socket"), "localhost")
}

func (h *host) stayConnected(ctx context.Context) {
	tried := sync.OnceFunc(func() { close(h.tried) })
	for delay := firstRedial; ctx.Err() == nil; delay = min(2*delay, lastRedial) {
		err := h.watch(ctx, func(c *connection) {
			h.setConnection(c, nil)
			delay = firstRedial
			tried()
		})
		failure := h.classify("connect", err)
		h.setConnection(nil, failure)
		tried()
		if providers.KindOf(failure) == providers.Unauthorized {
			delay = gate.LoginPause // Or fail2ban would lock the operator out. An edit of the group or its Secret ends the pause.
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
}

// watch connects, and reports the host's events until the connection ends.
func (h *host) watch(ctx context.Context, connected func(*connection)) error {
	c, err := h.dial(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	watchdog := time.AfterFunc(callTimeout, c.close)
	events, err := c.LifecycleEvents(c.ctx)
	if err != nil {
		return err
	}
	if err = h.index(c, true); watchdog.Stop() && err == nil {
		connected(c)
	} else {
		c.close() // The loop still empties the channel, which ends the library's goroutine.
	}
	for event := range events {
		// The index learns of a domain that someone else defines, or migrates here.
		if owner, _ := h.ownerOf(c, event.Dom, event.Event == int32(golibvirt.DomainEventDefined)); owner.Name != "" {
			h.notify(owner)
		}
	}
	return cmp.Or(err, errors.New("the connection was lost"))
}

// setConnection wakes the host's nodes when it comes or goes, since events may have been missed.
func (h *host) setConnection(c *connection, failure error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, owner := range h.owners {
		if owner.Name != "" && c != h.conn {
			h.notify(owner)
		}
	}
	h.conn, h.failure = c, failure
}

// connection waits only for the first attempt to connect.
func (h *host) connection(ctx context.Context) (*connection, error) {
	select {
	case <-h.tried:
	case <-ctx.Done():
		return nil, providers.Queuedf(time.Second, "the operator is shutting down")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.conn, h.failure
}

// do runs one step on the host, and gives its error a kind.
func (h *host) do(ctx context.Context, what string, step func(*connection) error) error {
	c, err := h.connection(ctx)
	if err != nil {
		return err
	}
	return h.gate.Do(ctx, func() error {
		defer time.AfterFunc(callTimeout, c.close).Stop()
		err := step(c)
		if proxyLostDaemon(err) {
			c.close()
		}
		return h.classify(what, err)
	})
}

func (h *host) classify(what string, err error) error {
	if all := providers.Split(err); len(all) > 1 {
		var classified error
		for _, item := range all {
			classified = providers.Combine(classified, h.classify(what, item))
		}
		return classified
	}
	status, kind := 0, providers.Unavailable
	typed, isTyped := errors.AsType[*providers.Error](err)
	switch {
	case err == nil:
		metrics.CountCall("libvirt", http.StatusOK)
		return nil
	case isTyped:
		named := *typed
		named.Message += " (host " + h.name + ")"
		return &named
	case is(err, golibvirt.ErrNoDomain):
		status, kind = http.StatusNotFound, providers.NotFound
	case is(err, golibvirt.ErrAuthFailed, golibvirt.ErrAuthUnavailable, golibvirt.ErrAccessDenied, golibvirt.ErrOperationDenied):
		status, kind = http.StatusForbidden, providers.Unauthorized
	case answered(err):
		status, kind = http.StatusInternalServerError, providers.Failed
	}
	metrics.CountCall("libvirt", status)
	return providers.Errorf(kind, "host %s: cannot %s: %v", h.name, what, err)
}

// answered reports whether err is libvirt's answer, and not the lack of one.
func answered(err error) bool { return errors.As(err, new(golibvirt.Error)) && !proxyLostDaemon(err) }

// proxyLostDaemon reports whether a modular daemon has restarted. virtproxyd then needs a new connection.
func proxyLostDaemon(err error) bool {
	return err != nil && strings.Contains(err.Error(), "client socket is closed")
}

func is(err error, codes ...golibvirt.ErrorNumber) bool {
	answer, ok := errors.AsType[golibvirt.Error](err)
	return ok && slices.Contains(codes, golibvirt.ErrorNumber(answer.Code))
}
