package nodegroup

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/internal/lifecycle/conditions"
	"github.com/managednode/operator/internal/lifecycle/retained"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

const (
	maxRetainedDisks = 500
	// busyDiskPoll comes back to a retained disk that the cloud is working on, or is to delete.
	busyDiskPoll = 2 * time.Second
)

// diskList is what the cloud last listed of a group's retained disks.
type diskList struct {
	revision string
	expires  time.Time
	// listed is false until the cloud has answered once.
	listed   bool
	retained []v1alpha1.RetainedDisk
	problem  *problem.Problem
	failures int
	// deleted is the ID of the last disk whose deletion the cloud has accepted, at deletedAt.
	deleted   string
	deletedAt time.Time
}

type diskLists struct {
	mu      sync.Mutex
	byGroup map[string]diskList
	// released has the groups in which a node has given up a disk since the list was begun.
	released map[string]bool
}

func (l *diskLists) get(group string) diskList {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byGroup[group]
}

func (l *diskLists) set(group string, list diskList) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byGroup == nil {
		l.byGroup = map[string]diskList{}
	}
	l.byGroup[group] = list
}

func (l *diskLists) forget(group string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byGroup, group)
	delete(l.released, group)
}

func diskIDs(mn *v1alpha1.ManagedNode) (ids []string) {
	for _, d := range mn.Status.Disks {
		ids = append(ids, d.Name+"/"+d.ID)
	}
	return ids
}

func (l *diskLists) noteRelease(before, after *v1alpha1.ManagedNode) {
	gone := func(had v1alpha1.DiskStatus) bool {
		has := after.Status.Disk(had.Name)
		return has == nil || had.ID != "" && has.ID != had.ID
	}
	if slices.ContainsFunc(before.Status.Disks, gone) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.released == nil {
			l.released = map[string]bool{}
		}
		l.released[before.Spec.NodeGroup] = true
	}
}

func (l *diskLists) takeRelease(group string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.released, group)
	return l.released[group]
}

func ownersIn(group string, all map[string]member) retained.Owners {
	return func(name string) *v1alpha1.ManagedNode {
		if all[name].group != group {
			return nil
		}
		return all[name].object
	}
}

// setRetainedDisks writes the last list, less the disks that a ManagedNode has taken back since.
func (r *Reconciler) setRetainedDisks(group *v1alpha1.NodeGroup, all map[string]member) {
	list, status := r.disks.get(group.Name), &group.Status
	if list.problem != nil && !list.problem.Queued() {
		status.RetainedDisksError = conditions.Bound(list.problem.Message)
	}
	if !list.listed {
		return
	}
	if list.problem == nil {
		status.RetainedDisksError = ""
	}
	disks := slices.DeleteFunc(slices.Clone(list.retained), ownersIn(group.Name, all).Use)
	status.RetainedDisks, status.RetainedDiskCount, status.RetainedDiskSizeInMb = disks[:min(len(disks), maxRetainedDisks)], int64(len(disks)), 0
	for _, d := range disks {
		status.RetainedDiskSizeInMb += d.SizeInMb
	}
}

// reconcileDisks lists the retained disks if that is due, and deletes one if that is asked for. It returns when to come back.
func (r *Reconciler) reconcileDisks(ctx context.Context, access clouds.Access, checked check) (time.Duration, error) {
	manager, keepsDisks := access.Cloud.(providers.DiskManager)
	if !keepsDisks || checked.scope == "" {
		return checkInterval, nil // Without a scope, the endpoint may be another installation.
	}
	group, now := access.Group.NodeGroup, r.Clock.Now()
	list, request := r.disks.get(group.Name), group.Annotations[v1alpha1.DeleteDiskAnnotation]
	if !r.disks.takeRelease(group.Name) && request == "" && list.revision == access.Revision && now.Before(list.expires) {
		return list.expires.Sub(now), nil
	}
	found, err := manager.Disks(ctx, providers.DiskQuery{Owner: providers.Owner{Cluster: r.ClusterID}})
	// The nodes are read afterwards, so that a disk which one created meanwhile is not retained.
	_, all, listErr := managedNodes(ctx, r.Client, group.Name)
	if err = cmp.Or(listErr, err); ctx.Err() != nil {
		return 0, ctx.Err()
	}
	found.Disks = slices.DeleteFunc(found.Disks, func(d providers.Disk) bool { return !d.Tag.InGroup(group.Name) })
	list = list.updated(group, found, problem.Of(err), all, now)
	list.revision = access.Revision
	r.disks.set(group.Name, list)

	before := group.DeepCopy()
	r.reportVanished(group, list, all)
	if r.setRetainedDisks(group, all); !equality.Semantic.DeepEqual(before.Status, group.Status) {
		if err := r.Client.Status().Patch(ctx, group, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return 0, err
		}
	}
	if request == "" || list.problem != nil && list.problem.Queued() {
		return list.expires.Sub(now), nil
	}
	return busyDiskPoll, r.deleteDisk(ctx, access, found.Disks, list.problem)
}

// reportVanished warns of a retained disk that is gone, although nobody asked the operator to delete it.
func (r *Reconciler) reportVanished(group *v1alpha1.NodeGroup, list diskList, all map[string]member) {
	owners := ownersIn(group.Name, all)
	for _, d := range group.Status.RetainedDisks {
		if list.problem == nil && d.ID != list.deleted && !owners.Use(d) && !slices.ContainsFunc(list.retained, func(kept v1alpha1.RetainedDisk) bool { return kept.ID == d.ID }) {
			r.Events.Eventf(group, nil, corev1.EventTypeWarning, v1alpha1.ReasonDiskMissing, "List", "The retained disk %s of %s (%s) can no longer be found", d.Name, d.Node, d.ID)
		}
	}
}

func (l diskList) updated(group *v1alpha1.NodeGroup, found providers.DiskList, failure *problem.Problem, all map[string]member, now time.Time) diskList {
	if l.problem = failure; failure != nil {
		l.failures++
		l.expires = now.Add(failure.Backoff(l.failures))
		return l
	}
	l.listed, l.failures, l.expires = true, 0, now.Add(checkInterval)
	before := slices.DeleteFunc(slices.Clone(group.Status.RetainedDisks), func(d v1alpha1.RetainedDisk) bool { return d.ID == l.deleted })
	l.retained = ownersIn(group.Name, all).List(before, found)
	if slices.ContainsFunc(found.Disks, func(d providers.Disk) bool {
		changing := d.Busy || now.Sub(l.deletedAt) < time.Minute && d.ID == l.deleted
		return changing && slices.ContainsFunc(l.retained, func(item v1alpha1.RetainedDisk) bool { return item.ID == d.ID })
	}) {
		l.expires = now.Add(busyDiskPoll)
	}
	return l
}
