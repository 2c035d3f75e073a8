//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
)

const (
	// takenByVM and takenByNode are names that something foreign has, and that a ManagedNode asks for all the same.
	takenByVM   = "taken-by-vm"
	takenByNode = "taken-by-node"

	plantedLabel  = "chaos.test/planted"
	plantedSecret = "someone-elses-secret"
)

// foreign is something of someone else's.
type foreign struct {
	name, was string
	// read describes it as it is now. That is empty once it is gone.
	read func() string
}

func newForeign(name string, read func() string) foreign { return foreign{name, read(), read} }

// plantObjects makes Nodes and Secrets that look like those of the ManagedNodes with the given names.
func plantObjects(ctx context.Context, t *testing.T, k8s client.Client, lookalikes []string) (planted []foreign) {
	meta := func(namespace, name, owner string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: namespace, Name: name, Labels: map[string]string{plantedLabel: "true"},
			Annotations: map[string]string{v1alpha1.OwnerAnnotation: otherCluster + "/" + owner},
		}
	}
	objects := []client.Object{&corev1.Node{ObjectMeta: meta("", takenByNode, takenByNode), Spec: corev1.NodeSpec{ProviderID: "elsewhere://1"}}}
	for i, name := range lookalikes {
		id, data := fmt.Sprintf("other%d", i), map[string]string{"password": plantedSecret}
		objects = append(objects,
			&corev1.Node{ObjectMeta: meta("", name+"0", name)},
			&corev1.Secret{ObjectMeta: meta(sandbox.Namespace, name, name), StringData: data},
			&corev1.Secret{ObjectMeta: meta(metav1.NamespaceSystem, name+"0.node-password.k3s", name), StringData: data},
			&corev1.Secret{
				ObjectMeta: meta(metav1.NamespaceSystem, "bootstrap-token-"+id, name), Type: corev1.SecretTypeBootstrapToken,
				StringData: map[string]string{"token-id": id, "token-secret": "0123456789abcdef", "description": "Joins ManagedNode " + name},
			})
	}
	for _, obj := range objects {
		check(t, k8s.Create(ctx, obj))
		key := client.ObjectKeyFromObject(obj)
		planted = append(planted, newForeign(fmt.Sprintf("%T %s", obj, key), func() string {
			// After any other error obj is as it was last seen. The run's last reads show that the API server answers.
			if err := k8s.Get(ctx, key, obj); apierrors.IsNotFound(err) {
				return ""
			}
			return "version " + obj.GetResourceVersion()
		}))
	}
	return planted
}
