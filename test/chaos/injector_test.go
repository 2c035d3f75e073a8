//go:build chaos

package chaos

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"sync"
	"testing"
	"time"
)

// call is what a request means to its cloud.
type call struct {
	name  string
	class callClass
	// waits is true for a long poll, which ends with its sender.
	waits bool
}

// injector stands between the managers and one cloud.
type injector struct {
	cloud   cloud
	clock   fastClock
	journal *journal
	// killLeader returns the name of the replica that it has killed, if there was one.
	killLeader func() string
	// wrote hears of each call that may have changed the cloud.
	wrote func()

	mu   sync.Mutex
	plan callPlan
}

// front starts a proxy for the service at upstream, and returns the URL that takes its place.
func (in *injector) front(t *testing.T, upstream string, transport http.RoundTripper) string {
	to := must(url.Parse(upstream))(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			in.serve(exchange{w: w, r: r, body: body, call: in.cloud.classify(r, body), to: to, transport: transport, cloud: in.cloud})
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Killed clients leave handshakes unfinished.
	if to.Scheme == "https" {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(func() { _ = server.Config.Close() }) // Not server.Close, which would wait for long polls.
	return server.URL + to.Path
}

func (in *injector) arm(plan callPlan) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.plan = plan
}

// nextFault returns the fault that is due for a call, and a function that puts it back if it could not hit.
func (in *injector) nextFault(c call) (fault callFault, putBack func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	classes := []callClass{c.class}
	if c.class == createCall {
		classes = append(classes, write)
	}
	for _, class := range classes {
		queue := in.plan[class]
		if len(queue) == 0 {
			continue
		}
		if queue[0].pass--; queue[0].pass < 0 {
			fault, in.plan[class] = queue[0], queue[1:]
			return fault, func() {
				in.mu.Lock()
				defer in.mu.Unlock()
				in.plan[class] = append(in.plan[class], fault)
			}
		}
	}
	return callFault{}, nil
}

func (in *injector) serve(x exchange) {
	if x.call.class != read {
		defer in.wrote()
	}
	f, putBack := in.nextFault(x.call)
	victim := in.cloud.name() + " " + x.call.name
	switch f.kind {
	case "":
		if x.call.class != read {
			in.journal.note("call %s", victim)
		}
		x.answer(x.forward())
	case killedInCall:
		x.forward()
		if replica := in.killLeader(); replica != "" {
			in.journal.hit(f.kind, victim+" by "+replica)
		} else {
			putBack()
			in.journal.hit(replyLost, victim)
		}
		x.answer(nil)
	case buildFails:
		failer, _ := in.cloud.(buildFailer)
		failer.failNextBuild(f.variant)
		reply := x.forward()
		if failer.cancelBuildFailure() {
			putBack()
		} else {
			in.journal.hit(f.kind, victim)
		}
		x.answer(reply)
	default:
		in.injectNetworkFault(x, f, func() { in.journal.hit(f.kind, victim) })
	}
}

// injectNetworkFault injects a fault of the network or of the cloud's gateway.
func (in *injector) injectNetworkFault(x exchange, f callFault, hit func()) {
	var answer *reply
	if f.kind == replyLost || f.kind == callFailsLate {
		x.forward()
	}
	hit()
	switch f.kind {
	case callFails, callFailsLate:
		answer = in.cloud.refusal([]int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable}[f.variant%3], x.r, x.body)
	case callThrottled:
		if answer = in.cloud.refusal(http.StatusTooManyRequests, x.r, x.body); f.variant%2 == 0 {
			answer.header.Set("Retry-After", strconv.Itoa(int(f.length.Seconds())))
		}
	case callHangs:
		time.Sleep(in.clock.real(longestSilence))
	case callDelayed:
		time.Sleep(in.clock.real(f.length))
		answer = x.forward()
	}
	x.answer(answer)
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func newReply(status int, contentType, body string) *reply {
	return &reply{status, http.Header{"Content-Type": {contentType}}, []byte(body)}
}

// exchange is one request on its way through a proxy.
type exchange struct {
	w         http.ResponseWriter
	r         *http.Request
	body      []byte
	call      call
	to        *url.URL
	transport http.RoundTripper
	cloud     cloud
}

// forward has the cloud carry out the request, also for a sender that has died. It returns nil if no reply comes.
func (x exchange) forward() *reply {
	ctx := x.r.Context()
	if !x.call.waits {
		ctx = context.WithoutCancel(ctx)
	}
	request, err := http.NewRequestWithContext(ctx, x.r.Method, fmt.Sprint(x.to.Scheme, "://", x.to.Host, x.r.URL.RequestURI()), bytes.NewReader(x.body))
	if err != nil {
		return nil
	}
	request.Header = x.r.Header.Clone()
	response, err := x.transport.RoundTrip(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil
	}
	response.Header.Del("Content-Length")
	return &reply{response.StatusCode, response.Header, x.cloud.translate(body)}
}

// answer sends r, and for nil cuts the connection.
func (x exchange) answer(r *reply) {
	if r == nil {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(x.w.Header(), r.header)
	x.w.WriteHeader(r.status)
	_, _ = x.w.Write(r.body) // The sender may have died.
}
