package spec

import (
	"net/netip"
	"testing"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/providers/all"
)

func TestTheGuestGetsTheGroupsJoinTimeout(t *testing.T) {
	mn, group := &v1alpha1.ManagedNode{}, &v1alpha1.NodeGroup{}
	mn.Status.Machine, group.Spec.Timeouts.Join = &v1alpha1.MachineRecord{}, &v1alpha1.Duration{}
	group.Spec.Timeouts.Join.Duration.Duration = time.Hour
	if got := (&Resolved{Group: NewGroup(group, all.Describe)}).Guest(mn).JoinTimeout; got != time.Hour {
		t.Errorf("got %s", got)
	}
}

func TestAGatewayOutsideTheSubnetReachesTheGuest(t *testing.T) {
	for _, test := range []struct {
		address    v1alpha1.Address
		own, group v1alpha1.IP
		want       string
	}{
		{"10.0.0.8/24", "10.0.1.1", "", "10.0.1.1"},
		{"10.0.0.8/24", "169.254.0.1", "", "169.254.0.1"},
		{"10.0.0.8/24", "", "169.254.0.1", "169.254.0.1"},
		{"10.0.0.8/32", "", "10.0.1.1", "10.0.1.1"},
		{"fd00::8/64", "", "fe80::1", "fe80::1"},
		// The group's gateway is for the nodes in another subnet, or of another family.
		{"10.0.0.8/24", "", "10.0.1.1", ""},
		{"10.0.0.8/24", "", "fe80::1", ""},
	} {
		p := pair{node: v1alpha1.Network{Address: test.address, Gateway: test.own}, group: v1alpha1.Network{Gateway: test.group}}
		iface, err := p.overlay(true)
		want, _ := netip.ParseAddr(test.want)
		if got := withOnLinkGateways([]cloudinit.Interface{iface}, []v1alpha1.Network{p.group})[0].Gateway; err != nil || got != want {
			t.Errorf("%+v: got %s, %v", test, got, err)
		}
	}
}
