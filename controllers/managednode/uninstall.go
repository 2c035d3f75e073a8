package managednode

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/uninstall"
	"github.com/managednode/operator/internal/lifecycle/move"
)

// deletion is what is known of why a ManagedNode was deleted.
type deletion struct {
	// uninstalling says that it went along with the operator. Nobody has then asked to destroy its machine.
	uninstalling bool
	// moveGrace is how long it waits for a successor. The members of a set share their set's.
	moveGrace time.Duration
}

func (r *Reconciler) readDeletion(ctx context.Context, mn *v1alpha1.ManagedNode) (d deletion, err error) {
	if mn.DeletionTimestamp == nil || removalBegun(mn) {
		return d, nil
	}
	if d.uninstalling, err = uninstall.Deleted(ctx, r.Live, mn, r.Namespace, "managednodes"); err != nil || d.uninstalling {
		return d, err
	}
	if mn.Set() == nil {
		return deletion{moveGrace: move.Grace(mn)}, nil
	}
	var set v1alpha1.ManagedNodeSet
	switch err := r.Live.Get(ctx, client.ObjectKey{Name: mn.Set().Name}, &set); {
	case apierrors.IsNotFound(err), err == nil && set.UID != mn.Set().UID:
		// A set outlasts the members that it deletes. So this is the garbage collector, after a restore or a finalizer that was removed by hand.
		return deletion{uninstalling: true}, nil
	case err != nil || set.DeletionTimestamp == nil:
		return deletion{moveGrace: move.Grace(&set)}, err
	}
	d.moveGrace = set.DeletionTimestamp.Add(move.Grace(&set)).Sub(mn.DeletionTimestamp.Time)
	d.uninstalling, err = uninstall.Deleted(ctx, r.Live, &set, r.Namespace, "managednodesets")
	return d, err
}

// removalBegun reports whether the operator began this deletion while it was still installed. To stop now would leak the machine.
func removalBegun(mn *v1alpha1.ManagedNode) bool {
	return !mn.IsChanging() && !mn.Spec.DeletionProtection && mn.Status.Deletion != v1alpha1.DeletionRecord{}
}
