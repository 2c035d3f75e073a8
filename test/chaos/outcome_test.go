//go:build chaos

package chaos

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/managednode/operator/api/v1alpha1"
)

// state is all that exists at one moment, without what was planted.
type state struct {
	objects []v1alpha1.ManagedNode
	sets    []v1alpha1.ManagedNodeSet
	groups  []v1alpha1.NodeGroup
	nodes   []corev1.Node
	disks   []dataDisk
	// secrets describes the join tokens and the agent's tasks.
	secrets  []string
	machines []machine
	// leftovers are the machines, disks and ports.
	leftovers []string
}

// unconverged lists how s falls short of the ManagedNodes that the user wants.
func unconverged(wanted map[string]v1alpha1.ManagedNodeSpec, s state) (found []violation) {
	add := func(format string, args ...any) {
		found = append(found, violation{converges, fmt.Sprintf(format, args...)})
	}
	for name, spec := range wanted {
		if flaw := shortfall(name, spec, s); flaw != "" {
			add("%s %s", name, flaw)
		}
	}
	for _, mn := range s.objects {
		if _, ok := wanted[mn.OwnerName()]; !ok || mn.DeletionTimestamp != nil {
			add("%s was deleted and is still there: %s", mn.Name, describe(&mn))
		}
	}
	for _, set := range s.sets {
		if set.DeletionTimestamp != nil || set.Status.ObservedGeneration != set.Generation || !meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.ConditionReady) {
			add("the set %s is not at rest: %v", set.Name, set.Status.Conditions)
		}
	}
	for _, m := range s.machines {
		if _, ok := wanted[m.owner]; !ok || taken(m.owner) {
			add("machine %s of %s is not wanted", m.id, m.owner)
		}
	}
	for _, node := range s.nodes {
		if !slices.ContainsFunc(s.machines, func(m machine) bool { return m.id == node.Status.NodeInfo.SystemUUID }) {
			add("Node %s has no machine", node.Name)
		}
	}
	for _, secret := range s.secrets {
		add("the %s is still there", secret)
	}
	return found
}

func taken(name string) bool { return name == takenByVM || name == takenByNode }

func shortfall(name string, spec v1alpha1.ManagedNodeSpec, s state) string {
	i := slices.IndexFunc(s.objects, func(mn v1alpha1.ManagedNode) bool { return mn.OwnerName() == name })
	if i < 0 {
		return "does not exist"
	}
	mn := &s.objects[i]
	switch {
	case taken(name) && reasonOf(mn) == v1alpha1.ReasonNameConflict:
		return ""
	case !atRest(mn):
		return "is not at rest: " + describe(mn)
	}
	if i = slices.IndexFunc(s.machines, func(m machine) bool { return m.owner == name }); i < 0 {
		return "has no machine"
	}
	m := s.machines[i]
	if i = slices.IndexFunc(s.nodes, func(n corev1.Node) bool { return n.Status.NodeInfo.SystemUUID == m.id }); i < 0 {
		return "has no Node"
	}
	if keepsDisks(name) {
		if flaw := diskShortfall(spec, m, s.disks); flaw != "" {
			return flaw
		}
	}
	return cmp.Or(machineShortfall(spec, m), nodeShortfall(spec, &s.nodes[i]))
}

func machineShortfall(spec v1alpha1.ManagedNodeSpec, m machine) string {
	// A flavor may be bigger than what was asked for, up to twice the size.
	size := func(cpus, memoryMiB int32) int32 { return cpus*4096 + memoryMiB }
	if m.cpus < spec.VCPUs || m.memoryMiB < spec.MemorySizeInMb || m.diskMiB < spec.DiskSizeInMb || size(m.cpus, m.memoryMiB) > 2*size(spec.VCPUs, spec.MemorySizeInMb) {
		return fmt.Sprintf("asks for %v and has a machine of %d vCPUs, %d MiB and %d MiB of disk", spec.Size, m.cpus, m.memoryMiB, m.diskMiB)
	}
	if len(spec.Networks) == 0 {
		if !slices.ContainsFunc(m.addresses, pooled) {
			return fmt.Sprintf("asks for an address from the pool and has %v", m.addresses)
		}
	} else if address, _, static := strings.Cut(string(spec.Networks[0].Address), "/"); static && !slices.Contains(m.addresses, address) {
		return fmt.Sprintf("asks for %s and has %v", address, m.addresses)
	}
	return ""
}

func pooled(address string) bool {
	parsed, err := netip.ParseAddr(address)
	return err == nil && parsed.Is4() && parsed.As4()[3] >= poolFrom && parsed.As4()[3] <= poolTo
}

func nodeShortfall(spec v1alpha1.ManagedNodeSpec, node *corev1.Node) string {
	for _, label := range spec.Labels {
		if key, value, _ := strings.Cut(string(label), "="); node.Labels[key] != value {
			return "has a Node without " + string(label)
		}
	}
	switch {
	case node.Spec.Unschedulable:
		return "has a Node that is cordoned"
	case spec.KubernetesVersion != "" && node.Status.NodeInfo.KubeletVersion != "v"+string(spec.KubernetesVersion):
		return fmt.Sprintf("asks for %s and has a Node of %s", spec.KubernetesVersion, node.Status.NodeInfo.KubeletVersion)
	case node.Status.Capacity.Pods().Value() != int64(maxPodsOf(spec)):
		return fmt.Sprintf("asks for %d pods and has a Node for %s", maxPodsOf(spec), node.Status.Capacity.Pods())
	}
	return ""
}

func atRest(mn *v1alpha1.ManagedNode) bool {
	return mn.DeletionTimestamp == nil && mn.Status.ObservedGeneration == mn.Generation && mn.Status.Operation == nil &&
		meta.IsStatusConditionTrue(mn.Status.Conditions, v1alpha1.ConditionReady) && meta.IsStatusConditionTrue(mn.Status.Conditions, v1alpha1.ConditionUpToDate)
}

func reasonOf(mn *v1alpha1.ManagedNode) string {
	if ready := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return ready.Reason
	}
	return ""
}

func describe(mn *v1alpha1.ManagedNode) string {
	text := fmt.Sprintf("%s %s: %.250s", mn.Status.Phase, reasonOf(mn), mn.Status.Message)
	if c := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionUpToDate); c != nil && c.Status != "True" {
		text += fmt.Sprintf(" [%s: %.200s]", c.Reason, c.Message)
	}
	return text
}

// leaks lists what is left in s, where no ManagedNode is.
func leaks(s state) (found []violation) {
	for _, name := range s.leftovers {
		// A retained disk is no leak, as long as it is reported.
		if !slices.ContainsFunc(s.disks, func(d dataDisk) bool {
			return d.name == kept && (strings.Contains(name, d.Name) || strings.Contains(name, d.ID))
		}) {
			found = append(found, violation{noLeak, name})
		}
	}
	for _, node := range s.nodes {
		found = append(found, violation{noLeak, "Node " + node.Name})
	}
	for _, secret := range s.secrets {
		found = append(found, violation{noLeak, secret})
	}
	return found
}
