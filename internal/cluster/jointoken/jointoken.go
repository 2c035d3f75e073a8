// Package jointoken keeps one short-lived bootstrap token for each joining node.
package jointoken

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// Lifetime is how long a token stays valid after its last renewal.
const Lifetime = 15 * time.Minute

// Use lists what a token may be used for.
type Use struct {
	// Distribution names the group that has the rights of a joining node: kubeadm, k3s or rke2.
	Distribution string
	// Signing has the token sign cluster-info.
	Signing bool
	// Certificates gives the token a key to kubeadm-certs, and the right to read it.
	Certificates bool
}

// Token is a bootstrap token that exists in the cluster.
type Token struct{ secret *corev1.Secret }

// Value returns the credential itself.
func (t *Token) Value() string {
	return bootstraputil.TokenFromIDAndSecret(
		string(t.secret.Data[bootstrapapi.BootstrapTokenIDKey]), string(t.secret.Data[bootstrapapi.BootstrapTokenSecretKey]))
}

// Serial distinguishes this token from the node's earlier and later ones. It is not secret.
func (t *Token) Serial() string { return string(t.secret.UID) }

// RenewAt returns when the token is due for renewal.
func (t *Token) RenewAt() time.Time { return expiresAt(t.secret).Add(-Lifetime * 2 / 3) }

// expiresAt returns the zero time if the expiration cannot be read, so that the token counts as expired.
func expiresAt(token *corev1.Secret) time.Time {
	expires, _ := time.Parse(time.RFC3339, string(token.Data[bootstrapapi.BootstrapTokenExpirationKey]))
	return expires
}

// +kubebuilder:rbac:groups="",namespace=kube-system,resources=secrets,verbs=get;create;update;delete

// Store reads and writes tokens. Its client must be uncached: no Secret of kube-system is ever listed or watched.
type Store struct{ Client client.Client }

// id derives the token's public half from its owner, so that the token is
// found again without any record, even after a restore.
func id(owner providers.Owner) string {
	const ids = 36 * 36 * 36 * 36 * 36 * 36
	sum := sha256.Sum256([]byte(owner.String()))
	return strconv.FormatUint(ids+binary.BigEndian.Uint64(sum[:])%ids, 36)[1:]
}

// Get returns owner's token, or nil.
func (s Store) Get(ctx context.Context, owner providers.Owner) (*Token, error) {
	var secret corev1.Secret
	key := client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: bootstraputil.BootstrapTokenSecretName(id(owner))}
	if err := s.Client.Get(ctx, key, &secret); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the join token: %w", err)
	}
	if secret.Annotations[v1alpha1.OwnerAnnotation] != owner.String() {
		return nil, nil
	}
	return &Token{&secret}, nil
}

// Mint creates owner's token.
func (s Store) Mint(ctx context.Context, owner providers.Owner, use Use, now time.Time) (*Token, error) {
	random, err := bootstraputil.GenerateBootstrapToken()
	if err != nil {
		return nil, fmt.Errorf("generating a join token: %w", err)
	}
	_, private, _ := strings.Cut(random, ".")
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   metav1.NamespaceSystem,
			Name:        bootstraputil.BootstrapTokenSecretName(id(owner)),
			Annotations: map[string]string{v1alpha1.OwnerAnnotation: owner.String()},
		},
		Type: bootstrapapi.SecretTypeBootstrapToken,
		Data: map[string][]byte{
			bootstrapapi.BootstrapTokenIDKey:               []byte(id(owner)),
			bootstrapapi.BootstrapTokenSecretKey:           []byte(private),
			bootstrapapi.BootstrapTokenDescriptionKey:      []byte("Joins ManagedNode " + owner.Name),
			bootstrapapi.BootstrapTokenExpirationKey:       expiration(now),
			bootstrapapi.BootstrapTokenUsageAuthentication: []byte("true"),
			bootstrapapi.BootstrapTokenExtraGroupsKey:      []byte("system:bootstrappers:" + use.Distribution + ":default-node-token"),
		},
	}
	if use.Signing {
		secret.Data[bootstrapapi.BootstrapTokenUsageSigningKey] = []byte("true")
	}
	if use.Certificates {
		addCertificateKey(secret)
	}
	if err := s.Client.Create(ctx, secret); err != nil {
		return nil, fmt.Errorf("creating the join token: %w", err)
	}
	return &Token{secret}, nil
}

// Renew gives t a full lifetime again.
func (s Store) Renew(ctx context.Context, t *Token, now time.Time) error {
	t.secret.Data[bootstrapapi.BootstrapTokenExpirationKey] = expiration(now)
	if err := s.Client.Update(ctx, t.secret); err != nil {
		return fmt.Errorf("renewing the join token: %w", err)
	}
	return nil
}

// Revoke deletes t, which may be nil, and the certificates that were published for it.
func (s Store) Revoke(ctx context.Context, t *Token) error {
	if t == nil {
		return nil
	}
	if err := s.unpublish(ctx, t); err != nil {
		return err
	}
	return s.delete(ctx, "the join token", t.secret, client.Preconditions{UID: &t.secret.UID})
}

// RemoveSecret deletes a Secret in kube-system that a join left behind, such as a node password.
func (s Store) RemoveSecret(ctx context.Context, name string) error {
	return s.delete(ctx, "Secret "+name, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}})
}

func (s Store) delete(ctx context.Context, what string, secret *corev1.Secret, opts ...client.DeleteOption) error {
	if err := s.Client.Delete(ctx, secret, opts...); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", what, err)
	}
	return nil
}

func expiration(now time.Time) []byte { return []byte(now.Add(Lifetime).UTC().Format(time.RFC3339)) }
