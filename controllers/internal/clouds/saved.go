package clouds

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

// A deleted NodeGroup is saved for as long as ManagedNodes name it. The object can then go, and so can be applied
// again, while its machines can still be reached and destroyed. The copy is a Secret, since cloudInit may hold secrets.
const (
	savedGroupType       corev1.SecretType = v1alpha1.Group + "/deleted-nodegroup"
	savedGroupAnnotation                   = v1alpha1.Group + "/nodegroup"
	savedGroupKey                          = "nodegroup.json"
)

// savedGroupSecret hashes the group's name, which may be too long for a prefix.
func (r *Registry) savedGroupSecret(group string) client.ObjectKey {
	return client.ObjectKey{Namespace: r.namespace, Name: fmt.Sprintf("deleted-nodegroup-%.8x", sha256.Sum256([]byte(group)))}
}

// SavedGroupName returns the name of the group that secret is a copy of, or "".
func SavedGroupName(secret *corev1.Secret) string {
	if secret.Type != savedGroupType {
		return ""
	}
	return secret.Annotations[savedGroupAnnotation]
}

// parseSavedGroup returns nil unless secret has a whole copy of a deleted group.
func parseSavedGroup(secret *corev1.Secret) *v1alpha1.NodeGroup {
	group := &v1alpha1.NodeGroup{}
	if json.Unmarshal(secret.Data[savedGroupKey], group) != nil || group.DeletionTimestamp == nil || group.Name != SavedGroupName(secret) {
		return nil
	}
	return group
}

// savedGroup returns nil if there is no copy.
func (r *Registry) savedGroup(ctx context.Context, name string) (*v1alpha1.NodeGroup, error) {
	var secret corev1.Secret
	if err := r.cache.Get(ctx, r.savedGroupSecret(name), &secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return parseSavedGroup(&secret), nil
}

// SaveGroup stores a copy of a deleted group. It reports true only once Open would find the copy, so call it again when the Secret changes.
func (r *Registry) SaveGroup(ctx context.Context, w client.Writer, group *v1alpha1.NodeGroup) (bool, error) {
	saved, err := r.savedGroup(ctx, group.Name)
	if err != nil {
		return false, err
	}
	if saved != nil && saved.UID == group.UID && saved.Generation == group.Generation {
		return true, nil
	}
	if err := r.DiscardSavedGroup(ctx, w, group.Name); err != nil {
		return false, err
	}
	saved = group.DeepCopy()
	saved.Annotations, saved.ManagedFields = nil, nil
	data, err := json.Marshal(saved)
	if err != nil {
		return false, err
	}
	key := r.savedGroupSecret(group.Name)
	return false, client.IgnoreAlreadyExists(w.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Annotations: map[string]string{savedGroupAnnotation: group.Name}},
		Type:       savedGroupType,
		Data:       map[string][]byte{savedGroupKey: data},
	}))
}

// DiscardSavedGroup deletes the copy of a group, if there is one.
func (r *Registry) DiscardSavedGroup(ctx context.Context, w client.Writer, name string) error {
	var secret corev1.Secret
	if err := r.cache.Get(ctx, r.savedGroupSecret(name), &secret); apierrors.IsNotFound(err) || err == nil && secret.Type != savedGroupType {
		return nil
	} else if err != nil {
		return err
	}
	return client.IgnoreNotFound(w.Delete(ctx, &secret, client.Preconditions{UID: &secret.UID}))
}

// savedGroups returns all copies.
func (r *Registry) savedGroups(ctx context.Context) (groups []v1alpha1.NodeGroup, err error) {
	var secrets corev1.SecretList
	if err := r.cache.List(ctx, &secrets, client.InNamespace(r.namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range secrets.Items {
		if group := parseSavedGroup(&secrets.Items[i]); group != nil {
			groups = append(groups, *group)
		}
	}
	return groups, nil
}
