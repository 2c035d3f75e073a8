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

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/iaas"
)

type bizflyCloud struct {
	base
	server      *bizfly.Server
	real, proxy string
	planted     []string
}

func startBizfly(t *testing.T, s site) cloud {
	c := &bizflyCloud{base: newBase(t, sandbox.Bizfly, "192.168.1", s)}
	c.server, _ = c.sandbox.(*bizfly.Server)
	c.server.SetClock(s.clock.now)
	c.server.SetActionTime(s.clock.real(actionTime))
	if s.contrary {
		c.server.SetQuirks(bizfly.Contrary())
	}
	spec := c.spec.Spec.Provider.Bizfly
	c.real = string(spec.Endpoint)
	c.proxy = s.injector.front(t, c.real, loopback(t))
	spec.Endpoint, c.spec.Spec.Networks[0].Network = v1alpha1.URL(c.proxy), iaas.PrivateNetwork
	return c
}

func (*bizflyCloud) classify(r *http.Request, _ []byte) call {
	return restCall(r, strings.HasSuffix(r.URL.Path, "/servers"))
}

// refusal quotes the request with its secrets, as a careless gateway would.
func (*bizflyCloud) refusal(status int, r *http.Request, body []byte) *reply {
	text, _ := json.Marshal(map[string]string{"message": "Lỗi: " + cmp.Or(string(body), r.Header.Get("X-Auth-Token"))}) // Strings cannot fail.
	return newReply(status, "application/json", string(text))
}

// translate keeps the catalog from leading past the proxy.
func (c *bizflyCloud) translate(body []byte) []byte {
	return bytes.ReplaceAll(body, []byte(c.real), []byte(c.proxy))
}

// machines goes by the server's name, so that one which lacks its ownership tag counts too.
func (c *bizflyCloud) machines() (machines []machine) {
	for _, m := range c.server.Machines() {
		if !slices.Contains(c.planted, m.ID) {
			machines = append(machines, hostedMachine(m, m.Name))
		}
	}
	return machines
}

// leftovers leaves out the root disks that no server has ever had, which the operator must report and leave.
func (c *bizflyCloud) leftovers() []string {
	names := c.server.Leftovers()
	for _, name := range c.server.AbandonedVolumes() {
		if at := slices.Index(names, "volume "+name); at >= 0 {
			names = slices.Delete(names, at, at+1)
		}
	}
	return names
}

func (c *bizflyCloud) plant(_ *testing.T, lookalike string) (planted []foreign) {
	c.planted = append(c.planted,
		c.server.AddServer(lookalike, map[string]string{"managednode_cluster": otherCluster, "managednode_name": lookalike, "managednode_incarnation": uuid.NewString()}),
		c.server.AddServer(lookalike+"0", nil))
	for _, id := range slices.Concat(c.planted, []string{
		c.server.AddVolume(lookalike+"_rootdisk", firstDiskMiB/1024),
		c.server.AddPort(iaas.PrivateNetwork, lookalike), c.server.AddPort(iaas.PrivateNetwork, "mn-0123456789abcdef01234567-0"),
	}) {
		planted = append(planted, c.watch(id))
	}
	return planted
}

func (c *bizflyCloud) watch(id string) foreign {
	return newForeign("Bizfly's "+id, func() string { return c.server.Describe(id) })
}

//nolint:unparam // It implements volumeAttacher.
func (c *bizflyCloud) attachVolume(_ context.Context, machineID string) (foreign, error) {
	return c.watch(c.server.AttachVolume(machineID)), nil
}

func (c *bizflyCloud) failNextBuild(variant int) { c.server.FailNext(buildFailure(variant)) }
func (c *bizflyCloud) cancelBuildFailure() bool  { return c.server.SpareNext() }
