package nodegroup

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/providers"
)

const maxOrphans = 100

// orphans are the machines that have the cluster's ownership tag, and of which no ManagedNode has a record.
type orphans struct {
	// names are those that have no ManagedNode at all.
	names []string
	// held are the addresses of those that have no Node to show them either.
	held    []v1alpha1.HeldAddress
	written bool
}

func (r *Reconciler) findOrphans(ctx context.Context, access clouds.Access, before map[string]member) (found orphans, err error) {
	owners, err := access.Cloud.List(ctx, r.ClusterID, slices.Collect(maps.Keys(before)))
	if err != nil {
		return found, err
	}
	// A node that came or went while the cloud was read is no orphan.
	_, after, err := managedNodes(ctx, r.Client, access.Group.Name)
	if err != nil {
		return found, err
	}
	var nodes corev1.NodeList
	if err := r.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return found, err
	}
	shown := sets.New[string]()
	for i := range nodes.Items {
		shown.Insert(nodes.Items[i].Annotations[v1alpha1.OwnerAnnotation])
	}
	slices.SortFunc(owners, func(a, b providers.Owner) int { return strings.Compare(a.Name, b.Name) })
	for _, owner := range owners {
		was, is := before[owner.Name], after[owner.Name]
		if was.group == "" && is.group == "" {
			found.names = append(found.names, owner.Name)
		}
		if !was.bound && !is.bound && !shown.Has(owner.String()) {
			found.held = append(found.held, addressesOf(ctx, access, owner)...)
		}
	}
	return found, nil
}

// addressesOf keeps what was known of a machine that cannot be read, which must not stop its whole group.
func addressesOf(ctx context.Context, access clouds.Access, owner providers.Owner) (held []v1alpha1.HeldAddress) {
	seen, err := access.Cloud.Observe(ctx, owner, nil)
	if err != nil {
		return slices.DeleteFunc(slices.Clone(access.Group.Status.HeldAddresses), func(h v1alpha1.HeldAddress) bool { return h.Owner != owner.Name })
	}
	addresses := sets.New[string]()
	for _, m := range seen.Machines {
		addresses.Insert(m.Declared...)
		for _, addr := range m.Addresses {
			addresses.Insert(addr.String())
		}
	}
	for _, address := range sets.List(addresses) {
		held = append(held, v1alpha1.HeldAddress{Address: address, Owner: owner.Name})
	}
	return held
}

// setOrphans writes the group's orphans, less those that a ManagedNode has taken back since the check.
func (r *Reconciler) setOrphans(group *v1alpha1.NodeGroup, all map[string]member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	result := r.checks[group.Name]
	result.orphans.names = slices.DeleteFunc(slices.Clone(result.orphans.names), func(name string) bool { return all[name].group != "" })
	// The check's list counts until it has been written. From then on, a node that is released may add to that.
	if result.orphans.written {
		result.orphans.held = group.Status.HeldAddresses
	}
	result.orphans.held = slices.DeleteFunc(slices.Clone(result.orphans.held), func(h v1alpha1.HeldAddress) bool { return all[h.Owner].bound && !all[h.Owner].deleting })
	r.checks[group.Name] = result
	status := &group.Status
	status.Orphans, status.OrphanCount, status.HeldAddresses = result.orphans.names[:min(len(result.orphans.names), maxOrphans)], int32(len(result.orphans.names)), result.orphans.held
}

func (r *Reconciler) noteWritten(group string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	result := r.checks[group]
	result.orphans.written = true
	r.checks[group] = result
}
