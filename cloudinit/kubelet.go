package cloudinit

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	kubeletapis "k8s.io/kubelet/pkg/apis"

	"github.com/managednode/operator/api/v1alpha1"
)

type thresholds = map[string]v1alpha1.Threshold

// The hard eviction thresholds that apply when none is set: the kubelet's own, and those of k3s and rke2.
var (
	kubeletEviction = thresholds{"memory.available": "100Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%", "imagefs.available": "15%", "imagefs.inodesFree": "5%"}
	agentEviction   = thresholds{"nodefs.available": "5%", "imagefs.available": "5%"}
)

// kubeletArgs returns the kubelet's flags by name. Flags, unlike a
// configuration file, are passed on the same way by every distribution.
func kubeletArgs(m Machine, defaultEviction thresholds) map[string]string {
	k := m.Kubelet
	// The flag replaces all of the defaults, and a signal that it leaves out never evicts.
	hard := thresholds{}
	if len(k.EvictionHard) > 0 {
		maps.Copy(hard, defaultEviction)
		maps.Copy(hard, k.EvictionHard)
	}
	args := map[string]string{
		"provider-id":     m.ProviderID,
		"node-ip":         nodeIP(m),
		"node-labels":     pairs(KubeletLabels(m.Labels), "=", text),
		"max-pods":        number(k.MaxPods),
		"kube-reserved":   reservation(k.KubeReserved),
		"system-reserved": reservation(k.SystemReserved),
		"eviction-hard":   pairs(hard, "<", text),
		"eviction-soft":   pairs(k.EvictionSoft, "<", text),
		"eviction-soft-grace-period": pairs(k.EvictionSoftGracePeriod, "=",
			func(d v1alpha1.Duration) string { return d.Duration.Duration.String() }),
		"eviction-max-pod-grace-period": number(k.EvictionMaxPodGracePeriod),
		"image-gc-high-threshold":       number(k.ImageGCHighThresholdPercent),
		"image-gc-low-threshold":        number(k.ImageGCLowThresholdPercent),
	}
	if k.CPUCFSQuota != nil {
		args["cpu-cfs-quota"] = strconv.FormatBool(*k.CPUCFSQuota)
	}
	if m.ExternalCloudProvider {
		args["cloud-provider"] = "external"
	}
	maps.DeleteFunc(args, func(_, value string) bool { return value == "" })
	return args
}

// flagList returns flags as name=value, sorted by name.
func flagList(args map[string]string) (flags []string) {
	for _, name := range slices.Sorted(maps.Keys(args)) {
		flags = append(flags, name+"="+args[name])
	}
	return flags
}

// flagsNamed returns those items of a flagList that have one of the names.
func flagsNamed(flags, names []string) []string {
	return slices.DeleteFunc(slices.Clone(flags), func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return !slices.Contains(names, name)
	})
}

// taintList returns the value of register-with-taints.
func taintList(m Machine) string {
	var taints []string
	for _, t := range m.Taints {
		taints = append(taints, t.ToString())
	}
	return strings.Join(taints, ",")
}

// KubeletLabels returns the labels that a kubelet may register with. Any other stops it from starting.
func KubeletLabels(labels map[string]string) map[string]string {
	allowed := maps.Clone(labels)
	maps.DeleteFunc(allowed, func(key, _ string) bool {
		prefix, _, ok := strings.Cut(key, "/")
		reserved := strings.HasSuffix("."+prefix, ".kubernetes.io") || strings.HasSuffix("."+prefix, ".k8s.io")
		return ok && reserved && !kubeletapis.IsKubeletLabel(key)
	})
	return allowed
}

// leasedIP is the placeholder in node-ip for an address that only the guest can learn. The
// join script replaces it; to a kubelet it means "any IPv4 address".
const leasedIP = "0.0.0.0"

// nodeIP returns the primary interface's first declared address of each family.
func nodeIP(m Machine) string {
	var ips []string
	if leasedMAC(m) != "" {
		ips = append(ips, leasedIP)
	}
	primary := primaryInterface(m.Interfaces)
	for i, p := range primary.Addresses {
		sameFamily := func(q netip.Prefix) bool { return q.Addr().Is4() == p.Addr().Is4() }
		if slices.IndexFunc(primary.Addresses, sameFamily) == i {
			ips = append(ips, p.Addr().String())
		}
	}
	if len(ips) == 0 && primary.DHCP6 && !primary.DHCP4 {
		return "::"
	}
	return strings.Join(ips, ",")
}

// leasedMAC returns the primary interface's MAC if the guest must look its
// IPv4 lease up, because the kubelet would otherwise pick another interface or family.
func leasedMAC(m Machine) string {
	primary := primaryInterface(m.Interfaces)
	declared := slices.ContainsFunc(primary.Addresses, func(p netip.Prefix) bool { return p.Addr().Is4() })
	if !primary.DHCP4 || declared || len(m.Interfaces) == 1 && len(primary.Addresses) == 0 {
		return ""
	}
	return strings.ToLower(primary.MAC)
}

func primaryInterface(all []Interface) Interface {
	for _, iface := range all {
		if iface.Primary {
			return iface
		}
	}
	return Interface{}
}

func reservation(r v1alpha1.Reservation) string {
	set := map[string]*resource.Quantity{"cpu": r.CPU, "memory": r.Memory, "ephemeral-storage": r.EphemeralStorage, "pid": r.PID}
	maps.DeleteFunc(set, func(_ string, q *resource.Quantity) bool { return q == nil })
	return pairs(set, "=", (*resource.Quantity).String)
}

func pairs[V any](m map[string]V, separator string, format func(V) string) string {
	items := make([]string, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		items = append(items, key+separator+format(m[key]))
	}
	return strings.Join(items, ",")
}

func text[S ~string](s S) string { return string(s) }

func number(n *int32) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(int(*n))
}
