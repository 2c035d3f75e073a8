// Package clouds opens the cloud of a NodeGroup, with the Secrets that it names.
package clouds

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/providers"
)

// Registry holds the providers.
type Registry struct {
	// Cache serves NodeGroups, and the Secrets of Namespace.
	Cache     client.Reader
	Namespace string
	Providers []providers.Provider

	// mu spans reading and opening, or a slow caller could bring back a session with the password before last.
	mu sync.Mutex
}

// Access is a group and the way to its cloud.
type Access struct {
	// Group is nil if there is no such group.
	Group *v1alpha1.NodeGroup
	// Saved says that the group has been deleted, and that Group is the copy which SaveGroup made.
	Saved bool
	// Cloud is nil if Problem is not.
	Cloud   providers.Cloud
	Problem *problem.Problem
	// Revision changes whenever the group's spec or one of its Secrets does.
	Revision string
}

// Open reads a group and opens its cloud. If that cannot be done, the group's sessions are ended.
func (r *Registry) Open(ctx context.Context, name string) (Access, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	access, err := r.open(ctx, name)
	if access.Problem != nil {
		for _, p := range r.Providers {
			p.Close(name)
		}
	}
	return access, err
}

func (r *Registry) open(ctx context.Context, name string) (Access, error) {
	group, saved := &v1alpha1.NodeGroup{}, false
	err := r.Cache.Get(ctx, client.ObjectKey{Name: name}, group)
	if apierrors.IsNotFound(err) {
		saved = true
		group, err = r.savedGroup(ctx, name)
	}
	if err != nil {
		return Access{}, err
	} else if group == nil {
		return Access{Problem: problem.Stalledf(v1alpha1.ReasonGroupNotFound, "spec.nodegroup: NodeGroup %s does not exist; create it", name)}, nil
	}
	access := Access{Group: group, Saved: saved, Revision: fmt.Sprintf("%s/%d", group.UID, group.Generation)}
	if group.DecodeError != "" {
		access.Problem = problem.Stalledf(v1alpha1.ReasonUndecodable, "NodeGroup %s: %s. Nothing is done to its machines until you correct it", name, group.DecodeError)
		access.Revision += "/" + group.DecodeError
		return access, nil
	}
	provider := r.providerFor(group)
	if provider == nil {
		access.Problem = problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.provider: this operator knows none of the providers of NodeGroup %s; upgrade it", name)
		return access, nil
	}
	secrets := map[string]providers.Secret{}
	for _, secretName := range provider.SecretNames(group.Spec.Provider) {
		var secret corev1.Secret
		key := client.ObjectKey{Namespace: r.Namespace, Name: secretName}
		if err := r.Cache.Get(ctx, key, &secret); apierrors.IsNotFound(err) {
			access.Problem = problem.Stalledf(v1alpha1.ReasonSecretNotFound, "Secret %s, which NodeGroup %s names, does not exist; create it", key, name)
			return access, nil
		} else if err != nil {
			return Access{}, err
		}
		secrets[secretName] = secret.Data
		access.Revision += "/" + secret.ResourceVersion
	}
	cloud, err := provider.Open(name, group.Spec.Provider, secrets)
	access.Cloud, access.Problem = cloud, problem.Of(err)
	return access, nil
}

func (r *Registry) providerFor(group *v1alpha1.NodeGroup) providers.Provider {
	for _, p := range r.Providers {
		if p.Serves(group.Spec.Provider) {
			return p
		}
	}
	return nil
}

// GroupsUsing returns the names of the groups that name a Secret, saved ones included.
func (r *Registry) GroupsUsing(ctx context.Context, secret string) ([]string, error) {
	var groups v1alpha1.NodeGroupList
	if err := r.Cache.List(ctx, &groups); err != nil {
		return nil, err
	}
	saved, err := r.savedGroups(ctx)
	if err != nil {
		return nil, err
	}
	groups.Items = append(groups.Items, saved...)
	var names []string
	for i := range groups.Items {
		group := &groups.Items[i]
		p, plane := r.providerFor(group), group.Spec.ControlPlane
		if p != nil && slices.Contains(p.SecretNames(group.Spec.Provider), secret) || plane != nil && string(plane.Secret) == secret {
			names = append(names, group.Name)
		}
	}
	return names, nil
}

// Forget stops watching a machine.
func (r *Registry) Forget(owner providers.Owner) {
	for _, p := range r.Providers {
		p.Forget(owner)
	}
}

// Listen makes l hear of every provider's changes.
func (r *Registry) Listen(l providers.Listener) {
	for _, p := range r.Providers {
		p.Listen(l)
	}
}

// Shutdown ends every session.
func (r *Registry) Shutdown() {
	for _, p := range r.Providers {
		p.Shutdown()
	}
}

// CheckScope refuses an installation other than the one that a group or machine is bound to.
func CheckScope(bound, found string) error {
	if bound == "" || bound == found {
		return nil
	}
	return problem.Stalledf(v1alpha1.ReasonInvalidServer,
		"the NodeGroup's provider now reaches installation %s, not %s as before; point it back, and make a new NodeGroup for the other", found, bound)
}
