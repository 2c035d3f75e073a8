package catalog

import (
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
)

// Labels by which a NodePool or a pod selects a node.
const (
	CPULabel         = api.Group + "/instance-cpu"
	MemoryLabel      = api.Group + "/instance-memory"
	FamilyLabel      = api.Group + "/instance-family"
	SeriesLabel      = api.Group + "/instance-series"
	GenerationLabel  = api.Group + "/instance-generation"
	SizeLabel        = api.Group + "/instance-size"
	CategoryLabel    = api.Group + "/category"
	GPUTypeLabel     = api.Group + "/gpu-type"
	GPUCountLabel    = api.Group + "/gpu-count"
	DiskTypeLabel    = api.Group + "/disk-type"
	NetworkPlanLabel = api.Group + "/network-plan"
)

// shapeLabels are those that have one value, or none, for each shape.
var shapeLabels = []string{CPULabel, MemoryLabel, FamilyLabel, SeriesLabel, GenerationLabel, SizeLabel, CategoryLabel, GPUTypeLabel, GPUCountLabel}

// flavorName matches the usual form, such as m7i.large.
var flavorName = regexp.MustCompile(`^(([a-z]+)(\d+)[-a-z0-9]*)[.]([A-Za-z0-9](?:[-\w]*[A-Za-z0-9])?)(?:[.]|$)`)

// labels returns those that every node of the shape has.
func (s shape) labels() map[string]string {
	labels := map[string]string{
		corev1.LabelInstanceTypeStable: s.name, corev1.LabelArchStable: s.architecture, corev1.LabelOSStable: string(corev1.Linux),
		CPULabel: strconv.Itoa(int(s.size.VCPUs)), MemoryLabel: strconv.Itoa(int(s.size.MemorySizeInMb)),
	}
	if parts := flavorName.FindStringSubmatch(s.name); parts != nil {
		labels[FamilyLabel], labels[SeriesLabel], labels[GenerationLabel], labels[SizeLabel] = strings.TrimRight(parts[1], "-"), parts[2], parts[3], parts[4]
	}
	if s.category != "" {
		labels[CategoryLabel] = s.category
	}
	if s.gpus.Count > 0 {
		labels[GPUTypeLabel], labels[GPUCountLabel] = s.gpus.Type, strconv.Itoa(int(s.gpus.Count))
	}
	return labels
}

// AddAliases repeats labels under the keys that have the prefix. Karpenter reads those as ours, but kube-scheduler needs them on the Node.
func AddAliases(labels map[string]string, prefix string) {
	for alias, key := range aliases {
		if value, has := labels[key]; has && prefix != "" && strings.HasPrefix(alias, prefix) {
			labels[alias] = value
		}
	}
}

// AlignZone replaces the default zone by the one that the labels give under a CSI driver's key. Karpenter takes two zones for drift.
func AlignZone(labels map[string]string) {
	for alias, key := range aliases {
		if key == corev1.LabelTopologyZone && labels[key] == defaultZone && labels[alias] != "" {
			labels[key] = labels[alias]
		}
	}
}

// namedByAlias returns the values that a group or a NodePool gives to a label under another project's key.
func namedByAlias(group *api.NodeGroup, pool *karpv1.NodePool, label string) []string {
	values, template := sets.New[string](), pool.Spec.Template
	for _, labels := range []map[string]string{group.NodeLabels(), template.Labels} {
		for key, value := range labels {
			if aliases[key] == label {
				values.Insert(value)
			}
		}
	}
	for _, r := range template.Spec.Requirements {
		if aliases[r.Key] == label && r.Operator == corev1.NodeSelectorOpIn {
			values.Insert(r.Values...)
		}
	}
	return sets.List(values.Delete(""))
}
