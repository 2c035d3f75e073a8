//go:build upgrade

package upgrade

import (
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/managednode/operator/api/v1alpha1"
)

// Every fixture has these groups and nodes.
const (
	// pooledGroup leaves out every option that has a default. Its nodes get their addresses from a pool.
	pooledGroup = "pooled"
	pooledNode  = "pooled"
	// restoredNode is in pooledGroup, and loses its status at the upgrade.
	restoredNode = "pooled-restored"
	// explicitGroup writes out the defaults, and sets the other options.
	explicitGroup = "explicit"
	staticNode    = "static"
	dhcpNode      = "dhcp"
)

// fixture is what the test needs to know about one provider. Its specs may use only fields that every release has.
type fixture struct {
	// groups have nodes that are up to date at the upgrade.
	groups []group
	// releaseEdits are made under the release, once the nodes have joined.
	releaseEdits []edit
	// basicGroup is the pattern for the group of each state.
	basicGroup group
	// equivalentEdits ask for the same machines in other words. Each builds on the ones before it.
	equivalentEdits []edit
	// realEdits change pooledGroup so that it needs new machines.
	realEdits     []edit
	mutatingCalls func() map[string]int
	// failResize makes a resize to 8 vCPUs and 32 GiB fail. It is nil if the cloud cannot resize.
	failResize func() (undo func())
}

// group is a NodeGroup with updatePolicy: Replace, so that a false difference destroys a machine.
type group struct {
	name     string
	provider v1alpha1.Provider
	// spec is YAML that is laid over provider.
	spec string
	// nodes are the specs of its ManagedNodes as YAML, by name.
	nodes map[string]string
}

func (f fixture) nodeNames() (names []string) {
	for _, g := range f.groups {
		names = append(names, slices.Sorted(maps.Keys(g.nodes))...)
	}
	return names
}

type edit struct {
	name  string
	apply func(*env)
}

func groupEdit(name, group string, change func(*v1alpha1.NodeGroupSpec)) edit {
	return edit{name, func(e *env) {
		before := e.group(group).Generation
		e.editGroup(group, change)
		e.Expect(e.group(group).Generation).To(BeNumerically(">", before), "the edit changed nothing")
	}}
}

func nodeEdit(name, node string, change func(*v1alpha1.ManagedNodeSpec)) edit {
	return edit{name, func(e *env) {
		before := e.managedNode(node).Generation
		e.editNode(node, change)
		e.Expect(e.managedNode(node).Generation).To(BeNumerically(">", before), "the edit changed nothing")
	}}
}

// guestSettings are for the providers whose machines run cloud-init and kubeadm.
const guestSettings = `
bootstrap:
  kubeadm:
    criSocket: unix:///run/containerd/containerd.sock
    kubeletExtraArgs: {v: "2", serialize-image-pulls: "false"}
domain: nodes.example.test
sshAuthorizedKeys:
  - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMqXgRLKG73K+sIxs5oj3E2nhu/4FHxOcrmAd4Wv7ki7 alice@example.test
  - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID4j6BYAOVlKM4lPZWThsTSLvXoAiNQsSstz7q7VnACd bob@example.test
cloudInit: |
  #cloud-config
  packages: [jq, nfs-common]
  write_files:
    - {path: /etc/motd, content: "Managed node\n"}
  runcmd:
    - echo first
    - [echo, second]
labels: [team=storage]
taints: [{key: dedicated, value: storage, effect: PreferNoSchedule}]
kubelet:
  maxPods: 60
  kubeReserved: {cpu: 200m, memory: 1Gi}
  systemReserved: {memory: 256Mi}
  evictionHard: {memory.available: 1Gi}
  evictionSoft: {nodefs.available: 15%}
  evictionSoftGracePeriod: {nodefs.available: 90s}
  imageGCHighThresholdPercent: 80
  imageGCLowThresholdPercent: 60
`

func equivalentGuestEdits() []edit {
	return []edit{
		groupEdit("reordering SSH keys", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { slices.Reverse(g.SSHAuthorizedKeys) }),
		groupEdit("a comment in cloudInit", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.CloudInit += "# Ask the storage team.\n" }),
		groupEdit("reformatting cloudInit", pooledGroup, func(g *v1alpha1.NodeGroupSpec) {
			g.CloudInit = strings.Replace(g.CloudInit, "[jq, nfs-common]", "\n  - jq\n  - 'nfs-common'", 1)
		}),
		groupEdit("another unit for a threshold", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Kubelet.EvictionHard["memory.available"] = "1024Mi" }),
	}
}

func realGuestEdits() []edit {
	return []edit{
		groupEdit("removing an SSH key", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.SSHAuthorizedKeys = g.SSHAuthorizedKeys[:1] }),
		groupEdit("another command in cloudInit", pooledGroup, func(g *v1alpha1.NodeGroupSpec) {
			g.CloudInit = strings.Replace(g.CloudInit, "echo first", "echo other", 1)
		}),
		groupEdit("another domain", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Domain = "other.example.test" }),
	}
}

// equivalentNetworkEdits rename the two networks of pooledGroup, and the one that dhcpNode adds, which is the second again.
func equivalentNetworkEdits(first, second string) []edit {
	return []edit{
		groupEdit("writing out a network's defaults", pooledGroup, func(g *v1alpha1.NodeGroupSpec) {
			g.Networks[0].Primary, g.Networks[1].DHCP = new(true), new(true)
		}),
		nodeEdit("a netmask in place of a prefix", staticNode, func(n *v1alpha1.ManagedNodeSpec) {
			n.Networks[0].Address, n.Networks[0].Netmask = "10.0.0.80", new(intstr.FromString("255.255.255.0"))
		}),
		groupEdit("another name for a DHCP network", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Networks[1].Network = second }),
		nodeEdit("another name for a node's own network", dhcpNode, func(n *v1alpha1.ManagedNodeSpec) { n.Networks[0].Network = second }),
		groupEdit("another name for a pooled network", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Networks[0].Network = first }),
	}
}

func realNetworkEdits() []edit {
	return []edit{
		groupEdit("another next hop", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Networks[0].Routes[0].Via = "10.0.0.252" }),
		groupEdit("removing a network", pooledGroup, func(g *v1alpha1.NodeGroupSpec) { g.Networks = g.Networks[:1] }),
	}
}

// hostedNetworks are the networks of pooledGroup on a cloud that configures the guest's network itself.
const hostedNetworks = `
networks:
  - network: VM Network
    pools: [{from: 10.0.0.20, to: 10.0.0.29, prefixLength: 24}]
    routes: [{to: 172.30.0.0/16, via: 10.0.0.253}, {to: 172.20.0.0/16, via: 10.0.0.254, metric: 50}]
  - network: VM Private
`

// pooledNodes returns the nodes of pooledGroup.
func pooledNodes() map[string]string {
	return map[string]string{pooledNode: "", restoredNode: "{vcpus: 4, memorySizeInMb: 8192, diskSizeInMb: 61440}"}
}

// hostedExplicitNodes returns the nodes of explicitGroup to go with hostedNetworks.
func hostedExplicitNodes(zone string) map[string]string {
	return map[string]string{
		staticNode: "{zone: " + zone + ", networks: [{network: VM Network, address: 10.0.0.80/24}], kubelet: {maxPods: 40}}",
		dhcpNode:   "{vcpus: 3, networks: [{network: VM Private, routes: [{to: 172.31.0.0/16, via: 192.168.1.253}]}]}",
	}
}
