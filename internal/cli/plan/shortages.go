package plan

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/manifests"
	"github.com/managednode/operator/internal/cli/schema"
)

// Shortages plans a node without settings of its own in each group. It returns, by group, what would keep that node from being created.
// Another node may still fit if it is smaller or has its own address, so most are warnings.
func Shortages(ctx context.Context, req Request) map[string]v1alpha1.Problem {
	found := map[string]v1alpha1.Problem{}
	for i := range req.Cluster.NodeGroups {
		group := req.Cluster.NodeGroups[i].GetName()
		probe := &v1alpha1.ManagedNode{Spec: v1alpha1.ManagedNodeSpec{NodeGroup: group}}
		probe.Name, probe.Kind, probe.APIVersion = "managednode-check", schema.ManagedNode, v1alpha1.GroupVersion.String()
		req.Manifests = []manifests.Manifest{{Object: untyped(probe)}}
		for _, item := range Make(ctx, req).Items {
			if item.Name == probe.Name && slices.Contains([]string{v1alpha1.ReasonLimitReached, v1alpha1.ReasonPoolExhausted, v1alpha1.ReasonVersionSkew}, item.Reason) {
				found[group] = v1alpha1.Problem{Reason: item.Reason, Message: "A node with the default settings would be refused: " + item.Refusals[0], Warning: !isFull(&req.Cluster.NodeGroups[i])}
			}
		}
	}
	return found
}

func isFull(group *unstructured.Unstructured) bool {
	limit, limited, _ := unstructured.NestedInt64(group.Object, "spec", "limits", "total", "nodes")
	nodes, _, _ := unstructured.NestedInt64(group.Object, "status", "nodes")
	return limited && nodes >= limit
}
