// Package openstack makes servers with Nova, their ports with Neutron, and their volumes with Cinder.
//
// One list of servers serves all nodes of a session. No filter of the cloud's is trusted: ownership is checked on
// every result, and again before each change. The provider remembers no step, since Nova and Cinder show one at once.
package openstack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/console"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
	"github.com/managednode/operator/providers/internal/poll"
	"github.com/managednode/operator/providers/internal/pool"
	"github.com/managednode/operator/providers/internal/topology"
)

// Factory is the OpenStack provider. Groups with the same credentials and region share a session.
var Factory = providers.Factory{Name: "openstack", Starter: starter, Describe: describe, New: func(options providers.Options) providers.Provider {
	return pool.New(newEndpoint, func(e endpoint) *session { return newSession(e, options) }, newCloud)
}}

var starter = providers.Starter{
	Secret: `clouds.yaml: | # as the dashboard offers it for an application credential
  clouds:
    openstack:
      auth_type: v3applicationcredential
      auth:
        auth_url: https://CHANGEME:5000/v3
        application_credential_id: CHANGEME
        application_credential_secret: CHANGEME
# For a private CA, add its certificate under the key ca.crt.`,
	Network: "a Neutron network, by name or ID",
	Settings: func(nodes []corev1.Node) string {
		settings := "zones: " + topology.Zones(nodes) + ` # or remove the field, for all
image: CHANGEME # the name or ID of an image that has cloud-init, a container runtime and the kubelet
securityGroups: [default] # they must let the node reach the API server and the other nodes
bootFromVolume: false # true makes the root disk a Cinder volume, which can grow`
		if region := topology.Region(nodes); region != "" {
			settings += fmt.Sprintf("\nregion: %q", region)
		}
		return settings
	},
}

const (
	// providerIDPrefix is what cloud-provider-openstack sets by default, and always accepts.
	providerIDPrefix = "openstack:///"
	// Nova lists a server before it answers the create call, so these need only outlast a slow call.
	resendAfter, appearsWithin = time.Minute, 5 * time.Minute
	// powerStalledAfter is in place of poll.StalledAfter for a change of power, which is quick unless the host is down.
	powerStalledAfter = 5 * time.Minute
	gateWidth         = 4
)

var invalid = message.Path("spec.provider.openstack").Invalidf

func describe(provider v1alpha1.Provider) (providers.Description, bool) {
	spec := provider.OpenStack
	if spec == nil {
		return providers.Description{}, false
	}
	const prefix = "provider.openstack."
	flag := map[bool]string{true: "true"}
	d := providers.Description{
		Capabilities: providers.Capabilities{
			Boot: providers.BootWithCreate, CloudNetwork: true, Flavors: true, PowerControl: true, SpreadsItself: true,
			ProviderIDPrefix: providerIDPrefix, ReportCommand: console.ReportCommand, ResendAfter: resendAfter, AppearsWithin: appearsWithin,
			Unsupported: map[providers.Feature]string{
				providers.VirtualCards:   "Neutron chooses the MAC address, and the image the adapter",
				providers.Netplan:        "Neutron configures the guest's network from the subnet; set only routes, and one address of each family",
				providers.SecretUserData: "the secret would stay in the server's user data, which OpenStack cannot wipe and serves to whatever runs on the server",
			},
		},
		Secrets: []string{string(spec.CredentialsSecret)}, DiskTypes: texts(spec.VolumeTypes), DiskType: cmp.Or(texts(spec.VolumeTypes)...),
		ZoneLabels: []string{"topology.cinder.csi.openstack.org/zone"},
		Settings: []providers.Setting{
			{Name: prefix + "image", Value: string(spec.Image), Image: true},
			{Name: prefix + "bootFromVolume", Value: flag[spec.BootFromVolume]},
			{Name: prefix + "securityGroups", Value: strings.Join(distinct(texts(spec.SecurityGroups)), ", ")},
			{Name: prefix + "allowedAddressPairs", Value: strings.Join(distinct(texts(spec.AllowedAddressPairs)), ", ")},
			{Name: prefix + "floatingIPNetwork", Value: string(spec.FloatingIPNetwork)},
			{Name: prefix + "configDrive", Value: strconv.FormatBool(ptr.Deref(spec.ConfigDrive, true))},
		},
	}
	if !spec.BootFromVolume {
		d.Unsupported[providers.RootDiskType] = "the root disk is the flavor's own, unless the group sets provider.openstack.bootFromVolume"
	}
	return d, true
}

func texts[T ~string](items []T) (out []string) {
	for _, item := range items {
		out = append(out, string(item))
	}
	return out
}

// distinct sorts, and leaves out repeats and the empty string.
func distinct(items []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(items))), func(item string) bool { return item == "" })
}

// session is what the groups of one endpoint share.
type session struct {
	*client
	interval time.Duration
	poller   *poll.Poller[server]
	// The gates are separate, so that a pause in creating servers never blocks a deletion.
	reads, creates, changes *gate.Gate
	reports                 console.Reports
	// spreading keeps an empty server group from being deleted, or made twice, while a server is about to join it.
	spreading sync.Mutex
}

func newSession(e endpoint, options providers.Options) *session {
	c := options.Clock
	s := &session{client: newClient(e, c), interval: options.PollInterval, reads: gate.New(c, gateWidth), creates: gate.New(c, gateWidth), changes: gate.New(c, gateWidth)}
	s.poller, s.reports.Options = poll.New(s.listServers, nova.Digest, options), options
	return s
}

// Forget implements pool.Session.
func (s *session) Forget(owner providers.Owner) {
	s.poller.Forget(owner)
	s.reports.Forget(owner)
}

// Close implements pool.Session. The token is left to expire, since Nova may still be building a server with it.
func (s *session) Close() {
	s.poller.Close()
	s.transport.CloseIdleConnections()
}

// cloud is one group's view of a session.
type cloud struct {
	*session
	spec  v1alpha1.OpenStack
	quota gate.Quota
}

func newCloud(s *session, settings v1alpha1.Provider, _ pool.Secrets) providers.Cloud {
	return &cloud{session: s, spec: *settings.OpenStack.DeepCopy()}
}

// List implements providers.Cloud. A group's placement is its project in its region.
func (c *cloud) List(ctx context.Context, cluster string, _ []string) (owners []providers.Owner, _ error) {
	all, err := c.poller.All(ctx)
	for _, servers := range all {
		if owner := servers[0].Metadata.Owner(); owner.Cluster == cluster {
			owners = append(owners, owner)
		}
	}
	slices.SortFunc(owners, func(a, b providers.Owner) int { return cmp.Compare(a.Name, b.Name) })
	return owners, err
}
