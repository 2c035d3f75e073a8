package guest

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/test/sandbox/iaas"
)

// Hosted returns the fleet as a public cloud sees it. It knows a guest by the machine's ID.
func (f *Fleet) Hosted() iaas.Guests { return hosted{f} }

type hosted struct{ fleet *Fleet }

func (h hosted) PowerOn(m iaas.Machine) { h.fleet.PowerOn(m.ID, hostedHardware(m)) }
func (h hosted) PowerOff(id string)     { h.fleet.Halt(id) }

func (h hosted) Initialize(id string) {
	h.fleet.locked(func() {
		if g := h.fleet.guests[id]; g != nil {
			g.initialize()
		}
	})
}

type hostedHardware iaas.Machine

func (hostedHardware) ReportAddresses(map[string][]string) {}

func (h hostedHardware) Report(line string) {
	if h.Console != nil {
		h.Console("\nmanagednode-report<" + line + ">\n")
	}
}

func (h hostedHardware) Read() (Machine, error) {
	m := Machine{UUID: h.ID, CPUs: h.CPUs, MemoryMiB: h.MemoryMiB, UserData: h.UserData, hosted: new(iaas.Machine(h))}
	if h.DiskSerials != nil {
		m.DiskSerials = h.DiskSerials()
	}
	for _, nic := range h.NICs {
		m.MACs = append(m.MACs, nic.MAC)
	}
	return m, nil
}

var setsRoute = regexp.MustCompile(`ExecStart=/usr/bin/env ip route replace (\S+) via (\S+) metric (\d+)`)

// hostedNetwork is what the cloud's DHCP gives the guest, with the routes that a script adds.
func hostedNetwork(m *iaas.Machine, script string) (map[string]Interface, error) {
	interfaces := map[string]Interface{}
	for _, nic := range m.NICs {
		var iface Interface
		for _, address := range []netip.Prefix{nic.Address, nic.Address6} {
			if address.IsValid() {
				iface.IPs = append(iface.IPs, address.Addr().String())
			}
		}
		interfaces[nic.MAC] = iface
	}
	for _, words := range setsRoute.FindAllStringSubmatch(script, -1) {
		to, err := netip.ParsePrefix(words[1])
		via, _ := netip.ParseAddr(words[2])
		metric, _ := strconv.Atoi(words[3])
		i := slices.IndexFunc(m.NICs, func(nic iaas.NIC) bool { return nic.Address.Contains(via) || nic.Address6.Contains(via) })
		if err != nil || i < 0 {
			return nil, fmt.Errorf("ip: cannot reach %s via %s", words[1], words[2])
		}
		iface := interfaces[m.NICs[i].MAC]
		iface.Routes = append(iface.Routes, Route{To: to, Via: via, Metric: metric})
		interfaces[m.NICs[i].MAC] = iface
	}
	return interfaces, nil
}

// cloudJoin is the join that a cloud carries out itself.
func cloudJoin(by *iaas.Join) join {
	j := join{name: by.NodeName, args: map[string]string{"provider-id": by.ProviderID}}
	for _, t := range by.Taints {
		j.taints = append(j.taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	if by.NodeIP.IsValid() {
		j.args["node-ip"] = by.NodeIP.String()
	}
	if by.MaxPods > 0 {
		j.args["max-pods"] = strconv.Itoa(int(by.MaxPods))
	}
	if by.Uninitialized {
		j.args["cloud-provider"] = "external"
	}
	return j
}

// liftWhenInitialized stands in for the cloud's controller manager.
func (f *Fleet) liftWhenInitialized(ctx context.Context, g *guest) {
	if pass(ctx, g.initialized) == nil {
		f.liftTaint(ctx, g.kubelet.node.Name, UninitializedTaint)
	}
}
