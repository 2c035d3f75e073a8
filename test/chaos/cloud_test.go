//go:build chaos

package chaos

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/iaas"
)

const (
	clusterID    = "chaos"
	otherCluster = "chaos-2"

	// These are on the fast clock.
	buildTime  = 40 * time.Second
	actionTime = 10 * time.Second
	bootTime   = 15 * time.Second
)

// cloud is a fake as a run needs it. What it says of itself is read from the fake's own state, past the proxy.
type cloud interface {
	name() string
	// group returns its example group, pointed at the proxy, and fake the source of the Secrets which that names.
	group() *v1alpha1.NodeGroup
	fake() sandbox.Cloud
	// subnet is the first three bytes of its addresses, which no other cloud uses.
	subnet() string

	classify(r *http.Request, body []byte) call
	// refusal is an error as its gateway would send it.
	refusal(status int, r *http.Request, body []byte) *reply
	// translate makes a reply's body fit the proxy and the fast clock.
	translate(body []byte) []byte

	// machines leaves out the planted ones.
	machines() []machine
	// leftovers names all that the operator has made and not removed.
	leftovers() []string
	// plant makes things of someone else's that look like those of a ManagedNode.
	plant(t *testing.T, lookalike string) []foreign
}

// buildFailer is a cloud that can accept a create call and then fail it.
type buildFailer interface {
	failNextBuild(variant int)
	// cancelBuildFailure cancels that, and returns false if it is too late.
	cancelBuildFailure() bool
}

// volumeAttacher is a cloud where a CSI driver's volume can be lost with a machine.
type volumeAttacher interface {
	attachVolume(ctx context.Context, machineID string) (foreign, error)
}

// site is what a cloud is started with.
type site struct {
	fleet    *guest.Fleet
	clock    fastClock
	injector *injector
	// contrary reverses the fake's assumptions about behavior that only a live account could confirm.
	contrary bool
}

var starters = map[string]func(*testing.T, site) cloud{
	sandbox.VSphere: startVSphere, sandbox.Bizfly: startBizfly, sandbox.Huawei: startHuawei, sandbox.OpenStack: startOpenStack, sandbox.AWS: startAWS,
}

// base is the part of a cloud that needs no knowledge of its API.
type base struct {
	label   string
	prefix  string
	sandbox sandbox.Cloud
	spec    *v1alpha1.NodeGroup
}

func newBase(t *testing.T, name, subnet string, s site) base {
	fake := must(sandbox.StartCloud(t.Context(), name, s.fleet))(t)
	t.Cleanup(fake.Close)
	fake.SetBuildTime(s.clock.real(buildTime))
	return base{label: name, prefix: subnet, sandbox: fake, spec: must(sandbox.ExampleGroup(name, fake))(t)}
}

func (b base) name() string               { return b.label }
func (b base) subnet() string             { return b.prefix }
func (b base) group() *v1alpha1.NodeGroup { return b.spec }
func (b base) fake() sandbox.Cloud        { return b.sandbox }
func (b base) leftovers() []string        { return b.sandbox.Leftovers() }

// loopback returns a transport that knows no proxy variables.
func loopback(t *testing.T) *http.Transport {
	transport := &http.Transport{MaxIdleConnsPerHost: 32, DisableCompression: true}
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func hostedMachine(m iaas.Machine, owner string) machine {
	found := machine{id: m.ID, owner: owner, cpus: m.CPUs, memoryMiB: m.MemoryMiB, diskMiB: m.DiskGiB * 1024}
	for _, nic := range m.NICs {
		found.addresses = append(found.addresses, nic.Address.Addr().String())
	}
	return found
}

func buildFailure(variant int) iaas.Failure {
	return []iaas.Failure{iaas.Vanishes, iaas.Errors}[variant%2]
}

func restCall(r *http.Request, isCreate bool) call {
	c := call{name: r.Method + " " + r.URL.Path[max(0, len(r.URL.Path)-50):], class: write}
	if r.Method == http.MethodGet {
		c.class = read
	} else if isCreate {
		c.class = createCall
	}
	return c
}
