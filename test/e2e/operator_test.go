package e2e

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/managednode/operator/controllers"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/all"
	"github.com/managednode/operator/test/sandbox"
)

const (
	operatorAgent = "operator"
	clusterID     = "test-cluster"
	pollInterval  = 30 * time.Millisecond
)

// operator runs in this process, on the spec's clock.
type operator struct {
	stop   func()
	writes atomic.Int64
	// refuse, if set, picks the writes to the API server that fail.
	refuse atomic.Pointer[func(*http.Request) bool]
	// loseReply, if set, picks those that are carried out and fail all the same.
	loseReply atomic.Pointer[func(*http.Request) bool]
	// lag keeps news of ManagedNodes from the cache while it is locked.
	lag sync.RWMutex
}

// carries reports whether a write has the field.
func carries(r *http.Request, field string) bool {
	return r.GetBody != nil && bytes.Contains(must(io.ReadAll(must(r.GetBody()))), []byte(`"`+field+`"`))
}

type laggingBody struct {
	io.ReadCloser
	lag *sync.RWMutex
}

func (b laggingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.lag.RLock()
	defer b.lag.RUnlock()
	return n, err
}

func (o *operator) roundTrip(next http.RoundTripper, r *http.Request) (*http.Response, error) {
	picks := func(choice *func(*http.Request) bool) bool { return choice != nil && (*choice)(r) }
	lost := false
	if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases") {
		if picks(o.refuse.Load()) {
			return nil, errors.New("refused by the test")
		}
		o.writes.Add(1)
		lost = picks(o.loseReply.Load())
	}
	response, err := next.RoundTrip(r)
	switch {
	case err != nil:
	case lost:
		return nil, errors.Join(errors.New("the test lost the reply"), response.Body.Close())
	case r.URL.Query().Has("watch") && strings.HasSuffix(r.URL.Path, "/managednodes"):
		response.Body = laggingBody{response.Body, &o.lag}
	}
	return response, err
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func startOperator(edits ...func(*controllers.Options)) *operator {
	o := &operator{}
	config := rest.CopyConfig(cluster.Operator)
	config.UserAgent, config.QPS = operatorAgent, -1
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(r *http.Request) (*http.Response, error) { return o.roundTrip(next, r) })
	})
	timers := clock
	opts := controllers.Options{
		PodName: "operator-0", Providers: all.Factories, Cloud: providers.Options{Clock: clock},
		Manager: ctrl.Options{
			Logger: zap.New(zap.WriteTo(io.MultiWriter(logs, GinkgoWriter)), zap.UseDevMode(true)),
		},
		Controller: controller.Options{
			SkipNameValidation: new(true),
			NewQueue: func(_ string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
				return workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Clock: timers})
			},
		},
	}
	flags := flag.NewFlagSet("manager", flag.ContinueOnError)
	opts.BindFlags(flags)
	new(zap.Options).BindFlags(flags)
	// A certificate for metrics would have to be generated for every spec.
	Expect(flags.Parse(cluster.ManagerArgs("--metrics-bind-address=0"))).To(Succeed())
	opts.Cloud.PollInterval = pollInterval
	for _, edit := range edits {
		edit(&opts)
	}
	runCtx, cancel := context.WithCancel(ctx)
	done := make(chan error)
	go func() { done <- controllers.Run(runCtx, config, opts) }()
	o.stop = sync.OnceFunc(func() {
		cancel()
		Expect(<-done).To(Succeed())
	})
	DeferCleanup(o.stop)
	return o
}

// startManager runs the real binary, on the real clock.
func startManager(args ...string) *sandbox.Manager {
	manager := must(cluster.StartManager(managerBinary, io.MultiWriter(logs, GinkgoWriter), args...))
	DeferCleanup(manager.Kill)
	return manager
}
