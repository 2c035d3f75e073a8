package spec

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
)

// Fields that other packages treat specially. FieldCredentials is not among the Fields: it stands for Group.Credentials.
const (
	FieldSSHKeys     = "sshAuthorizedKeys"
	FieldVersion     = "kubernetesVersion"
	FieldCredentials = "guest.credentials"
)

// AreaKubelet is the area of all kubelet settings.
const AreaKubelet = "kubelet"

var inPlaceField = regexp.MustCompile(`^(?:(sshAuthorizedKeys|dns|kubelet|guest\.[A-Za-z]+)\b|(networks\[\d+\])\.(?:routes|gateway|mtu)$|(disks\[.*\])\.(?:device|filesystem|mountPath)$)`)

// AreaOf names the settings that are changed in place together with a field. It is empty for a field that only a new machine takes.
func AreaOf(field string) string {
	if found := inPlaceField.FindStringSubmatch(field); found != nil {
		return found[1] + found[2] + found[3]
	}
	return ""
}

// runtimeTrees are in use for as long as a node runs.
var runtimeTrees = []string{"/var/lib/containerd", "/var/lib/docker", "/var/lib/etcd", "/var/lib/kubelet", "/var/lib/rancher", "/var/log"}

// HoldsRuntime reports whether a mount path has files of Kubernetes itself, so that only a new machine can get or lose that mount.
func HoldsRuntime(path string) bool { return path != "" && inTrees(path, runtimeTrees) }

// KeyIDs identifies the SSH keys of the spec.
func (s *Resolved) KeyIDs() []string {
	return slices.DeleteFunc(asSet(mapped(s.Group.Spec.SSHAuthorizedKeys, cloudinit.KeyID)), func(id string) bool { return id == "" })
}

// kubeletFlagOf has the flag of each field, by the beginning of its name.
var kubeletFlagOf = map[string]string{
	"maxPods": "max-pods", "kubeReserved.": "kube-reserved", "systemReserved.": "system-reserved", "cpuCFSQuota": "cpu-cfs-quota",
	"evictionHard[": "eviction-hard", "evictionSoft[": "eviction-soft", "evictionSoftGracePeriod[": "eviction-soft-grace-period",
	"evictionMaxPodGracePeriod":   "eviction-max-pod-grace-period",
	"imageGCHighThresholdPercent": "image-gc-high-threshold", "imageGCLowThresholdPercent": "image-gc-low-threshold",
}

// Edit returns what gives a machine the spec's values for the fields. status is that of its ManagedNode, which has an operation.
func (s *Resolved) Edit(status *v1alpha1.ManagedNodeStatus, fields []string) cloudinit.Edit {
	origin := status.Machine.Origin
	built := ParseFields(origin.Settings)
	changes := func(prefixes ...string) bool {
		return slices.ContainsFunc(fields, func(field string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(field, prefix) })
		})
	}
	guest, rotates := s.Group.Spec.Guest, changes(FieldCredentials)
	e := cloudinit.Edit{
		SSHKeys: changes(FieldSSHKeys), OldKeys: origin.SSHKeys,
		TrustedCAs: changes("guest.trustedCAs"), NTP: changes("guest.ntpServers"), Kernel: changes("guest.sysctls", "guest.kernelModules"),
		Proxy:      changes("guest.proxy") || rotates && guest.Proxy != nil && guest.Proxy.CredentialsSecret != "",
		Registries: changes("guest.registries") || rotates && slices.ContainsFunc(guest.Registries, func(r v1alpha1.Registry) bool { return r.CredentialsSecret != "" }),
		Network:    cloudinit.NetworkEdit{Interfaces: built.interfaces(), DNS: changes("dns.")},
	}
	e.OldRegistries = indexes("guest.registries", slices.Concat(slices.Collect(maps.Keys(built)), origin.Unconfirmed))
	e.Network.OldDNS = v1alpha1.DNS{Nameservers: listOf[v1alpha1.IP](built["dns.nameservers"]), Search: listOf[v1alpha1.DomainName](built["dns.search"])}
	for i := range e.Network.Interfaces {
		prefix := fmt.Sprintf("networks[%d].", i)
		if changes(prefix+"routes", prefix+"gateway") {
			e.Network.Routes = append(e.Network.Routes, i)
		}
		if changes(prefix + "mtu") {
			e.Network.MTU = append(e.Network.MTU, i)
		}
	}
	for _, prefix := range slices.Sorted(maps.Keys(kubeletFlagOf)) {
		if changes(kubeletPrefix + prefix) {
			e.KubeletFlags = append(e.KubeletFlags, kubeletFlagOf[prefix])
		}
	}
	if changes("disks[") {
		next := maps.Clone(built)
		for _, field := range fields {
			next.Put(field, s.Fields[field])
		}
		// What may or may not have been done is done again.
		maps.DeleteFunc(built, func(field, value string) bool {
			return slices.Contains(origin.Unconfirmed, field) && next[field] == value
		})
		e.Disks = &cloudinit.DisksEdit{Old: built.guestDisks(status), New: next.guestDisks(status)}
	}
	return e
}

// indexes returns what the fields have in brackets after the name of a list.
func indexes(list string, fields []string) (found []string) {
	for _, field := range fields {
		if rest, ok := strings.CutPrefix(field, list+"["); ok {
			index, _, _ := strings.Cut(rest, "]")
			found = append(found, index)
		}
	}
	return asSet(found)
}

func listOf[S ~string](value string) (items []S) {
	for item := range strings.SplitSeq(value, ", ") {
		if item != "" {
			items = append(items, S(item))
		}
	}
	return items
}

func (f Fields) guestDisks(status *v1alpha1.ManagedNodeStatus) (disks []cloudinit.Disk) {
	for _, name := range indexes("disks", slices.Collect(maps.Keys(f))) {
		d := cloudinit.Disk{Name: name, Filesystem: f[DiskField(name)+".filesystem"], MountPath: f[DiskField(name)+".mountPath"], Serial: "detached"}
		if record := status.Disk(name); record != nil {
			d.Serial, d.Blank = cmp.Or(record.Serial, d.Serial), slices.Contains(status.Operation.NewDisks, name)
		}
		disks = append(disks, d)
	}
	return disks
}

// interfaces reads back as much as identifies each interface in the guest, and its routes.
func (f Fields) interfaces() (all []cloudinit.Interface) {
	for i := range indexes("networks", slices.Collect(maps.Keys(f))) {
		field := func(name string) string { return f[fmt.Sprintf("networks[%d].%s", i, name)] }
		iface := cloudinit.Interface{Name: field("nic"), DHCP4: field("dhcp") != "", DHCP6: field("dhcp6") != ""}
		for _, text := range listOf[string](field("addresses")) {
			if prefix, err := netip.ParsePrefix(text); err == nil {
				iface.Addresses = append(iface.Addresses, prefix)
			}
		}
		for _, text := range listOf[string](field("gateway")) {
			if via, err := netip.ParseAddr(text); err == nil {
				iface.Routes = append(iface.Routes, cloudinit.Route{To: cloudinit.DefaultRoute(via), Via: via})
			}
		}
		for _, text := range listOf[string](field("routes")) {
			var (
				to, via []byte
				r       cloudinit.Route
			)
			_, _ = fmt.Sscanf(text, "%s via %s metric %d", &to, &via, &r.Metric) // The metric may be missing.
			if r.To.UnmarshalText(to) == nil && r.Via.UnmarshalText(via) == nil {
				iface.Routes = append(iface.Routes, r)
			}
		}
		all = append(all, iface)
	}
	return all
}
