package managednode

import "context"

func (r *Reconciler) observeReclaimed(context.Context, *world) error { return nil }

func decideReclaimed(_ *world, s step) step { return s }
