package nodegroup

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

// member is a ManagedNode. bound says that it has a record of a machine.
type member struct {
	group           string
	bound, deleting bool
	// object is the cache's own, and must not be changed.
	object *v1alpha1.ManagedNode
}

// managedNodes returns the members of a group, and the ManagedNodes of all groups by the name in their ownership tags.
func managedNodes(ctx context.Context, reader client.Reader, group string) (members []*v1alpha1.ManagedNode, byOwner map[string]member, _ error) {
	var list v1alpha1.ManagedNodeList
	if err := reader.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, err
	}
	byOwner = make(map[string]member, len(list.Items))
	for i := range list.Items {
		mn := &list.Items[i]
		if mn.Spec.NodeGroup == group {
			members = append(members, mn)
		}
		if other := byOwner[mn.OwnerName()].object; mn.Status.Move != nil && (other == nil || mn.DeletionTimestamp == nil) || mn.Spec.MovedFrom == "" && other == nil {
			byOwner[mn.OwnerName()] = member{mn.Spec.NodeGroup, mn.Status.Machine != nil, mn.DeletionTimestamp != nil, mn}
		}
	}
	return members, byOwner, nil
}

// confirmMembers asks the API server before a group counts as unused, since the cache may not have seen the newest member yet.
func (r *Reconciler) confirmMembers(ctx context.Context, group *v1alpha1.NodeGroup, cached int) (int32, error) {
	if cached > 0 || len(group.Finalizers) == 0 {
		return int32(cached), nil
	}
	members, _, err := managedNodes(ctx, r.Live, group.Name)
	// Without their CRD there are no ManagedNodes.
	return int32(len(members)), client.IgnoreNotFound(err)
}
