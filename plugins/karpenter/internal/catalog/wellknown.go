package catalog

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

// Karpenter reads its tables of keys without a lock, so they cannot come from a NodeGroup. Each entry holds on every cloud.

// aliases are other projects' keys for our labels.
var aliases = map[string]string{
	// CSI drivers pin a volume with these. CCE's uses the beta zone label, which Karpenter knows.
	"topology.ebs.csi.aws.com/zone":           corev1.LabelTopologyZone,
	"topology.cinder.csi.openstack.org/zone":  corev1.LabelTopologyZone,
	"topology.volume.csi.bizflycloud.vn/zone": corev1.LabelTopologyZone,
	"topology.fs.csi.bizflycloud.vn/zone":     corev1.LabelTopologyZone,
	"topology.csi.vmware.com/k8s-zone":        corev1.LabelTopologyZone,
	"topology.csi.vmware.com/k8s-region":      corev1.LabelTopologyRegion,

	// Pods that were written for a cloud's own Karpenter provider select on these.
	"karpenter.bizflycloud.com/node-category":  CategoryLabel,
	"karpenter.bizflycloud.com/disk-type":      DiskTypeLabel,
	"karpenter.bizflycloud.com/network-plan":   NetworkPlanLabel,
	"karpenter.k8s.aws/instance-cpu":           CPULabel,
	"karpenter.k8s.aws/instance-memory":        MemoryLabel,
	"karpenter.k8s.aws/instance-family":        FamilyLabel,
	"karpenter.k8s.aws/instance-category":      SeriesLabel,
	"karpenter.k8s.aws/instance-generation":    GenerationLabel,
	"karpenter.k8s.aws/instance-size":          SizeLabel,
	"karpenter.k8s.aws/instance-gpu-name":      GPUTypeLabel,
	"karpenter.k8s.aws/instance-gpu-count":     GPUCountLabel,
	"karpenter.k8s.huawei/instance-cpu":        CPULabel,
	"karpenter.k8s.huawei/instance-memory":     MemoryLabel,
	"karpenter.k8s.huawei/instance-family":     FamilyLabel,
	"karpenter.k8s.huawei/instance-category":   SeriesLabel,
	"karpenter.k8s.huawei/instance-generation": GenerationLabel,
	"karpenter.k8s.huawei/instance-size":       SizeLabel,
}

// startupTaints are set by a cloud, a CNI or a CSI driver while a node starts.
// Karpenter would take one that it does not know for permanent, and launch another node for the same pods.
var startupTaints = []string{
	corev1.TaintNodeNetworkUnavailable, "node.cilium.io/agent-not-ready", "ebs.csi.aws.com/agent-not-ready", "efs.csi.aws.com/agent-not-ready",
}

// capacityTypeSavingPlan is a commitment for a period.
const capacityTypeSavingPlan = "saving-plan"

func init() {
	karpv1.WellKnownLabels.Insert(shapeLabels...).Insert(DiskTypeLabel, NetworkPlanLabel)
	karpv1.WellKnownValuesForRequirements[karpv1.CapacityTypeLabelKey].Insert(capacityTypeSavingPlan)
	maps.Copy(karpv1.NormalizedLabels, aliases)
	// This list matches a taint whatever its effect.
	scheduling.KnownEphemeralTaintKeyPrefixes = append(scheduling.KnownEphemeralTaintKeyPrefixes, startupTaints...)
}
