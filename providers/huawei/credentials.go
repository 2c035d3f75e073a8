package huawei

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/auth/basic"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/auth/provider"
	"golang.org/x/sync/semaphore"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
)

// rejectionPause is how long rejected credentials are not tried, so that the account is not locked.
const rejectionPause = 3 * time.Minute

// keys sign a request. Only temporary ones have a token.
type keys struct{ access, secret, token string }

// credentials hands out keys, and keeps rejected ones from being tried again and again.
type credentials struct {
	clock  clock.PassiveClock
	static keys
	// pod is nil where the keys are static.
	pod *podIdentity
	// remedy ends the message about a rejection.
	remedy string
	// trial admits one call at a time while the keys are unproven.
	trial *semaphore.Weighted

	mu sync.Mutex
	// proven is true once the keys have worked, until they are rejected.
	proven    bool
	rejection gate.Pause
}

func newCredentials(e endpoint, c clock.PassiveClock) *credentials {
	creds := &credentials{clock: c, static: e.keys, trial: semaphore.NewWeighted(1)}
	creds.remedy = "check projectID, and correct the Secret in credentialsSecret"
	if e.podIdentity {
		creds.pod = &podIdentity{lock: semaphore.NewWeighted(1)}
		creds.remedy = "check projectID, and the agency that is associated with the operator's ServiceAccount"
	}
	return creds
}

var errQueued = providers.Queuedf(time.Second, "waiting for Huawei Cloud to answer an earlier call")

// use runs call with the current keys. Its own errors are typed, and mean that call has not run.
func (c *credentials) use(ctx context.Context, call func(keys) error) error {
	if proven, _ := c.status(); !proven {
		if c.trial.Acquire(ctx, 1) != nil {
			return errQueued
		}
		release := sync.OnceFunc(func() { c.trial.Release(1) })
		defer release()
		proven, err := c.status()
		if err != nil {
			return err
		}
		if proven {
			release()
		}
	}
	k, err := c.keys(ctx)
	if providers.KindOf(err) == providers.Unauthorized {
		return c.reject(err.Error())
	} else if err != nil {
		return err
	}
	err = call(k)
	r, refused := errors.AsType[*apiError](err)
	if refused && r.status == http.StatusUnauthorized {
		return c.reject("Huawei Cloud rejects the credentials: " + r.Error() + "; " + c.remedy)
	}
	if err == nil || refused {
		c.mu.Lock()
		defer c.mu.Unlock()
		// A call that began before a rejection does not lift it.
		c.proven = c.rejection.Err(c.clock) == nil
	}
	return err
}

func (c *credentials) keys(ctx context.Context) (keys, error) {
	if c.pod == nil {
		return c.static, nil
	}
	proven, _ := c.status()
	return c.pod.keys(ctx, !proven)
}

// status returns whether the keys have worked, and their rejection while it lasts.
func (c *credentials) status() (proven bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.proven, c.rejection.Err(c.clock)
}

func (c *credentials) reject(text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.proven = false
	return c.rejection.Start(c.clock, providers.Error{Kind: providers.Unauthorized, Message: text, RetryAfter: rejectionPause})
}

// podIdentity gets temporary keys from CCE's agent. The SDK renews them with no lock, so calls sign with a copy.
type podIdentity struct {
	// lock is a mutex whose wait ends with the context.
	lock    *semaphore.Weighted
	fetched *basic.Credentials
}

func (p *podIdentity) keys(ctx context.Context, anew bool) (keys, error) {
	if p.lock.Acquire(ctx, 1) != nil {
		return keys{}, errQueued
	}
	defer p.lock.Release(1)
	if anew {
		p.fetched = nil
	}
	err := p.renew()
	if _, unreachable := errors.AsType[*url.Error](err); unreachable {
		return keys{}, providers.Errorf(providers.Unavailable, "cannot reach the Pod Identity agent: %s; check that it runs on the operator's node", excerpt(err.Error()))
	} else if err != nil {
		return keys{}, providers.Errorf(providers.Unauthorized, "%s.podIdentity: cannot get keys: %s; associate the operator's ServiceAccount with an agency, "+
			`label its pod pod-identity.cce.io/injection: "on", and restart it`, settingsPath, excerpt(err.Error()))
	}
	return keys{access: p.fetched.AK, secret: p.fetched.SK, token: p.fetched.SecurityToken}, nil
}

var errNoKeys = errors.New("the agent's answer has none")

func (p *podIdentity) renew() (err error) {
	// The SDK dereferences nil when an answer has no credentials.
	defer func() {
		if recover() != nil {
			err = errNoKeys
		}
	}()
	if p.fetched != nil {
		return p.fetched.ProcessSts(nil)
	}
	// Never the SDK's chain of providers, which asks the metadata service for the node's own keys.
	fetched, err := provider.BasicCredentialPodIdentityProvider().GetCredentials()
	if err != nil {
		return err
	}
	var ok bool
	if p.fetched, ok = fetched.(*basic.Credentials); !ok {
		return errNoKeys
	}
	return nil
}
