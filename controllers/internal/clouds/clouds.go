// Package clouds opens the cloud of a NodeGroup, with the Secrets that it names.
package clouds

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
	"github.com/managednode/operator/internal/spec"
	"github.com/managednode/operator/providers"
)

// Registry has one provider for each kind of cloud.
type Registry struct {
	// cache serves NodeGroups, and the Secrets of namespace.
	cache     client.Reader
	namespace string
	kinds     []kind
	listener  atomic.Pointer[func(providers.Owner)]

	// mu spans reading and opening, or a slow caller could bring back a session with the password before last.
	mu sync.Mutex

	references  *utilcache.Expiring
	identifying singleflight.Group
}

type kind struct {
	providers.Provider
	describe providers.Describer
}

// NewRegistry starts a provider from each factory. It sets opts.Notify.
func NewRegistry(cache client.Reader, namespace string, factories []providers.Factory, opts providers.Options) *Registry {
	r := &Registry{cache: cache, namespace: namespace, references: utilcache.NewExpiringWithClock(opts.Clock)}
	opts.Notify = func(owner providers.Owner) {
		if listener := r.listener.Load(); listener != nil {
			(*listener)(owner)
		}
	}
	for _, f := range factories {
		r.kinds = append(r.kinds, kind{f.New(opts), f.Describe})
	}
	return r
}

// Access is a group and the way to its cloud.
type Access struct {
	// Group is nil if there is no such group.
	Group *spec.Group
	// Saved says that the group has been deleted, and that Group is the copy which SaveGroup made.
	Saved bool
	// Cloud is nil if Problem is not.
	Cloud   providers.Cloud
	Problem *problem.Problem
	// GuestSecrets are those of the group's GuestSecrets that exist. A missing one holds up only new machines.
	GuestSecrets map[string]providers.Secret
	// Revision changes whenever the group's spec or one of its Secrets does.
	Revision string
}

// Open reads a group and opens its cloud. If that cannot be done, the group's sessions are ended.
func (r *Registry) Open(ctx context.Context, name string) (Access, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	access, err := r.open(ctx, name)
	if access.Problem != nil {
		for _, p := range r.kinds {
			p.Close(name)
		}
	}
	return access, err
}

func (r *Registry) open(ctx context.Context, name string) (Access, error) {
	group, saved := &v1alpha1.NodeGroup{}, false
	err := r.cache.Get(ctx, client.ObjectKey{Name: name}, group)
	if apierrors.IsNotFound(err) {
		saved = true
		group, err = r.savedGroup(ctx, name)
	}
	if err != nil {
		return Access{}, err
	} else if group == nil {
		return Access{Problem: problem.Stalledf(v1alpha1.ReasonGroupNotFound, "spec.nodegroup: NodeGroup %s does not exist. Create it", name)}, nil
	}
	described, provider := r.resolve(group)
	access := Access{Group: described, Saved: saved, Revision: fmt.Sprintf("%s/%d", group.UID, group.Generation)}
	if group.DecodeError != "" {
		access.Problem = problem.Stalledf(v1alpha1.ReasonUndecodable, "NodeGroup %s: %s. Nothing is done to its machines until you correct it", name, group.DecodeError)
		access.Revision += "/" + group.DecodeError
		return access, nil
	}
	if provider == nil {
		access.Problem = problem.Stalledf(v1alpha1.ReasonInvalidSpec, "spec.provider: this operator knows none of the providers of NodeGroup %s. Upgrade the operator", name)
		return access, nil
	}
	secrets, err := r.readSecrets(ctx, described.Secrets, &access)
	if err != nil {
		return Access{}, err
	}
	if access.GuestSecrets, err = r.readSecrets(ctx, described.GuestSecrets(), &access); err != nil {
		return Access{}, err
	}
	for _, secret := range described.Secrets {
		if _, found := secrets[secret]; !found {
			access.Problem = problem.Stalledf(v1alpha1.ReasonSecretNotFound, "Secret %s/%s, which NodeGroup %s names, does not exist. Create it", r.namespace, secret, name)
			return access, nil
		}
	}
	if described.Credentials, err = r.credentialsDigest(ctx, described); err != nil {
		return Access{}, err
	}
	cloud, err := provider.Open(name, group.Spec.Provider, secrets)
	access.Cloud, access.Problem = cloud, problem.Of(err)
	return access, nil
}

// readSecrets returns those that exist, and adds their versions to the revision.
func (r *Registry) readSecrets(ctx context.Context, names []string, access *Access) (map[string]providers.Secret, error) {
	secrets := map[string]providers.Secret{}
	for _, name := range names {
		var secret corev1.Secret
		if err := r.cache.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: name}, &secret); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		secrets[name] = secret.Data
		access.Revision += "/" + secret.ResourceVersion
	}
	return secrets, nil
}

// credentialsDigest is empty unless the group names credentials, and all exist. The salt is each Secret's UID, which only its readers know.
func (r *Registry) credentialsDigest(ctx context.Context, group *spec.Group) (string, error) {
	var digests []string
	for _, name := range group.CredentialsSecrets() {
		var secret corev1.Secret
		if err := r.cache.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: name}, &secret); err != nil {
			return "", client.IgnoreNotFound(err)
		}
		data := providers.Secret(secret.Data)
		digests = append(digests, spec.Digest(string(secret.UID), data.Text(spec.KeyUsername), data.Text(spec.KeyPassword)))
	}
	if digests == nil {
		return "", nil
	}
	return spec.Digest(digests...), nil
}

// resolve returns the group with its description, and its provider, which is nil if there is none for it.
func (r *Registry) resolve(group *v1alpha1.NodeGroup) (*spec.Group, providers.Provider) {
	for _, k := range r.kinds {
		if _, ok := k.describe(group.Spec.Provider); ok {
			return spec.NewGroup(group, k.describe), k.Provider
		}
	}
	return spec.NewGroup(group, func(v1alpha1.Provider) (providers.Description, bool) { return providers.Description{}, false }), nil
}

// GroupsUsing returns the names of the groups that name a Secret, saved ones included.
func (r *Registry) GroupsUsing(ctx context.Context, secret string) ([]string, error) {
	var groups v1alpha1.NodeGroupList
	if err := r.cache.List(ctx, &groups); err != nil {
		return nil, err
	}
	saved, err := r.savedGroups(ctx)
	if err != nil {
		return nil, err
	}
	groups.Items = append(groups.Items, saved...)
	var names []string
	for i := range groups.Items {
		group, _ := r.resolve(&groups.Items[i])
		if plane := group.Spec.ControlPlane; slices.Contains(slices.Concat(group.Secrets, group.GuestSecrets()), secret) || plane != nil && string(plane.Secret) == secret {
			names = append(names, group.Name)
		}
	}
	return names, nil
}

// Forget stops watching a machine.
func (r *Registry) Forget(owner providers.Owner) {
	for _, p := range r.kinds {
		p.Forget(owner)
	}
}

// Listen sets who hears of every provider's changes.
func (r *Registry) Listen(listener func(providers.Owner)) { r.listener.Store(&listener) }

// Shutdown ends every session.
func (r *Registry) Shutdown() {
	for _, p := range r.kinds {
		p.Shutdown()
	}
}

// CheckScope refuses an installation other than the one that a group or machine is bound to.
func CheckScope(bound, found string) error {
	if bound == "" || bound == found {
		return nil
	}
	return problem.Stalledf(v1alpha1.ReasonInvalidServer,
		"the NodeGroup's provider now reaches installation %s, not %s as before. Point it back, and make a new NodeGroup for the other", found, bound)
}
