// Package instance says which ManagedNodes are the autoscaler's, and how they look to it. It does no I/O.
package instance

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/managednode/operator/api/v1alpha1"
)

const (
	// FieldManager is the name under which the plugin writes.
	FieldManager = "managednode-cluster-autoscaler"

	maxPrefix    = 40
	suffixLength = 8
)

// New returns a new ManagedNode for a group that has spec.autoscaling. It must be created as FieldManager.
func New(group *v1alpha1.NodeGroup) *v1alpha1.ManagedNode {
	prefix := strings.ReplaceAll(group.Name[:min(len(group.Name), maxPrefix)], ".", "-")
	name := strings.TrimRight(prefix, "-") + "-" + rand.String(suffixLength)
	scaling := group.Spec.Autoscaling
	var size v1alpha1.Size
	if !slices.ContainsFunc(group.Spec.MachineTypes, func(t v1alpha1.MachineType) bool { return t.Name == scaling.MachineType && t.DiskSizeInMb > 0 }) {
		size.DiskSizeInMb = int32(group.Status.Autoscaling.DiskSizeInMb)
	}
	return &v1alpha1.ManagedNode{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1alpha1.ClusterAutoscalerLabel: name}},
		Spec: v1alpha1.ManagedNodeSpec{
			NodeGroup: group.Name, MachineType: scaling.MachineType, Zone: scaling.Zone, CapacityType: scaling.CapacityType, Size: size,
			NodeSettings: v1alpha1.NodeSettings{
				// Where the cloud has flavors, the operator writes the flavor over this.
				Labels:      []v1alpha1.Label{v1alpha1.Label(corev1.LabelInstanceTypeStable + "=" + scaling.MachineType)},
				Annotations: []v1alpha1.Annotation{"cluster-autoscaler.kubernetes.io/scale-down-disabled=false"},
			},
		},
	}
}

// Ours reports whether the plugin made mn, and nobody has since applied a manifest over it. A label can be
// copied, so the API server's record of who wrote spec.nodegroup decides. If that is unclear, mn counts as a user's.
func Ours(mn *v1alpha1.ManagedNode) bool {
	if mn.Labels[v1alpha1.ClusterAutoscalerLabel] != mn.Name || mn.Annotations[corev1.LastAppliedConfigAnnotation] != "" {
		return false
	}
	var authors []string
	for _, entry := range mn.ManagedFields {
		if entry.FieldsV1 == nil {
			continue
		}
		var fields struct {
			Spec struct {
				NodeGroup *struct{} `json:"f:nodegroup"`
			} `json:"f:spec"`
		}
		if err := json.Unmarshal([]byte(entry.FieldsV1.GetRawString()), &fields); err != nil {
			return false
		}
		if fields.Spec.NodeGroup != nil {
			authors = append(authors, entry.Manager)
		}
	}
	return slices.Equal(authors, []string{FieldManager})
}

// IDs returns every ID that the autoscaler may know mn by, the current one first. The last is a placeholder,
// which includes the UID so that it cannot come to mean a later ManagedNode of the same name.
func IDs(mn *v1alpha1.ManagedNode) []string {
	var ids []string
	if record := mn.Status.Machine; record != nil && record.PromisedID != "" {
		ids = append(ids, record.PromisedID)
	}
	if mn.Status.ProviderID != "" {
		ids = append(ids, mn.Status.ProviderID)
	}
	return append(ids, "managednode://"+mn.Name+"/"+string(mn.UID))
}
