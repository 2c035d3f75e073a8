package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/managednode/operator/cloudinit"
)

// ethernet is an interface in one of netplan's files.
type ethernet struct {
	id   string
	node *yaml.Node
	in   document
}

func (w *worker) editNetplan(ctx context.Context, step cloudinit.Step) error {
	if step.Netplan == nil {
		return nil
	}
	all, err := w.ethernets()
	if err != nil {
		return err
	}
	for _, edit := range step.Netplan.Ethernets {
		e, err := findEthernet(all, edit, len(step.Netplan.Ethernets) == 1)
		if err != nil {
			return err
		}
		// netplan apply leaves a route and an MTU that are no longer configured.
		do, errRoutes := w.editRoutes(e, edit.Routes)
		setMTU, errMTU := w.editMTU(e, edit.MTU)
		if err := errors.Join(errRoutes, errMTU, editNames(w, e, "addresses", edit.Nameservers), editNames(w, e, "search", edit.Search)); err != nil {
			return err
		}
		if err := w.writeYAML(e.in); err != nil {
			return err
		}
		if err := w.run(ctx, "netplan generate\n"+do+setMTU); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) ethernets() (all []ethernet, _ error) {
	for _, path := range w.glob("/etc/netplan/*.yaml") {
		d, err := w.readYAML(path)
		if err != nil {
			return nil, err
		}
		if ethernets := child(d.root, "network", "ethernets"); ethernets != nil {
			for entry := range slices.Chunk(ethernets.Content, 2) {
				all = append(all, ethernet{entry[0].Value, entry[1], d})
			}
		}
	}
	if len(all) == 0 {
		return nil, errors.New("the node's network is not configured with netplan, so it cannot change in place; revert the edit, or replace the machine")
	}
	return all, nil
}

func findEthernet(all []ethernet, edit cloudinit.EthernetEdit, alone bool) (ethernet, error) {
	for _, matches := range []func(ethernet) bool{
		func(e ethernet) bool { return e.id == edit.ID || text(e.node, "set-name") == edit.ID },
		func(e ethernet) bool {
			return slices.ContainsFunc(items(child(e.node, "addresses")), func(item *yaml.Node) bool {
				address, _ := netip.ParsePrefix(item.Value) // The zero value matches nothing.
				return slices.Contains(edit.Addresses, address)
			})
		},
		func(ethernet) bool { return alone && len(all) == 1 },
	} {
		if i := slices.IndexFunc(all, matches); i >= 0 {
			return all[i], nil
		}
	}
	return ethernet{}, fmt.Errorf("no interface in /etc/netplan has the ID %s or one of its addresses; give the interface that ID", edit.ID)
}

func text(node *yaml.Node, keys ...string) string {
	return cmp.Or(child(node, keys...), &yaml.Node{}).Value
}

// editNames puts the operator's servers or domains before those of others.
func editNames[S ~string](w *worker, e ethernet, key string, edit *cloudinit.ListEdit[S]) error {
	if edit == nil {
		return nil
	}
	remembered, err := remember(w, "dns-"+key+"-"+e.id, edit.New)
	dns := cmp.Or(child(e.node, "nameservers"), &yaml.Node{Kind: yaml.MappingNode})
	if dns.Kind == yaml.AliasNode {
		dns = dns.Alias
	}
	others := slices.DeleteFunc(items(child(dns, key)), func(item *yaml.Node) bool {
		return slices.ContainsFunc(slices.Concat(edit.Old, remembered, edit.New), func(ours S) bool { return canonical(string(ours)) == canonical(item.Value) })
	})
	setChild(dns, key, newList(textList(edit.New).Content, others))
	if current := child(e.node, "nameservers"); current == nil || current == dns {
		setChild(e.node, "nameservers", dns)
	}
	return err
}

// canonical gives an address or a name one spelling.
func canonical(value string) string {
	if addr, err := netip.ParseAddr(value); err == nil {
		return addr.String()
	}
	return strings.ToLower(value)
}

// hop is where a route leads, and by which way.
type hop struct {
	to  netip.Prefix
	via netip.Addr
	// metric is empty for the default.
	metric string
}

func (h hop) sameWay(other hop) bool { return h.to == other.to && h.via == other.via }

// hopOf has an invalid part for a route that the operator cannot have written.
func hopOf(to, via, metric string) (h hop) {
	if metric != "0" {
		h.metric = metric
	}
	h.via, _ = netip.ParseAddr(via)
	if h.to, _ = netip.ParsePrefix(to); to == "default" {
		h.to = cloudinit.DefaultRoute(h.via)
	} else if addr, err := netip.ParseAddr(to); err == nil {
		h.to = netip.PrefixFrom(addr, addr.BitLen())
	}
	return h
}

func hopsOf(routes []cloudinit.NetplanRoute) (hops []hop) {
	for _, r := range routes {
		hops = append(hops, hopOf(string(r.To), string(r.Via), strconv.Itoa(int(r.Metric))))
	}
	return hops
}

// deleteRoutes returns shell that deletes those of hops that are not kept. Metric 0 matches any route, so netplan apply must follow.
func deleteRoutes(hops, kept []hop) (shell string) {
	for _, h := range hops {
		if !slices.Contains(kept, h) {
			shell += fmt.Sprintf("ip route del %s via %s metric %s 2>/dev/null || true\n", h.to, h.via, quote(cmp.Or(h.metric, "0")))
		}
	}
	return shell
}

// editRoutes returns shell that deletes the old routes from the kernel.
func (w *worker) editRoutes(e ethernet, edit *cloudinit.ListEdit[cloudinit.NetplanRoute]) (string, error) {
	if edit == nil {
		return "", nil
	}
	remembered, err := remember(w, "routes-"+e.id, edit.New)
	old, wanted, list := hopsOf(slices.Concat(edit.Old, remembered)), hopsOf(edit.New), newList()
	if err := errors.Join(err, list.Encode(edit.New)); err != nil {
		return "", err
	}
	var had []hop
	ours := func(h hop) bool {
		is := slices.ContainsFunc(slices.Concat(old, wanted), h.sameWay)
		if is {
			had = append(had, h)
		}
		return is
	}
	for _, key := range []string{"gateway4", "gateway6"} {
		if via := text(e.node, key); via != "" && ours(hopOf("default", via, "")) {
			setChild(e.node, key, nil)
		}
	}
	others := slices.DeleteFunc(items(child(e.node, "routes")), func(r *yaml.Node) bool {
		return child(r, "table") == nil && ours(hopOf(text(r, "to"), text(r, "via"), text(r, "metric")))
	})
	setChild(e.node, "routes", newList(list.Content, others))
	w.backup().Undo = append(w.backup().Undo, deleteRoutes(wanted, had))
	return deleteRoutes(had, wanted), nil
}

// editMTU returns shell that resets an MTU which is no longer configured.
func (w *worker) editMTU(e ethernet, mtu *int32) (string, error) {
	if mtu == nil {
		return "", nil
	}
	device := w.deviceOf(e)
	current, err := w.read("/sys/class/net/" + device + "/mtu")
	if err != nil {
		return "", fmt.Errorf("the interface %s is not on the node: %w", e.id, err)
	}
	set := func(mtu string) string {
		return "ip link set dev " + quote(device) + " mtu " + strings.TrimSpace(mtu) + "\n"
	}
	// If the step is repeated, the oldest value must come last.
	w.backup().Undo = append([]string{set(string(current.Content))}, w.backup().Undo...)
	if *mtu == 0 {
		setChild(e.node, "mtu", nil)
		return set("1500"), nil
	}
	setChild(e.node, "mtu", &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(int(*mtu))})
	return "", nil
}

func (w *worker) deviceOf(e ethernet) string {
	for _, path := range w.glob("/sys/class/net/*/address") {
		if address, err := w.read(path); err == nil && strings.EqualFold(string(address.Content), text(e.node, "match", "macaddress")+"\n") {
			return filepath.Base(filepath.Dir(path))
		}
	}
	return cmp.Or(text(e.node, "set-name"), text(e.node, "match", "name"), e.id)
}
