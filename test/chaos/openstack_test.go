//go:build chaos

package chaos

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/openstack"
)

type openStackCloud struct {
	base
	server  *openstack.Server
	proxy   string
	planted []string
}

func startOpenStack(t *testing.T, s site) cloud {
	c := &openStackCloud{base: newBase(t, sandbox.OpenStack, "172.16.5", s)}
	c.server, _ = c.sandbox.(*openstack.Server)
	c.server.SetClock(s.clock.now)
	c.server.SetActionTime(s.clock.real(actionTime))
	if s.contrary {
		c.server.SetQuirks(openstack.Contrary())
		c.spec.Spec.Provider.OpenStack.FloatingIPNetwork = openstack.External
	}
	c.proxy, c.spec.Spec.Networks[0].Network = s.injector.front(t, c.server.URL(), loopback(t)), openstack.OwnNetwork
	c.sandbox = proxied{c.server, c.proxy}
	return c
}

// proxied has the proxy's address in its clouds.yaml.
type proxied struct {
	*openstack.Server
	url string
}

func (p proxied) Secrets() map[string]map[string][]byte { return openstack.SecretsAt(p.url) }

func (*openStackCloud) classify(r *http.Request, body []byte) call {
	c := restCall(r, strings.HasSuffix(r.URL.Path, "/servers"))
	if bytes.Contains(body, []byte("os-getConsoleOutput")) {
		c.class = read
	}
	return c
}

// refusal quotes the request with its secrets, as Nova does.
func (*openStackCloud) refusal(status int, r *http.Request, body []byte) *reply {
	text, _ := json.Marshal(map[string]map[string]string{"computeFault": {"message": "Value: " + cmp.Or(string(body), r.Header.Get("X-Auth-Token"))}}) // Strings cannot fail.
	return newReply(status, "application/json", string(text))
}

// translate keeps the catalog from leading past the proxy.
func (c *openStackCloud) translate(body []byte) []byte {
	return bytes.ReplaceAll(body, []byte(c.server.URL()), []byte(c.proxy))
}

func (c *openStackCloud) machines() (machines []machine) {
	for _, m := range c.server.Machines() {
		if !slices.Contains(c.planted, m.ID) {
			machines = append(machines, hostedMachine(m, m.Name))
		}
	}
	return machines
}

func (c *openStackCloud) plant(_ *testing.T, lookalike string) (planted []foreign) {
	c.planted = append(c.planted,
		c.server.AddServer(lookalike, map[string]string{"managednode_cluster": otherCluster, "managednode_name": lookalike, "managednode_incarnation": uuid.NewString()}),
		c.server.AddServer(lookalike+"0", nil))
	for _, id := range slices.Concat(c.planted, []string{c.server.AddPort(lookalike, ""), c.server.AddPort(lookalike, "managednode-0123456789abcdef01234567")}) {
		planted = append(planted, c.watch(id))
	}
	return planted
}

func (c *openStackCloud) watch(id string) foreign {
	return newForeign("OpenStack's "+id, func() string { return c.server.Describe(id) })
}

//nolint:unparam // It implements volumeAttacher.
func (c *openStackCloud) attachVolume(_ context.Context, machineID string) (foreign, error) {
	return c.watch(c.server.AttachVolume(machineID, false)), nil
}

func (c *openStackCloud) failNextBuild(variant int) { c.server.FailNext(buildFailure(variant)) }
func (c *openStackCloud) cancelBuildFailure() bool  { return c.server.SpareNext() }
