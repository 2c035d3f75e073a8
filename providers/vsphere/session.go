package vsphere

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/property"
	vimsession "github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/pool"
)

const (
	// maxCalls is how many of the controllers' workers one session can occupy.
	maxCalls = 16
	// retrySoon is the RetryAfter of a call that was queued behind something brief.
	retrySoon     = time.Second
	logoutTimeout = 5 * time.Second
)

// session is the one login of an endpoint. There is no keep-alive: a call that
// finds the session expired logs in again and is repeated.
type session struct {
	endpoint endpoint
	clock    clock.PassiveClock
	gate     *gate.Gate
	liveness liveness
	*shared
	watch *watch
	space reservations
	// steps has each owner's task, other than its clone, whose end has not been reported yet.
	steps pool.Work[step]
	// observed maps an Owner to the *vm that Observe last read, until a step changes it.
	observed  *cache.Expiring
	hostNames *cache.Expiring
	disks     catalog

	mu   sync.Mutex
	conn *conn
	rest *rest.Client
	// loginPause is shared by the SOAP and the REST login, which use one account.
	loginPause gate.Pause
	closed     bool
}

// conn is a client that is logged in.
type conn struct {
	*vim25.Client
	// expired is closed when vCenter no longer knows the login.
	expired chan struct{}
	reading singleflight.Group
}

func (c *conn) properties() *property.Collector { return property.DefaultCollector(c.Client) }

// readShared reads objects that every clone needs. Those who ask during a call share its answer, and must not change the objects.
func readShared[T any](ctx context.Context, c *conn, refs []ref, properties ...string) ([]T, error) {
	answer, err, _ := c.reading.Do(fmt.Sprint(refs, properties), func() (any, error) {
		var found []T
		err := c.properties().Retrieve(ctx, refs, properties, &found)
		return found, err
	})
	found, _ := answer.([]T)
	return slices.Clone(found), err
}

// do runs f with a live login, and classifies its error. what completes "cannot ...".
func (s *session) do(ctx context.Context, what string, f func(*conn) error) error {
	if s.liveness.silent() {
		return providers.Errorf(providers.Unavailable, "vCenter is not answering. Work resumes when it does")
	}
	return s.gate.Do(ctx, func() error {
		defer s.liveness.begin()()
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
	})
}

func (s *session) connect(ctx context.Context) (*conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		if err := s.tryLogin(ctx, func() error { return s.login(ctx) }); err != nil {
			return nil, err
		}
	}
	return s.conn, nil
}

// tryLogin runs a login, unless the last one failed a short while ago. It needs s.mu.
func (s *session) tryLogin(ctx context.Context, login func() error) error {
	if s.closed {
		return providers.Queuedf(retrySoon, "the vCenter session is being replaced")
	}
	return s.loginPause.Try(ctx, s.clock, func() error {
		err := classify("log in to "+s.endpoint.url.Host, login())
		if typed, ok := errors.AsType[*providers.Error](err); ok && typed.Kind == providers.Unauthorized {
			typed.RetryAfter = gate.LoginPause
		}
		return err
	})
}

func (s *session) login(ctx context.Context) error {
	transport, err := s.endpoint.client()
	if err != nil {
		return err
	}
	client := &vim25.Client{Client: transport, RoundTripper: timed{transport, &s.liveness}}
	if client.ServiceContent, err = methods.GetServiceContent(ctx, client); err != nil {
		return err
	}
	if !client.IsVC() {
		return invalid(v1alpha1.ReasonInvalidServer, "server", "%s is a standalone ESXi host, which cannot clone VMs. Use the address of a vCenter", s.endpoint.url.Host)
	}
	if err := vimsession.NewManager(client).Login(ctx, s.user()); fault.Is(err, &types.InvalidLogin{}) {
		return s.badCredentials()
	} else if err != nil {
		return err
	}
	s.conn = &conn{Client: client, expired: make(chan struct{})}
	return nil
}

func (s *session) connectREST(ctx context.Context, c *conn, expired *rest.Client) (*rest.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rest != nil && s.rest != expired {
		return s.rest, nil
	}
	s.rest = nil
	err := s.tryLogin(ctx, func() error {
		client := rest.NewClient(c.Client)
		client.Timeout = callTimeout
		if err := client.Login(ctx, s.user()); hasStatus(err, http.StatusUnauthorized) {
			return s.badCredentials()
		} else if err != nil {
			return err
		}
		s.rest = client
		return nil
	})
	return s.rest, err
}

// withREST runs f in the REST session, which is opened only for groups that use tags or a content library.
func (s *session) withREST(ctx context.Context, c *conn, f func(*rest.Client) error) error {
	var expired *rest.Client
	for {
		client, err := s.connectREST(ctx, c, expired)
		if err != nil {
			return err
		}
		if err = f(client); !hasStatus(err, http.StatusUnauthorized) || expired != nil {
			return err
		}
		expired = client
	}
}

func (s *session) user() *url.Userinfo {
	return url.UserPassword(s.endpoint.username, s.endpoint.password)
}

func (s *session) badCredentials() error {
	err := invalid(v1alpha1.ReasonInvalidCredentials, "credentialsSecret",
		"%s rejected the user name or password. Correct the Secret. To avoid locking the account, the operator retries only every three minutes", s.endpoint.url.Host)
	err.Kind = providers.Unauthorized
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
	s.steps.Forget(owner)
	s.observed.Delete(owner)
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
