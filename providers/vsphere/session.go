package vsphere

import (
	"context"
	"net/url"
	"sync"
	"time"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/property"
	vimsession "github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const (
	// loginPause follows a refused login. vCenter's default policy locks an
	// account after five failures that are less than three minutes apart.
	loginPause = 3*time.Minute + 5*time.Second
	// redialPause follows a login that failed for another reason, so that all callers share one attempt.
	redialPause   = time.Second
	logoutTimeout = 5 * time.Second
)

// session is the one login of an endpoint. There is no keep-alive: a call that
// finds the session expired logs in again and is repeated.
type session struct {
	endpoint endpoint
	clock    clock.PassiveClock
	gate     *gate
	clones   *cloneQueue
	watch    *watch
	space    reservations
	// steps maps an Owner to the task, other than its clone, whose end has not been reported yet.
	steps sync.Map
	// readings maps an Owner to the reading that no step has followed yet.
	readings sync.Map

	mu      sync.Mutex
	conn    *conn
	rest    *rest.Client
	failure error
	retryAt time.Time
	closed  bool
}

// conn is a client that is logged in.
type conn struct {
	*vim25.Client
	// expired is closed when vCenter no longer knows the login.
	expired chan struct{}
}

func (c *conn) properties() *property.Collector { return property.DefaultCollector(c.Client) }

func newSession(e endpoint, c clock.PassiveClock, clones *cloneQueue, notify providers.Listener) *session {
	s := &session{endpoint: e, clock: c, gate: newGate(), clones: clones}
	s.watch = startWatch(s, notify)
	return s
}

// do runs f with a live login, and types its error. what completes "cannot ...".
func (s *session) do(ctx context.Context, what string, f func(*conn) error) error {
	if err := s.gate.enter(ctx); err != nil {
		return err
	}
	defer s.gate.leave()
	for retried := false; ; retried = true {
		c, err := s.connect(ctx)
		if err != nil {
			return err
		}
		if err = f(c); retried || !fault.Is(err, &types.NotAuthenticated{}) {
			return classify(what, err)
		}
		s.expire(c)
	}
}

func (s *session) connect(ctx context.Context) (*conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		if err := s.attempt(func() error { return s.login(ctx) }); err != nil {
			return nil, err
		}
	}
	return s.conn, nil
}

// attempt runs a login, unless the last one failed a short while ago. It needs s.mu.
func (s *session) attempt(login func() error) error {
	if s.closed {
		return providers.Queuedf(patience, "the vCenter session is being replaced")
	}
	if s.clock.Now().Before(s.retryAt) {
		return s.failure
	}
	err := classify("log in to "+s.endpoint.url.Host, login())
	switch {
	case providers.KindOf(err) == providers.Unauthorized:
		s.failure, s.retryAt = err, s.clock.Now().Add(loginPause)
	case err != nil:
		s.failure, s.retryAt = err, s.clock.Now().Add(redialPause)
	}
	return err
}

func (s *session) login(ctx context.Context) error {
	transport, err := s.endpoint.client()
	if err != nil {
		return err
	}
	client := &vim25.Client{Client: transport, RoundTripper: timed{transport, s.gate}}
	if client.ServiceContent, err = methods.GetServiceContent(ctx, client); err != nil {
		return err
	}
	if !client.IsVC() {
		return invalid(v1alpha1.ReasonInvalidServer, "server", "%s is a standalone ESXi host, which cannot clone VMs; give the address of a vCenter", s.endpoint.url.Host)
	}
	if err := vimsession.NewManager(client).Login(ctx, s.user()); fault.Is(err, &types.InvalidLogin{}) {
		return s.refused()
	} else if err != nil {
		return err
	}
	s.conn = &conn{Client: client, expired: make(chan struct{})}
	return nil
}

func (s *session) user() *url.Userinfo {
	return url.UserPassword(s.endpoint.username, s.endpoint.password)
}

func (s *session) refused() error {
	err := invalid(v1alpha1.ReasonInvalidCredentials, "credentialsSecret",
		"%s refused the user name or password; correct the Secret. Until then a login is tried only every three minutes, so as not to lock the account", s.endpoint.url.Host)
	err.Kind, err.RetryAfter = providers.Unauthorized, loginPause
	return err
}

func (s *session) expire(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == c {
		s.conn = nil
		close(c.expired)
		c.CloseIdleConnections()
	}
}

// Forget stops watching for owner.
func (s *session) Forget(owner providers.Owner) {
	s.watch.track(owner)
	s.space.release(owner)
	s.steps.Delete(owner)
	s.readings.Delete(owner)
}

// Close logs out. Errors are dropped: vCenter ends an idle session by itself.
func (s *session) Close() {
	s.watch.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), logoutTimeout)
	defer cancel()
	if s.rest != nil {
		_ = s.rest.Logout(ctx)
	}
	if s.conn != nil {
		_ = vimsession.NewManager(s.conn.Client).Logout(ctx)
		s.conn.CloseIdleConnections()
	}
	s.conn, s.rest, s.closed = nil, nil, true
}
