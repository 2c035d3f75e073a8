package spec

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/cloudinit"
)

// kubeletDefault is what the kubelet uses for a field that is left out, unless flag is set some other way.
type kubeletDefault struct{ field, flag, value string }

var kubeletDefaults = []kubeletDefault{
	{"maxPods", "max-pods", "110"},
	{"evictionMaxPodGracePeriod", "eviction-max-pod-grace-period", "0"},
	{"imageGCHighThresholdPercent", "image-gc-high-threshold", "85"},
	{"imageGCLowThresholdPercent", "image-gc-low-threshold", "80"},
	{"cpuCFSQuota", "cpu-cfs-quota", "true"},
	{"kubeReserved.cpu", "kube-reserved", "0"},
	{"kubeReserved.memory", "kube-reserved", "0"},
	{"kubeReserved.ephemeral-storage", "kube-reserved", "0"},
	{"kubeReserved.pid", "kube-reserved", "0"},
	{"systemReserved.cpu", "system-reserved", "0"},
	{"systemReserved.memory", "system-reserved", "0"},
	{"systemReserved.ephemeral-storage", "system-reserved", "0"},
	{"systemReserved.pid", "system-reserved", "0"},
}

var (
	kubeletEvictionDefaults = []kubeletDefault{
		{"evictionHard[memory.available]", "eviction-hard", "100Mi"},
		{"evictionHard[nodefs.available]", "eviction-hard", "10%"},
		{"evictionHard[nodefs.inodesFree]", "eviction-hard", "5%"},
		{"evictionHard[imagefs.available]", "eviction-hard", "15%"},
		{"evictionHard[imagefs.inodesFree]", "eviction-hard", "5%"},
	}
	// k3s and rke2 have their own.
	k3sEvictionDefaults = []kubeletDefault{
		{"evictionHard[nodefs.available]", "eviction-hard", "5%"},
		{"evictionHard[imagefs.available]", "eviction-hard", "5%"},
	}
)

const kubeletPrefix = "kubelet."

func (s Settings) normalizeKubelet(f Fields) {
	k := s.Kubelet
	for name, n := range map[string]*int32{
		"maxPods": k.MaxPods, "evictionMaxPodGracePeriod": k.EvictionMaxPodGracePeriod,
		"imageGCHighThresholdPercent": k.ImageGCHighThresholdPercent, "imageGCLowThresholdPercent": k.ImageGCLowThresholdPercent,
	} {
		if n != nil {
			f.set(kubeletPrefix+name, strconv.Itoa(int(*n)))
		}
	}
	if k.CPUCFSQuota != nil {
		f.set(kubeletPrefix+"cpuCFSQuota", strconv.FormatBool(*k.CPUCFSQuota))
	}
	setReservation(f, kubeletPrefix+"kubeReserved.", k.KubeReserved)
	setReservation(f, kubeletPrefix+"systemReserved.", k.SystemReserved)
	for signal, threshold := range k.EvictionHard {
		f.set(kubeletPrefix+"evictionHard["+signal+"]", canonicalThreshold(threshold))
	}
	// A grace period without a threshold has no effect.
	for signal, threshold := range k.EvictionSoft {
		f.set(kubeletPrefix+"evictionSoft["+signal+"]", canonicalThreshold(threshold))
		f.set(kubeletPrefix+"evictionSoftGracePeriod["+signal+"]", k.EvictionSoftGracePeriod[signal].Duration.Duration.String())
	}

	switch b := s.Bootstrap; {
	case b.K3s != nil || b.RKE2 != nil:
		s.dropDefaults(f, kubeletDefaults, k3sEvictionDefaults)
	case b.Kubeadm != nil || b.External != nil:
		s.dropDefaults(f, kubeletDefaults, kubeletEvictionDefaults)
	}
	// A cloud that joins nodes itself has defaults of its own, which depend on the flavor.
}

func (s Settings) dropDefaults(f Fields, lists ...[]kubeletDefault) {
	for _, list := range lists {
		for _, d := range list {
			if f[kubeletPrefix+d.field] == d.value && !s.passesFlag(d.flag) {
				delete(f, kubeletPrefix+d.field)
			}
		}
	}
}

// passesFlag reports whether the group's bootstrap may give the kubelet another value for the flag.
func (s Settings) passesFlag(flag string) bool {
	if k := s.Bootstrap.Kubeadm; k != nil {
		_, passed := k.KubeletExtraArgs[flag]
		return passed
	}
	return strings.Contains(cloudinit.CanonicalYAML(s.extraConfig()), flag)
}

func setReservation(f Fields, prefix string, r v1alpha1.Reservation) {
	for name, q := range map[string]*resource.Quantity{"cpu": r.CPU, "memory": r.Memory, "ephemeral-storage": r.EphemeralStorage, "pid": r.PID} {
		if q != nil {
			f.set(prefix+name, canonicalQuantity(q.DeepCopy()))
		}
	}
}

// canonicalQuantity depends on the value alone. A Quantity's own text keeps the kind of suffix that it was written with.
func canonicalQuantity(q resource.Quantity) string {
	return resource.NewDecimalQuantity(*q.AsDec(), resource.BinarySI).String()
}

func canonicalThreshold(t v1alpha1.Threshold) string {
	if number, isPercent := strings.CutSuffix(string(t), "%"); isPercent {
		if percent, err := strconv.ParseFloat(number, 64); err == nil {
			return strconv.FormatFloat(percent, 'f', -1, 64) + "%"
		}
	} else if q, err := resource.ParseQuantity(number); err == nil {
		return canonicalQuantity(q)
	}
	return string(t)
}
