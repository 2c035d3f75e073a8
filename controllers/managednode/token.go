package managednode

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/spec"
)

func (r *Reconciler) observeToken(ctx context.Context, w *world) (err error) {
	_, tokenless := r.tokenless.Load(w.mn.Name)
	if w.group != nil && w.group.Spec.Bootstrap == nil || tokenless && !w.deleting() {
		return nil
	}
	w.token, err = r.Tokens.Get(ctx, w.owner)
	switch {
	case apierrors.IsForbidden(err) && (w.group == nil || w.record() == nil):
		// Where the cloud joins all nodes, the operator may have no right to tokens. With that right missing, it has made none.
		return nil
	case err == nil && w.token == nil:
		r.tokenless.Store(w.mn.Name, true)
	}
	return err
}

func (r *Reconciler) mint(ctx context.Context, w *world) (err error) {
	if err := r.forgetNodePassword(ctx, w); err != nil {
		return err
	}
	use := bootstrap.TokenUse(w.group)
	use.Certificates = w.mn.Spec.ControlPlane && w.plane.Certificates() != nil
	r.tokenless.Delete(w.mn.Name)
	w.token, err = r.Tokens.Mint(ctx, w.owner, use, r.Clock.Now())
	return err
}

func (r *Reconciler) revoke(ctx context.Context, w *world) error {
	err := r.Tokens.Revoke(ctx, w.token)
	if err == nil && w.token != nil {
		w.token = nil
		r.tokenless.Store(w.mn.Name, true)
	}
	return err
}

// forgetNodePassword lets a new machine have the name, unless another machine's Node has it.
func (r *Reconciler) forgetNodePassword(ctx context.Context, w *world) error {
	if w.group == nil || w.record() == nil || w.namesake != nil {
		return nil
	}
	if name := bootstrap.NodePassword(w.group, spec.NodeName(w.mn)); name != "" {
		return r.Tokens.RemoveSecret(ctx, name)
	}
	return nil
}
