//go:build chaos

package chaos

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/test/sandbox"
)

const (
	glance = 50 * time.Millisecond
	// tokenLag is how long the API server may take to hear of a new bootstrap token.
	tokenLag = 3 * time.Second
)

// cluster has an API server that restarts. The managers feel that in full. The user and
// the guests wait for it and try again, as a GitOps tool, kubeadm and a kubelet do.
type cluster struct {
	*sandbox.Cluster
	api *sandbox.APIServer
	// patient and k8s are the administrator's, and outlast a restart.
	patient *rest.Config
	k8s     client.WithWatch
	// turns is odd during a restart.
	turns atomic.Int64
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{Cluster: must(sandbox.StartCluster(t.Context(), (*sandbox.Cluster).InstallKustomize))(t)}
	t.Cleanup(func() { check(t, c.Stop()) })
	c.api = must(c.APIServer())(t)
	t.Cleanup(c.api.Kill)
	c.patient = rest.CopyConfig(c.Config)
	c.patient.Wrap(func(next http.RoundTripper) http.RoundTripper { return retryTransport{next, c} })
	c.k8s = must(client.NewWithWatch(c.patient, client.Options{Scheme: c.Client.Scheme()}))(t)
	c.proxyClusterInfo(t)
	return c
}

func (c *cluster) startCache(ctx context.Context, t *testing.T) client.Reader {
	cached := must(cache.New(c.patient, cache.Options{Scheme: c.Client.Scheme()}))(t)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { _ = cached.Start(ctx) }) // It fails only if it has been started before.
	cached.WaitForCacheSync(ctx)
	return cached
}

// proxyClusterInfo has cluster-info name a patient proxy, since a simulated guest tries its token only once.
func (c *cluster) proxyClusterInfo(t *testing.T) {
	to := must(url.Parse(c.Config.Host))(t)
	proxy := httputil.NewSingleHostReverseProxy(to)
	proxy.Transport = retryTransport{must(rest.TransportFor(rest.AnonymousClientConfig(c.Config)))(t), c}
	proxy.ErrorLog = log.New(io.Discard, "", 0) // Guests are halted in mid-request.
	door := httptest.NewUnstartedServer(proxy)
	door.Config.ErrorLog, door.TLS = proxy.ErrorLog, &tls.Config{Certificates: []tls.Certificate{must(c.api.Certificate())(t)}}
	door.StartTLS()
	t.Cleanup(door.Close)

	var info corev1.ConfigMap
	check(t, c.k8s.Get(t.Context(), client.ObjectKey{Namespace: metav1.NamespacePublic, Name: "cluster-info"}, &info))
	info.Data["kubeconfig"] = strings.Replace(info.Data["kubeconfig"], to.Host, door.Listener.Addr().String(), 1)
	check(t, c.k8s.Update(t.Context(), &info))
}

func (c *cluster) restart(ctx context.Context) error {
	c.turns.Add(1)
	defer c.turns.Add(1)
	return c.api.Restart(ctx)
}

// await returns once no restart is under way, or false if ctx ends first.
func (c *cluster) await(ctx context.Context) bool {
	for c.turns.Load()%2 == 1 && sleep(ctx, glance) {
		continue
	}
	return ctx.Err() == nil
}

// retryTransport repeats a request that failed because of a restart.
type retryTransport struct {
	next    http.RoundTripper
	cluster *cluster
}

func (p retryTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	for refusals := 0; p.cluster.await(r.Context()); sleep(r.Context(), glance) {
		turn, attempt := p.cluster.turns.Load(), r.Clone(r.Context())
		if r.GetBody != nil {
			attempt.Body, _ = r.GetBody() // It is a buffer.
		}
		response, err := p.next.RoundTrip(attempt)
		switch {
		case err != nil:
			continue
		case response.StatusCode == http.StatusUnauthorized && refusals < int(tokenLag/glance):
			refusals++
		case turn%2 == 0 && turn == p.cluster.turns.Load():
			return response, nil
		}
		response.Body.Close()
	}
	return nil, r.Context().Err()
}
