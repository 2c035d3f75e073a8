package cloudinit

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
)

// NetworkEdit says which settings of the network change.
type NetworkEdit struct {
	// Interfaces are all that the machine has, as they are.
	Interfaces []Interface
	// Routes and MTU list the interfaces, by index, that get new ones.
	Routes, MTU []int
	DNS         bool
	OldDNS      v1alpha1.DNS
}

// NetplanEdit changes single settings in netplan's files.
type NetplanEdit struct {
	Ethernets []EthernetEdit `json:"ethernets"`
}

// EthernetEdit is for one interface. What is nil stays as it is.
type EthernetEdit struct {
	// ID is the interface's key at the first boot. Addresses find it in a file that someone else wrote.
	ID        string         `json:"id"`
	Addresses []netip.Prefix `json:"addresses,omitempty"`

	Routes      *ListEdit[NetplanRoute]        `json:"routes,omitempty"`
	Nameservers *ListEdit[v1alpha1.IP]         `json:"nameservers,omitempty"`
	Search      *ListEdit[v1alpha1.DomainName] `json:"search,omitempty"`
	// MTU points to zero for the default.
	MTU *int32 `json:"mtu,omitempty"`
}

// ListEdit replaces the operator's items in a list that may have others.
type ListEdit[T any] struct {
	Old []T `json:"old,omitempty"`
	New []T `json:"new,omitempty"`
}

// keepNetwork keeps a datasource from bringing back the configuration of the first boot.
var keepNetwork = File{"/etc/cloud/cloud.cfg.d/99-managednode-network.cfg", "network: {config: disabled}", 0o644}

func (e NetworkEdit) steps(m Machine) []Step {
	switch {
	case len(e.Routes)+len(e.MTU) == 0 && !e.DNS:
		return nil
	case m.CloudNetwork:
		return []Step{e.cloudRoutesStep(m)}
	}
	edit := &NetplanEdit{}
	for i, has := range e.Interfaces {
		ethernet := EthernetEdit{ID: cmp.Or(has.Name, interfaceID(e.Interfaces, i)), Addresses: has.Addresses}
		if slices.Contains(e.Routes, i) {
			ethernet.Routes = &ListEdit[NetplanRoute]{netplanRoutes(has, declaredRoutes(has)), netplanRoutes(m.Interfaces[i], staticRoutes(m.Interfaces, i))}
		}
		if slices.Contains(e.MTU, i) {
			ethernet.MTU = &m.Interfaces[i].MTU
		}
		if e.DNS && has.configured() {
			ethernet.Nameservers = &ListEdit[v1alpha1.IP]{e.OldDNS.Nameservers, m.DNS.Nameservers}
			ethernet.Search = &ListEdit[v1alpha1.DomainName]{e.OldDNS.Search, m.DNS.Search}
		}
		if ethernet.Routes != nil || ethernet.MTU != nil || ethernet.Search != nil {
			edit.Ethernets = append(edit.Ethernets, ethernet)
		}
	}
	return []Step{{Name: "network", Owns: []string{keepNetwork.Path}, Files: []File{keepNetwork}, Netplan: edit, Shell: "netplan apply", Undo: "! command -v netplan >/dev/null || netplan apply"}}
}

const routeUnits = "/etc/systemd/system/managednode-routes.*"

// cloudRoutesStep writes the unit with the routes of all interfaces, since they share it.
func (e NetworkEdit) cloudRoutesStep(m Machine) Step {
	wanted := slices.Clone(e.Interfaces)
	var removeOld, removeNew string
	remove := func(routes, kept []Route) (shell string) {
		for _, r := range routes {
			if !slices.Contains(kept, r) {
				shell += fmt.Sprintf("ip route del %s via %s metric %d 2>/dev/null || true\n", r.To, r.Via, r.Metric)
			}
		}
		return shell
	}
	for _, i := range e.Routes {
		was, is := e.Interfaces[i].Routes, m.Interfaces[i].Routes
		wanted[i].Routes, removeOld, removeNew = is, removeOld+remove(was, is), removeNew+remove(is, was)
	}
	const (
		units   = "managednode-routes.service managednode-routes.timer"
		disable = "systemctl disable --now " + units + " 2>/dev/null || true\n"
	)
	return Step{
		Name: "network", Edits: []string{routeUnits},
		Shell: disable + "rm -f " + routeUnits + "\n" + removeOld + cloudRoutes(wanted),
		Undo:  disable + "systemctl daemon-reload\n" + removeNew + "[ ! -e /etc/systemd/system/managednode-routes.timer ] || systemctl enable --now " + units,
	}
}
