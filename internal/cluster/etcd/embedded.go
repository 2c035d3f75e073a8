package etcd

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/internal/cluster/nodes"
	"github.com/managednode/operator/internal/lifecycle/quorum"
)

// Embedded is the etcd of k3s or rke2, whose servers show and remove members through their Nodes.
type Embedded struct {
	// Client must be uncached.
	Client client.Client
	// Program is k3s or rke2.
	Program string
}

func (e Embedded) annotation(name string) string { return "etcd." + e.Program + ".cattle.io/" + name }

// Members implements Cluster. A member counts as healthy while its Node is Ready.
func (e Embedded) Members(ctx context.Context) (all quorum.Members, err error) {
	var list corev1.NodeList
	if err := e.Client.List(ctx, &list, client.HasLabels{"node-role.kubernetes.io/etcd"}); err != nil {
		return nil, fmt.Errorf("listing etcd's Nodes: %w", err)
	}
	for i, node := range list.Items {
		if metav1.HasAnnotation(node.ObjectMeta, e.annotation("removed-node-name")) {
			continue
		}
		m := quorum.Member{ID: uint64(i), Name: node.Name, Healthy: nodes.IsReady(&node), Embedded: true}
		// Older releases do not set this condition.
		if j := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == "EtcdIsVoter" }); j >= 0 {
			voter := node.Status.Conditions[j]
			m.Learner, m.Healthy = voter.Reason == "MemberIsLearner", m.Healthy && voter.Status == corev1.ConditionTrue
		}
		all = append(all, m)
	}
	return all, nil
}

// Remove implements Cluster.
func (e Embedded) Remove(ctx context.Context, m quorum.Member, _ quorum.Members) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Name}}
	patch := client.MergeFrom(node.DeepCopy())
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, e.annotation("remove"), "true")
	if err := e.Client.Patch(ctx, node, patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("asking for the removal of etcd member %s: %w", m, err)
	}
	return nil
}
