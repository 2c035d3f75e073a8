package spec

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cluster/nodes"
)

// NodeIndexAnnotation carries status.nodeIndex. It and its siblings are the
// keys of kubernetes-vmware-autoscaler, which its users select on.
const NodeIndexAnnotation = annotationPrefix + "node-index"

// GroupAnnotation carries the name of the Node's group.
const GroupAnnotation = annotationPrefix + "name"

// ManagedAnnotation is "true" on the Node of a ManagedNode.
const ManagedAnnotation = annotationPrefix + "managed"

const (
	annotationPrefix  = "cluster.autoscaler.nodegroup/"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// DesiredNode returns what mn's Node is to have. mn must have a machine. It cannot
// fail, so a mistake elsewhere in the spec does not block an edit to a label.
func DesiredNode(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup, owner string) nodes.Desired {
	d := nodes.Desired{
		ProviderID:  mn.Status.ProviderID,
		Labels:      map[string]string{},
		Annotations: map[string]string{scaleDownDisabled: "true"},
		Taints:      taints(roleTaints(mn), group.Spec.Taints, mn.Spec.Taints),
	}
	addPairs(d.Labels, slices.Concat(group.Spec.Labels, mn.Spec.Labels))
	role := ""
	if b := group.Spec.Bootstrap; b != nil && b.Kubeadm == nil {
		role = "true" // As k3s and rke2 write their own role labels.
	}
	roles := map[string]string{"node-role.kubernetes.io/worker": role, "worker": "true"}
	if mn.Spec.ControlPlane {
		roles = map[string]string{nodes.ControlPlaneRole: role, nodes.MasterRole: role, "master": "true"}
		if mn.Spec.AllowDeployment && AdoptedAllowsDeployment(mn) == nil {
			d.Lifted = nodes.RoleTaints
		}
	}
	for key, value := range roles {
		if _, ok := d.Labels[key]; !ok {
			d.Labels[key] = value
		}
	}
	if zone := mn.Status.Zone; zone != "" {
		d.Labels[corev1.LabelTopologyZone] = zone
	}
	instanceType := mn.Status.MachineType
	if mn.IsAutoscaled() {
		// An autoscaler cannot price a Node of a type that it does not know, such as one that vSphere's controller manager has named.
		instanceType, d.Region = cmp.Or(instanceType, string(mn.Spec.MachineType)), group.Status.Autoscaling.Region
	}
	for key, value := range map[string]string{corev1.LabelInstanceTypeStable: instanceType, v1alpha1.GPUTypeLabel: string(mn.Status.GPUs.Type)} {
		if value != "" && len(validation.IsValidLabelValue(value)) == 0 {
			d.Labels[key] = value
		}
	}
	if gpus, has := d.Labels[v1alpha1.GPUTypeLabel]; has {
		// Karpenter reads these as our label, so it would count on this Node for a pod that selects one.
		for _, key := range group.Status.Autoscaling.GPUTypeLabels {
			d.Labels[key] = cmp.Or(d.Labels[key], gpus)
		}
	}

	addPairs(d.Annotations, slices.Concat(group.Spec.Annotations, mn.Spec.Annotations))
	if mn.Spec.DeletionProtection {
		d.Annotations[scaleDownDisabled] = "true" // Or cluster-autoscaler would drain it, again and again.
	}
	d.Annotations[v1alpha1.OwnerAnnotation] = owner
	if record := mn.Status.Machine; record.Origin != nil {
		origin, _ := json.Marshal(record.Origin) // None of its types can fail.
		d.Annotations[v1alpha1.OriginAnnotation], d.Annotations[v1alpha1.AddressesAnnotation] = string(origin), strings.Join(record.StaticAddresses, ",")
	}
	d.Annotations[GroupAnnotation] = group.Name
	d.Annotations[NodeIndexAnnotation] = strconv.Itoa(int(mn.Status.NodeIndex))
	d.Annotations[annotationPrefix+"instance-id"] = mn.Status.Machine.SystemUUID
	d.Annotations[ManagedAnnotation] = "true"
	d.Annotations[annotationPrefix+"autoprovision"] = "false"
	return d
}

// AdoptedAllowsDeployment returns whether an adopted control-plane Node allows workloads, for as long as its taints are left as found.
func AdoptedAllowsDeployment(mn *v1alpha1.ManagedNode) (allowsDeployment *bool) {
	if record := mn.Status.Machine; record != nil && record.Origin != nil && record.Origin.Adoption != nil {
		return record.Origin.Adoption.AllowsDeployment
	}
	return nil
}

func roleTaints(mn *v1alpha1.ManagedNode) []v1alpha1.Taint {
	if !mn.Spec.ControlPlane || mn.Spec.AllowDeployment || AdoptedAllowsDeployment(mn) != nil {
		return nil
	}
	return []v1alpha1.Taint{{Key: nodes.ControlPlaneRole, Effect: corev1.TaintEffectNoSchedule}}
}

// RegistrationTaints returns the taints that the Node registers with.
func RegistrationTaints(mn *v1alpha1.ManagedNode, group *v1alpha1.NodeGroup) []corev1.Taint {
	return taints(group.Spec.StartupTaints, mn.Spec.StartupTaints, roleTaints(mn), group.Spec.Taints, mn.Spec.Taints)
}

func addPairs[S ~string](to map[string]string, items []S) {
	for _, item := range items {
		if key, value, _ := strings.Cut(string(item), "="); key != "" {
			to[key] = value
		}
	}
}

// taints joins lists. Of taints with one key and effect, the last wins.
func taints(lists ...[]v1alpha1.Taint) []corev1.Taint {
	var out []corev1.Taint
	for _, t := range slices.Concat(lists...) {
		out = nodes.SetTaint(out, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	return out
}
