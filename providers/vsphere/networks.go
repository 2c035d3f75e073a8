package vsphere

import (
	"context"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
)

// network is a standard, distributed or opaque network.
type network struct {
	ref   ref
	name  string
	hosts []ref
	// key is a distributed port group's key.
	key string
	// switchID is NSX's ID, which an opaque network shares with the port group that replaces it.
	switchID string
	// backing is set by resolveNetworks. It calls vCenter, so use it only for a new card.
	backing func() (types.BaseVirtualDeviceBackingInfo, error)
}

// readNetworks lists the networks, and gives each distributed port group a second path, below its switch.
func (dc *datacenter) readNetworks(ctx context.Context, conn *conn) ([]network, error) {
	var (
		all        []mo.Network
		portgroups []mo.DistributedVirtualPortgroup
	)
	if err := retrieveAll(ctx, conn, dc.NetworkFolder, []string{kindNetwork}, []string{"name", "host", "summary"}, &all); err != nil {
		return nil, err
	}
	if err := retrieveAll(ctx, conn, dc.NetworkFolder, []string{"DistributedVirtualPortgroup"}, []string{"key", "config"}, &portgroups); err != nil {
		return nil, err
	}
	networks := make([]network, len(all))
	for i, n := range all {
		networks[i] = network{ref: n.Self, name: unescape(n.Name), hosts: n.Host}
		if opaque, ok := n.Summary.(*types.OpaqueNetworkSummary); ok {
			networks[i].switchID = opaque.OpaqueNetworkId
		}
		if j := slices.IndexFunc(portgroups, func(p mo.DistributedVirtualPortgroup) bool { return p.Self == n.Self }); j >= 0 {
			networks[i].key, networks[i].switchID = portgroups[j].Key, portgroups[j].Config.LogicalSwitchUuid
			if e, dvs := dc.entities[n.Self], portgroups[j].Config.DistributedVirtualSwitch; dvs != nil && e.name != "" {
				dc.entities[n.Self] = entity{name: e.name, parents: append(e.parents, *dvs)}
			}
		}
	}
	return networks, nil
}

// resolveNetworks finds the one network that each name, path or ID means for a placement.
func (inv *inventory) resolveNetworks(ctx context.Context, conn *conn, place placement, names []string) ([]network, error) {
	var resolved []network
	for _, name := range names {
		n, err := inv.findNetwork(place, name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(resolved, func(other network) bool { return other.ref == n.ref }) {
			return nil, invalidNetwork(name, "is the same network as an earlier item. Write it the same way in the group and the node")
		}
		attachable, ok := object.NewReference(conn.Client, n.ref).(object.NetworkReference)
		if !ok {
			return nil, invalidNetwork(name, "is a %s, which a VM cannot attach to. Choose another network", n.ref.Type)
		}
		n.backing = func() (types.BaseVirtualDeviceBackingInfo, error) { return attachable.EthernetCardBackingInfo(ctx) }
		resolved = append(resolved, n)
	}
	return resolved, nil
}

// matchNetworks prefers a name to a path, since names such as 10.0.0.0/24 are common.
func (inv *inventory) matchNetworks(name string) []network {
	matches := slices.DeleteFunc(slices.Clone(inv.networks), func(n network) bool {
		return name != n.name && name != n.ref.Value && name != n.ref.String() && name != n.switchID
	})
	if len(matches) > 0 {
		return matches
	}
	found := inv.datacenter.find(name, inv.datacenter.NetworkFolder, kindNetwork)
	return slices.DeleteFunc(slices.Clone(inv.networks), func(n network) bool { return !slices.Contains(found, n.ref) })
}

func (inv *inventory) findNetwork(place placement, name string) (network, error) {
	var reachable []network
	matches := inv.matchNetworks(name)
	for _, n := range matches {
		if slices.Contains(place.compute.Network, n.ref) || slices.ContainsFunc(n.hosts, func(h ref) bool { return slices.Contains(place.compute.Host, h) }) {
			reachable = append(reachable, n)
		}
	}
	if len(reachable) == 0 {
		// A network that lists no hosts may still be reachable.
		reachable = slices.DeleteFunc(slices.Clone(matches), func(n network) bool { return len(n.hosts) > 0 })
	}
	switch {
	case len(matches) == 0:
		return network{}, inv.networkNotFound(name)
	case len(reachable) == 0:
		return network{}, invalidNetwork(name, "cannot be reached from %s. Choose another network or placement", place.compute.Name)
	case len(reachable) > 1:
		return network{}, invalidNetwork(name, "matches several networks of %s. Use one of their IDs instead: %s", place.compute.Name, networkIDs(reachable))
	}
	return reachable[0], nil
}

func networkIDs(networks []network) string {
	var ids []string
	for _, n := range networks {
		ids = append(ids, n.ref.Value)
	}
	slices.Sort(ids)
	return strings.Join(ids, ", ")
}

func (inv *inventory) networkNotFound(name string) error {
	var names []string
	for _, n := range inv.networks {
		names = append(names, n.name)
	}
	return invalidNetwork(name, "was not found in the datacenter. Correct the name, or give the account access to it%s", message.Suggest(name, names))
}

func invalidNetwork(name, format string, args ...any) error {
	return providers.Invalidf(v1alpha1.ReasonInvalidNetwork, "spec.networks: network %q "+format, append([]any{name}, args...)...)
}

// backs reports whether a card with this backing is attached to n.
func (inv *inventory) backs(n network, backing types.BaseVirtualDeviceBackingInfo) bool {
	switch b := backing.(type) {
	case *types.VirtualEthernetCardNetworkBackingInfo:
		return n.ref.Type == "Network" && (b.DeviceName == n.name || unescape(b.DeviceName) == n.name)
	case *types.VirtualEthernetCardOpaqueNetworkBackingInfo:
		return b.OpaqueNetworkId == n.switchID
	case *types.VirtualEthernetCardDistributedVirtualPortBackingInfo:
		key := b.Port.PortgroupKey
		if n.key != "" {
			return key == n.key
		}
		return n.switchID != "" && slices.ContainsFunc(inv.networks, func(p network) bool { return p.key == key && p.switchID == n.switchID })
	}
	return false
}
