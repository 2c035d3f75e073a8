package spec

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers/all"
)

func mergeYAML(t *testing.T, group, node string) (*Resolved, error) {
	t.Helper()
	var (
		g  v1alpha1.NodeGroup
		mn v1alpha1.ManagedNode
	)
	if err := yaml.UnmarshalStrict([]byte("{"+group+"}"), &g.Spec); err != nil {
		t.Fatal(err)
	}
	if err := yaml.UnmarshalStrict([]byte("{"+node+"}"), &mn.Spec); err != nil {
		t.Fatal(err)
	}
	return resolve(&mn, &g)
}

func resolve(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup) (*Resolved, error) {
	resolved, p := Resolve(mn, NewGroup(group, all.Describe))
	if p != nil {
		return nil, p
	}
	return resolved, nil
}

// describe writes each interface as its network and all that is set on it.
func describe(s *Resolved) string {
	var lines []string
	for i, iface := range s.Interfaces {
		words := []string{s.NICs[i].Network}
		add := func(set bool, word string) {
			if set {
				words = append(words, word)
			}
		}
		add(iface.Primary, "primary")
		add(iface.DHCP4, "dhcp")
		add(iface.DHCP6, "dhcp6")
		add(!iface.UseDHCPRoutes, "no-routes")
		add(len(iface.Addresses) > 0, fmt.Sprint(iface.Addresses))
		add(iface.Gateway.IsValid(), "gw="+iface.Gateway.String())
		add(len(iface.Routes) > 0, fmt.Sprint(iface.Routes))
		add(s.NICs[i].MAC != "", s.NICs[i].MAC)
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "; ")
}

func TestNetworks(t *testing.T) {
	const route = "routes: [{to: 172.30.0.0/16, via: 10.0.0.5}]"
	for name, test := range map[string]struct{ group, node, want string }{
		"DHCP by default, first is primary":  {"{network: a}, {network: b}", "", "a primary dhcp; b dhcp"},
		"the group's order, then the node's": {"{network: a}, {network: b}", "{network: c}, {network: b}", "a primary dhcp; b dhcp; c dhcp"},
		"naming a network resets nothing": {
			"{network: a, dhcp: true, use-dhcp-routes: false, " + route + "}", "{network: a, mac-address: Generate}",
			"a primary dhcp no-routes [{172.30.0.0/16 10.0.0.5 0}]",
		},
		"an empty list replaces a list": {"{network: a, " + route + "}", "{network: a, routes: []}", "a primary dhcp"},
		"an address turns DHCP off":     {"{network: a, dhcp: true}", "{network: a, address: 10.0.0.8, netmask: 255.255.240.0}", "a primary [10.0.0.8/20]"},
		"unless the node keeps it":      {"{network: a}", "{network: a, address: 10.0.0.8/24, dhcp: true}", "a primary dhcp [10.0.0.8/24]"},
		"further addresses do not":      {"{network: a, dhcp: true}", "{network: a, addresses: ['fd00::8/64']}", "a primary dhcp [fd00::8/64]"},
		"netmask and gateway are inherited": {
			"{network: a, netmask: 24, gateway: 10.0.0.1}", "{network: a, address: 10.0.0.8}", "a primary [10.0.0.8/24] gw=10.0.0.1",
		},
		"a gateway in another subnet is not": {
			"{network: a, netmask: 16, gateway: 10.0.0.1}", "{network: a, address: 192.168.1.8/24}", "a primary [192.168.1.8/24]",
		},
		"nor is one by a leased interface":   {"{network: a, gateway: 10.0.0.1}", "", "a primary dhcp"},
		"IPv6, with a link-local gateway":    {"", "{network: a, address: 'FD00::8', netmask: '64', gateway: 'fe80::1'}", "a primary [fd00::8/64] gw=fe80::1"},
		"a lone address reaches its gateway": {"", "{network: a, address: 10.0.0.8/32, gateway: 10.9.9.9}", "a primary [10.0.0.8/32] gw=10.9.9.9"},
		"the node's primary wins":            {"{network: a}, {network: b, primary: true}", "{network: a, primary: true}", "a primary dhcp; b dhcp"},
		"the node can decline":               {"{network: a, primary: true}, {network: b}", "{network: a, primary: false}", "a dhcp; b primary dhcp"},
		"a link with no address":             {"{network: a, dhcp6: true}, {network: b, dhcp: false}", "", "a primary dhcp6; b"},
		"a MAC in either case":               {"", "{network: a, mac-address: '00:50:56:AA:bb:0C'}", "a primary dhcp 00:50:56:aa:bb:0c"},
		"default, host and unmasked routes": {
			"", "{network: a, routes: [{to: default, via: 'fd00::1'}, {to: 10.1.1.1, via: 10.0.0.1, metric: 5}, {to: 10.2.3.4/16, via: 10.0.0.1}]}",
			"a primary dhcp [{::/0 fd00::1 0} {10.1.1.1/32 10.0.0.1 5} {10.2.0.0/16 10.0.0.1 0}]",
		},
	} {
		spec, err := mergeYAML(t, "networks: ["+test.group+"]", "networks: ["+test.node+"]")
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := describe(spec); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestSizes(t *testing.T) {
	const group = "machineTypes: [{name: large, vcpus: 8, memorySizeInMb: 16384}]"
	for node, want := range map[string]v1alpha1.Size{
		"":                             {VCPUs: 2, MemorySizeInMb: 2048, DiskSizeInMb: 10240},
		"machineType: large":           {VCPUs: 8, MemorySizeInMb: 16384, DiskSizeInMb: 10240},
		"machineType: large, vcpus: 3": {VCPUs: 3, MemorySizeInMb: 16384, DiskSizeInMb: 10240},
	} {
		if spec, err := mergeYAML(t, group, node); err != nil || spec.Size != want {
			t.Errorf("%s: got %v, %v", node, spec, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	network := func(fields string) string { return "networks: [{network: b}, {network: a, " + fields + "}]" }
	const group = "networks: [{network: a, nic: eth0}], kubelet: {imageGCHighThresholdPercent: 90}"
	for node, want := range map[string]string{
		network("address: 10.0.0.8"):                                   "spec.networks[1].netmask: 10.0.0.8 has no netmask",
		network("address: 10.0.0.8/24, netmask: 16"):                   "spec.networks[1].netmask: 16 contradicts",
		network("address: 10.0.0.8, netmask: 64"):                      "spec.networks[1].netmask: 64 does not fit",
		network("address: 'fd00::8', netmask: 255.255.255.0"):          "spec.networks[1].netmask",
		network("address: 10.0.0.0/24"):                                "network or broadcast address",
		network("address: 10.0.0.255/24"):                              "network or broadcast address",
		network("address: 127.0.0.1/8"):                                "spec.networks[1].address",
		network("addresses: ['1:2:3:4:5::6:7:8:9/64']"):                "spec.networks[1].addresses[0]",
		network("address: 10.0.0.8/24, addresses: [10.0.0.8/16]"):      "given twice",
		network("address: 10.0.0.8/24, gateway: fd00::1"):              "spec.networks[1].gateway",
		network("address: 10.0.0.1/24, gateway: 10.0.0.1"):             "the gateway's address",
		network("dhcp: false"):                                         "primary interface would have no address",
		network("routes: [{to: 10.1.0.0/16, via: 0.0.0.0}]"):           "spec.networks[1].routes[0].via",
		"networks: [{network: b, nic: eth0}]":                          "spec.networks[0].nic",
		"kubelet: {evictionSoft: {memory.available: 1Gi}}":             "spec.kubelet.evictionSoftGracePeriod",
		"kubelet: {imageGCLowThresholdPercent: 90}":                    "spec.kubelet.imageGCLowThresholdPercent",
		"kubelet: {systemReserved: {cpu: -1}}":                         "spec.kubelet.systemReserved",
		"networks: [" + strings.Repeat("{network: added}, ", 10) + "]": "at most 10",
	} {
		if _, err := mergeYAML(t, group, node); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", node, err, want)
		}
	}
}

func TestAFlavorAsMachineType(t *testing.T) {
	group := &v1alpha1.NodeGroup{Status: v1alpha1.NodeGroupStatus{Offerings: []v1alpha1.Offering{{Name: "c7", VCPUs: 4, MemorySizeInMb: 8192}}}}
	mn := &v1alpha1.ManagedNode{Spec: v1alpha1.ManagedNodeSpec{MachineType: "c7"}}
	if spec, err := resolve(mn, group); err != nil || spec.Flavor != "c7" || spec.Size.VCPUs != 4 {
		t.Errorf("got %v, %v", spec, err)
	}
	mn.Status = v1alpha1.ManagedNodeStatus{MachineType: "c7", Size: &v1alpha1.ActualSize{VCPUs: 4, MemorySizeInMb: 8192}}
	if spec, err := resolve(mn, &v1alpha1.NodeGroup{}); err != nil || spec.Flavor != "c7" {
		t.Errorf("a retired flavor: got %v, %v", spec, err)
	}
	mn.Spec.VCPUs = 8
	if _, err := resolve(mn, group); err == nil || !strings.Contains(err.Error(), "spec.machineType: the flavor c7 has only 4 vCPUs") {
		t.Errorf("got %v", err)
	}
}
