package drift

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
	"github.com/managednode/operator/internal/spec"
)

// Migrate converts what mn's status has in format 1.
func Migrate(mn *v1alpha1.ManagedNode, resolved *spec.Resolved) {
	if op := mn.Status.Operation; op != nil && op.Goal == goal(renderFormat1(resolved.Settings()), resolved) {
		op.Goal = Goal(mn, resolved)
	}
	record := mn.Status.Machine
	if record == nil || record.Origin == nil {
		return
	}
	first := InFormat1(mn)
	record.Origin = converted(record.Origin, resolved)
	// In format 1, each of these differences needed a replacement.
	if first && !ReplacesByPolicy(mn, resolved) {
		record.Origin.Held = pendingInPlace(record.Origin, resolved)
	}
}

// InFormat1 reports whether mn has an origin that Migrate has not seen.
func InFormat1(mn *v1alpha1.ManagedNode) bool {
	record := mn.Status.Machine
	return record != nil && record.Origin != nil && record.Origin.Version == format1
}

// converted returns origin in the current format. A digest can be converted only while the spec has the text that it was made from.
// Until then it is among the unconverted settings.
func converted(origin *v1alpha1.Origin, resolved *spec.Resolved) *v1alpha1.Origin {
	if origin.Version != format1 && len(origin.Unconverted) == 0 {
		return origin
	}
	out, built := origin.DeepCopy(), spec.ParseFields(origin.Settings)
	if origin.Version == format1 {
		built, out.Unconverted = readFormat1(origin.Settings, resolved.Settings())
	} else {
		current := resolved.Settings()
		out.Unconverted = slices.DeleteFunc(out.Unconverted, func(stored string) bool {
			return slices.ContainsFunc(format1Fields(&current), func(f format1Field) bool { return f.name+"="+f.value == stored })
		})
		learned := without(out.Unconverted, resolved)
		for _, field := range differingFields(without(origin.Unconverted, resolved), learned) {
			built.Put(field, learned[field])
		}
	}
	if built[spec.FieldSSHKeys] == resolved.Fields[spec.FieldSSHKeys] && out.SSHKeys == nil {
		out.SSHKeys = resolved.KeyIDs()
	}
	out.Version, out.Settings = currentFormat, built.List()
	return out
}

// without returns the spec's fields as they would be if the unconverted settings were unset.
func without(unconverted []string, resolved *spec.Resolved) spec.Fields {
	current, unknown := resolved.Settings(), spec.ParseFields(unconverted)
	for _, f := range format1Fields(&current) {
		if _, listed := unknown[f.name]; listed {
			f.restore("")
		}
	}
	return current.Normalize()
}

// readFormat1 undoes in current all that differs from stored, and normalizes the result. What cannot be undone is unset, and returned as it is stored.
func readFormat1(stored []string, current spec.Settings) (built spec.Fields, unconverted []string) {
	// No machine of that release has these.
	current.Guest, current.CloudInitSecret, current.Disks, current.GPUs, current.KubernetesVersion = v1alpha1.Guest{}, false, nil, v1alpha1.GPUs{}, ""
	if v := current.Provider.VSphere; v != nil {
		v.Hardware = v1alpha1.VSphereHardware{}
	}
	values := spec.ParseFields(stored)
	for _, f := range format1Fields(&current) {
		if value := values[f.name]; value != f.value && !f.restore(value) {
			f.restore("")
			unconverted = append(unconverted, f.name+"="+value)
		}
	}
	wanted := current.Interfaces
	current.Interfaces = nil
	for i := 0; values[interfaceField(i)] != ""; i++ {
		iface, err := parseInterface(values[interfaceField(i)])
		if err != nil {
			unconverted = append(unconverted, interfaceField(i)+"="+values[interfaceField(i)])
		}
		if i < len(wanted) {
			iface.InheritedGateway = wanted[i].InheritedGateway // Format 1 does not have it.
		}
		current.Interfaces = append(current.Interfaces, iface)
	}
	if len(current.Interfaces) > 0 && !slices.ContainsFunc(current.Interfaces, func(i spec.Interface) bool { return i.Primary }) {
		current.Interfaces[0].Primary = true
	}
	return current.Normalize(), unconverted
}

func renderFormat1(s spec.Settings) (settings []string) {
	for _, f := range format1Fields(&s) {
		if f.value != "" {
			settings = append(settings, f.name+"="+f.value)
		}
	}
	for i, iface := range s.Interfaces {
		settings = append(settings, interfaceField(i)+"="+renderInterface(iface, i))
	}
	slices.Sort(settings)
	return settings
}

func interfaceField(i int) string { return fmt.Sprintf("networks[%d]", i) }

type format1Field struct {
	// value is the present one as format 1 would store it.
	name, value string
	// restore sets the field to a stored value. It fails for a digest.
	restore func(stored string) bool
}

func format1Fields(s *spec.Settings) []format1Field {
	planeConfig := digested("controlPlane.extraConfig", &s.ControlPlaneConfig)
	if s.ControlPlaneConfig != "" {
		planeConfig.value = "#" + spec.Digest(s.ControlPlaneConfig)
	}
	kubelet := shown("kubelet", &s.Kubelet)
	if kubelet.value == "{}" {
		kubelet.value = ""
	}
	return slices.Concat(format1Provider(s.Provider), format1Bootstrap(s.Bootstrap), []format1Field{
		planeConfig, kubelet, shown("dns", &s.DNS), shown("domain", &s.Domain), shown("externalCloudProvider", &s.ExternalCloudProvider),
		digested("sshAuthorizedKeys", &s.SSHAuthorizedKeys), digested("cloudInit", &s.CloudInit),
		{"diskType", s.DiskType, func(stored string) bool { s.DiskType = stored; return true }},
	})
}

func format1Provider(p v1alpha1.Provider) []format1Field {
	if v := p.VSphere; v != nil {
		return under("provider.vsphere.", shown("template", &v.Template), shown("linkedClone", &v.LinkedClone), shown("customizationSpec", &v.CustomizationSpec))
	}
	if b := p.Bizfly; b != nil {
		return under("provider.bizfly.",
			shown("imageID", &b.ImageID), shown("kubernetesVersion", &b.KubernetesVersion), shown("diskType", &b.DiskType), shown("volumeType", &b.VolumeType),
			shown("billingPlan", &b.BillingPlan), shown("networkPlan", &b.NetworkPlan), shown("publicIPv4", &b.PublicIPv4), shown("publicIPv6", &b.PublicIPv6),
			shown("firewalls", &b.Firewalls), shown("sshKey", &b.SSHKey))
	}
	if h := p.HuaweiCCE; h != nil {
		return under("provider.huaweiCCE.",
			shown("architecture", &h.Architecture), shown("os", &h.OS), shown("imageID", &h.ImageID), shown("keyPair", &h.KeyPair), shown("runtime", &h.Runtime),
			shown("rootVolume", &h.RootVolume), shown("kubernetesVolume", &h.KubernetesVolume), shown("userVolumes", &h.UserVolumes), shown("agency", &h.Agency),
			digested("preInstall", &h.PreInstall), digested("postInstall", &h.PostInstall))
	}
	return nil
}

// format1Bootstrap also has the ways to join that the group does not use, since the machine may have been built with one.
func format1Bootstrap(b v1alpha1.Bootstrap) []format1Field {
	kubeadm := func(k *v1alpha1.Kubeadm) []format1Field {
		return []format1Field{shown("criSocket", &k.CRISocket), digested("kubeletExtraArgs", &k.KubeletExtraArgs)}
	}
	agent := func(a *v1alpha1.Agent) []format1Field {
		return []format1Field{shown("install", &a.Install), digested("extraConfig", &a.ExtraConfig)}
	}
	external := func(e *v1alpha1.External) []format1Field {
		return []format1Field{digested("command", &e.Command), digested("extraConfig", &e.ExtraConfig)}
	}
	return slices.Concat(
		optional("bootstrap.kubeadm.", b.Kubeadm, kubeadm), optional("bootstrap.k3s.", b.K3s, agent),
		optional("bootstrap.rke2.", b.RKE2, agent), optional("bootstrap.external.", b.External, external))
}

// optional returns the fields of a section. Nothing can be restored into one that is absent.
func optional[T any](prefix string, section *T, fieldsOf func(*T) []format1Field) []format1Field {
	if section != nil {
		return under(prefix, fieldsOf(section)...)
	}
	fields := under(prefix, fieldsOf(new(T))...)
	for i := range fields {
		fields[i].restore = func(string) bool { return false }
	}
	return fields
}

func under(prefix string, fields ...format1Field) []format1Field {
	for i := range fields {
		fields[i].name = prefix + fields[i].name
	}
	return fields
}

func shown[T any](name string, field *T) format1Field { return jsonField(name, field, 200) }

func digested[T any](name string, field *T) format1Field { return jsonField(name, field, 0) }

func jsonField[T any](name string, field *T, longestShown int) format1Field {
	f := format1Field{name: name, restore: func(stored string) bool {
		var value T
		if stored != "" && json.Unmarshal([]byte(stored), &value) != nil {
			return false
		}
		*field = value
		return true
	}}
	if !reflect.ValueOf(*field).IsZero() {
		text, _ := json.Marshal(*field) // API types always marshal.
		if f.value = string(text); len(text) > longestShown {
			f.value = "#" + spec.Digest(f.value)
		}
	}
	return f
}

func renderInterface(iface spec.Interface, index int) string {
	words := []string{fmt.Sprintf("%q", iface.Network)}
	add := func(set bool, word string) {
		if set {
			words = append(words, word)
		}
	}
	for _, prefix := range iface.Addresses {
		words = append(words, prefix.String())
	}
	words = append(words, iface.Placeholders...)
	add(iface.DHCP4, "dhcp")
	add(iface.DHCP6, "dhcp6")
	add((iface.DHCP4 || iface.DHCP6) && !iface.UseDHCPRoutes, "no-dhcp-routes")
	add(iface.Gateway.IsValid(), "gateway "+iface.Gateway.String())
	for _, r := range iface.Routes {
		words = append(words, fmt.Sprintf("route %s via %s metric %d", r.To, r.Via, r.Metric))
	}
	add(iface.Primary && index > 0, "primary")
	add(iface.Name != "", "nic "+iface.Name)
	add(iface.MAC != "", "mac "+iface.MAC)
	add(iface.Adapter != "", "adapter "+iface.Adapter)
	add(iface.MTU != 0, fmt.Sprint("mtu ", iface.MTU))
	return strings.Join(words, " ")
}

// parseInterface reads what renderInterface wrote.
func parseInterface(text string) (iface spec.Interface, err error) {
	iface.UseDHCPRoutes = true
	reader := strings.NewReader(text)
	for _, err = fmt.Fscanf(reader, "%q", &iface.Network); err == nil && reader.Len() > 0; {
		var word string
		if _, err = fmt.Fscan(reader, &word); err == nil {
			err = parseWord(&iface, word, reader)
		}
	}
	return iface, err
}

func parseWord(iface *spec.Interface, word string, rest *strings.Reader) (err error) {
	switch word {
	case "dhcp":
		iface.DHCP4 = true
	case "dhcp6":
		iface.DHCP6 = true
	case "no-dhcp-routes":
		iface.UseDHCPRoutes = false
	case "primary":
		iface.Primary = true
	case "nic":
		_, err = fmt.Fscan(rest, &iface.Name)
	case "mac":
		_, err = fmt.Fscan(rest, &iface.MAC)
	case "adapter":
		_, err = fmt.Fscan(rest, &iface.Adapter)
	case "mtu":
		_, err = fmt.Fscan(rest, &iface.MTU)
	case "gateway":
		var gateway []byte
		_, err = fmt.Fscan(rest, &gateway)
		err = errors.Join(err, iface.Gateway.UnmarshalText(gateway))
	case "route":
		var (
			to, via []byte
			route   cloudinit.Route
		)
		_, err = fmt.Fscanf(rest, " %s via %s metric %d", &to, &via, &route.Metric)
		err = errors.Join(err, route.To.UnmarshalText(to), route.Via.UnmarshalText(via))
		iface.Routes = append(iface.Routes, route)
	default:
		if prefix, err := netip.ParsePrefix(word); err == nil {
			iface.Addresses = append(iface.Addresses, prefix)
		} else {
			iface.Placeholders = append(iface.Placeholders, word)
		}
	}
	return err
}
