package message

import "testing"

func TestClosest(t *testing.T) {
	names := []string{"alma-9", "debian-12", "ubuntu-24.04-k8s-1.34", "VM Network", "vlan-10", "vlan-10"}
	for name, want := range map[string]string{"debain-12": "debian-12, ", "ubuntu": "ubuntu-24.04-k8s-1.34, ", "vm network": "VM Network, ", "vlan-1": "vlan-10, alma-9, "} {
		if got := Closest(name, names); len(got) < len(want) || got[:len(want)] != want {
			t.Errorf("%s: got %s, want %s first", name, got, want)
		}
	}
}
