package spec

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/cli/schema"
	"github.com/managednode/operator/internal/problem"
)

var namesField = regexp.MustCompile(`^spec\.networks\[0\]\.(address|addresses\[0\]|netmask|gateway|routes\[0\]\.(to|via)): `)

// mergeNetwork reports false for a refusal, which must name a field.
func mergeNetwork(t *testing.T, node, group v1alpha1.Network) (cloudinit.Interface, bool) {
	t.Helper()
	var (
		mn v1alpha1.ManagedNode
		g  v1alpha1.NodeGroup
	)
	node.Network, group.Network = "a", "a"
	mn.Spec.Networks, g.Spec.Networks = []v1alpha1.Network{node}, []v1alpha1.Network{group}
	spec, err := resolve(&mn, &g)
	if err == nil {
		return spec.Interfaces[0], true
	}
	if p, ok := errors.AsType[*problem.Problem](err); !ok || !p.Stalled || !namesField.MatchString(p.Message) {
		t.Fatalf("the refusal names no field: %q", err)
	}
	return cloudinit.Interface{}, false
}

// edges reports whether addr is the network or the broadcast address of an IPv4 subnet that has them.
func edges(subnet netip.Prefix, addr netip.Addr) (network, broadcast bool) {
	if !addr.Is4() || subnet.Bits() > 30 || !subnet.Contains(addr) {
		return false, false
	}
	hosts := ^uint32(0) >> subnet.Bits()
	host := binary.BigEndian.Uint32(addr.AsSlice()) & hosts
	return host == 0, host == hosts
}

func canBeRouter(addr netip.Addr) bool {
	return addr.IsValid() && !addr.IsUnspecified() && !addr.IsLoopback() && !addr.IsMulticast() && !addr.Is4In6() && addr.Zone() == ""
}

func FuzzAddresses(f *testing.F) {
	f.Add("10.0.0.80/24", "", "fd00::80/64", "10.0.0.1", false)
	f.Add("10.0.0.80", "255.255.255.0", "", "10.0.1.1", true)
	f.Add("10.0.0.80", "255.255.255.0", "", "10.0.1.1", false)
	f.Add("10.0.0.80/24", "", "", "fd00::1", false)
	f.Add("10.0.0.0", "31", "10.0.1.255/24", "", false)
	f.Add("fd00::80", "64", "", "fe80::1", false)
	f.Add("10.0.0.80/32", "", "", "192.0.2.1", false)
	f.Add("10.0.0.80/24", "", "", "10.0.0.255", false)
	f.Add("fd00::80/128", "", "", "::ffff:a00:1", false)
	f.Fuzz(func(t *testing.T, address, netmask, second, gateway string, inherited bool) {
		node, group := v1alpha1.Network{Address: v1alpha1.Address(address)}, v1alpha1.Network{}
		if second != "" {
			node.Addresses = []v1alpha1.Address{v1alpha1.Address(second)}
		}
		from := &node
		if inherited {
			from = &group
		}
		from.Netmask, from.Gateway = new(intstr.Parse(netmask)), v1alpha1.IP(gateway)
		iface, ok := mergeNetwork(t, node, group)
		if !ok {
			return
		}
		written := slices.DeleteFunc([]string{address, second}, func(s string) bool { return s == "" })
		if len(iface.Addresses) != len(written) {
			t.Fatalf("%q became %v", written, iface.Addresses)
		}
		for i, prefix := range iface.Addresses {
			checkAddress(t, written[i], prefix, iface.Gateway)
		}
		checkGateway(t, iface, gateway, inherited)
	})
}

func checkAddress(t *testing.T, written string, got netip.Prefix, gateway netip.Addr) {
	t.Helper()
	bare, _, hasLength := strings.Cut(written, "/")
	if got.Addr() != netip.MustParseAddr(bare) || hasLength && got != netip.MustParsePrefix(written) {
		t.Fatalf("%q became %s", written, got)
	}
	if network, broadcast := edges(got, got.Addr()); network || broadcast || !canBeRouter(got.Addr()) || got.Addr() == gateway {
		t.Fatalf("no node can have %s", got)
	}
	if _, broadcast := edges(got, gateway); broadcast {
		t.Fatalf("the gateway %s is the broadcast address of %s", gateway, got)
	}
	if again, ok := mergeNetwork(t, v1alpha1.Network{Address: v1alpha1.Address(got.String())}, v1alpha1.Network{}); !ok || again.Addresses[0] != got {
		t.Fatalf("%s is read back as %v", got, again.Addresses)
	}
}

func checkGateway(t *testing.T, iface cloudinit.Interface, written string, inherited bool) {
	t.Helper()
	got := iface.Gateway
	// A node's own gateway may lie outside the subnet. It then needs an address of its family to be reached from.
	sameFamily := func(p netip.Prefix) bool { return p.Addr().Is4() == got.Is4() }
	onLink := got.Is6() && got.IsLinkLocalUnicast() || iface.DHCP4 && got.Is4() || slices.ContainsFunc(iface.Addresses, sameFamily)
	switch {
	case !got.IsValid() && (written == "" || inherited):
	case !canBeRouter(got) || got != netip.MustParseAddr(written):
		t.Fatalf("the gateway %q became %s", written, got)
	case !iface.OnSubnet(got) && (inherited || !onLink):
		t.Fatalf("%v cannot reach the gateway %s", iface.Addresses, got)
	}
}

func FuzzRoutes(f *testing.F) {
	f.Add("172.30.0.9/16", "10.0.0.5")
	f.Add("default", "fe80::1")
	f.Add("192.0.2.1", "fd00::1")
	f.Add("default", "::ffff:a00:1")
	f.Add("fd00::/8", "fe80::1%eth0")
	f.Fuzz(func(t *testing.T, to, via string) {
		routed := func(to, via string) (cloudinit.Interface, bool) {
			return mergeNetwork(t, v1alpha1.Network{Routes: []v1alpha1.Route{{To: v1alpha1.Destination(to), Via: v1alpha1.IP(via)}}}, v1alpha1.Network{})
		}
		iface, ok := routed(to, via)
		if !ok {
			return
		}
		got := iface.Routes[0]
		if !canBeRouter(got.Via) || got.Via != netip.MustParseAddr(via) || got.To != got.To.Masked() || got.To.Addr().BitLen() != got.Via.BitLen() {
			t.Fatalf("no guest can have the route %v", got)
		}
		if bare, _, _ := strings.Cut(to, "/"); to == "default" && got.To.Bits() != 0 || to != "default" && !got.To.Contains(netip.MustParseAddr(bare)) {
			t.Fatalf("%q became %s", to, got.To)
		}
		if again, ok := routed(got.To.String(), got.Via.String()); !ok || again.Routes[0] != got {
			t.Fatalf("%v is read back as %v", got, again.Routes)
		}
	})
}

// What the schema admits must reach the Node as it was written, or the API server would refuse every edit to that Node.
func FuzzLabelsAndAnnotations(f *testing.F) {
	f.Add("tier=db", "Example.com/note=a=b, c")
	f.Add("example.com/flag", "bare")
	f.Add("worker=false", scaleDownDisabled+"=false")
	f.Add("", v1alpha1.OwnerAnnotation+"=other/node")
	f.Add("=", GroupAnnotation+"=other")
	f.Fuzz(func(t *testing.T, label, annotation string) {
		mn := &v1alpha1.ManagedNode{
			TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: schema.ManagedNode}, ObjectMeta: metav1.ObjectMeta{Name: "node"},
		}
		mn.Spec.NodeGroup, mn.Spec.Labels, mn.Spec.Annotations = "lab", []v1alpha1.Label{v1alpha1.Label(label)}, []v1alpha1.Annotation{v1alpha1.Annotation(annotation)}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(mn)
		if err != nil {
			t.Fatal(err)
		}
		faults := schema.Validate(t.Context(), &unstructured.Unstructured{Object: content}, nil)
		for _, fault := range faults {
			if fault.Field != "" && !strings.HasPrefix(fault.Field, "spec.labels") && !strings.HasPrefix(fault.Field, "spec.annotations") {
				t.Fatalf("another field is blamed: %s", fault)
			}
		}
		if len(faults) > 0 || !utf8.ValidString(annotation) {
			return
		}
		mn.Status.Machine = &v1alpha1.MachineRecord{}
		d := DesiredNode(mn, &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "lab"}}, "cluster/node")
		if errs := slices.Concat(metavalidation.ValidateLabels(d.Labels, nil), apivalidation.ValidateAnnotations(d.Annotations, nil)); len(errs) > 0 {
			t.Fatalf("no Node can carry them: %v", errs)
		}
		checkPair(t, d.Labels, label)
		checkPair(t, d.Annotations, annotation)
		if d.Annotations[v1alpha1.OwnerAnnotation] != "cluster/node" || d.Annotations[GroupAnnotation] != "lab" {
			t.Fatalf("the operator's own annotations are lost: %q", d.Annotations)
		}
	})
}

func checkPair(t *testing.T, got map[string]string, written string) {
	t.Helper()
	for key, value := range got {
		if written == key+"="+value || written == key && value == "" {
			return
		}
	}
	if written != "" {
		t.Fatalf("%q is not among %q", written, got)
	}
}
