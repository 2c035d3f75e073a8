package jointoken

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/problem"
)

const (
	// certificatesGroup may read kubeadm-certs, by a Role that is installed with the operator.
	certificatesGroup = "system:bootstrappers:managednode:control-plane"
	certificateKey    = "certificate-key"
)

// certificatesName is fixed by kubeadm, which is one reason why control-plane nodes take turns.
var certificatesName = client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kubeadm-certs"}

// addCertificateKey keeps the key beside the token, so that both expire together.
func addCertificateKey(token *corev1.Secret) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	token.Data[certificateKey] = key
	token.Data[bootstrapapi.BootstrapTokenExtraGroupsKey] = append(token.Data[bootstrapapi.BootstrapTokenExtraGroupsKey], ","+certificatesGroup...)
}

// CertificateKey returns the key to the published certificates as kubeadm takes it, or "".
func (t *Token) CertificateKey() string { return hex.EncodeToString(t.secret.Data[certificateKey]) }

func (t *Token) owns(secret *corev1.Secret) bool {
	return slices.ContainsFunc(secret.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == t.secret.UID })
}

// certificates returns kubeadm-certs, which has no UID if it does not exist.
func (s Store) certificates(ctx context.Context) (*corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: certificatesName.Namespace, Name: certificatesName.Name}}
	if err := s.Client.Get(ctx, certificatesName, secret); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", certificatesName, err)
	}
	return secret, nil
}

// CheckCertificates refuses to overwrite certificates that someone else uploaded and that have not expired.
func (s Store) CheckCertificates(ctx context.Context, now time.Time) error {
	secret, err := s.certificates(ctx)
	if err != nil || metav1.HasAnnotation(secret.ObjectMeta, v1alpha1.OwnerAnnotation) {
		return err
	}
	for _, owner := range secret.OwnerReferences {
		var token corev1.Secret
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: secret.Namespace, Name: owner.Name}, &token); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading the owner of Secret %s: %w", certificatesName, err)
		}
		if expires := expiresAt(&token); expires.After(now) {
			return problem.Transientf(v1alpha1.ReasonWaitingForTurn,
				"Secret %s has certificates that kubeadm uploaded, valid until %s. Delete it if no join needs it", certificatesName, expires.Format(time.RFC3339))
		}
	}
	return nil
}

// Publish writes files to kubeadm-certs, encrypted with t's key. If the operator stops, they expire with t.
func (s Store) Publish(ctx context.Context, t *Token, files map[string][]byte) error {
	secret, err := s.certificates(ctx)
	if err != nil || t.owns(secret) {
		return err
	}
	block, err := aes.NewCipher(t.secret.Data[certificateKey])
	if err != nil {
		return fmt.Errorf("the join token's certificate key: %w", err)
	}
	// This puts the nonce before the ciphertext, as kubeadm reads it.
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return err
	}
	secret.Annotations, secret.Data = t.secret.Annotations, map[string][]byte{}
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: t.secret.Name, UID: t.secret.UID}}
	for name, content := range files {
		if secret.Data[name] = []byte{}; len(content) > 0 {
			secret.Data[name] = gcm.Seal(nil, nil, content, nil)
		}
	}
	if secret.UID == "" {
		err = s.Client.Create(ctx, secret)
	} else {
		err = s.Client.Update(ctx, secret)
	}
	if err != nil {
		return fmt.Errorf("writing Secret %s: %w", certificatesName, err)
	}
	return nil
}

func (s Store) unpublish(ctx context.Context, t *Token) error {
	if t.CertificateKey() == "" {
		return nil
	}
	secret, err := s.certificates(ctx)
	if err != nil || !t.owns(secret) {
		return err
	}
	return s.delete(ctx, "Secret "+certificatesName.String(), secret, client.Preconditions{ResourceVersion: &secret.ResourceVersion})
}
