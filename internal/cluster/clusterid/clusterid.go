// Package clusterid finds the cluster id, which is part of the ownership tag of each machine.
package clusterid

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
)

// The id is kept in a ConfigMap, so that a backup carries it into a new cluster.
const (
	ConfigMapName = "managednode-cluster-id"
	Key           = "id"
)

// Load returns the id kept in namespace. If there is none, it stores the id that an earlier
// installation left on the cluster's Nodes, or else the UID of kube-system.
func Load(ctx context.Context, c client.Client, namespace string) (string, error) {
	key := client.ObjectKey{Namespace: namespace, Name: ConfigMapName}
	var stored corev1.ConfigMap
	err := c.Get(ctx, key, &stored)
	if apierrors.IsNotFound(err) {
		if err = store(ctx, c, key); client.IgnoreAlreadyExists(err) == nil {
			err = c.Get(ctx, key, &stored)
		}
	}
	if err != nil {
		return "", fmt.Errorf("loading the cluster id from ConfigMap %s: %w", key, err)
	}
	if stored.Data[Key] == "" {
		return "", fmt.Errorf("ConfigMap %s has no key %q; restore it, or pass --cluster-id", key, Key)
	}
	return stored.Data[Key], nil
}

func store(ctx context.Context, c client.Client, key client.ObjectKey) error {
	var system corev1.Namespace
	if err := c.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return err
	}
	nodes := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NodeList"}}
	if err := c.List(ctx, nodes); err != nil {
		return err
	}
	id, err := choose(string(system.UID), nodes.Items)
	if err != nil {
		return err
	}
	return c.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Data:       map[string]string{Key: id},
	})
}

// choose prefers the id on the Nodes to uid. They differ in a cluster that was restored from a backup.
func choose(uid string, nodes []metav1.PartialObjectMetadata) (string, error) {
	ids := sets.New[string]()
	for i := range nodes {
		if id := idOf(&nodes[i]); id != "" {
			ids.Insert(id)
		}
	}
	switch found := sets.List(ids); len(found) {
	case 0:
		return uid, nil
	case 1:
		return found[0], nil
	default:
		return "", fmt.Errorf("it does not exist, and the Nodes have several ids (%s); pass the right one as --cluster-id", strings.Join(found, ", "))
	}
}

// idOf returns the id in a Node's owner annotation, or "".
func idOf(node metav1.Object) string {
	owner := node.GetAnnotations()[v1alpha1.OwnerAnnotation]
	return owner[:max(strings.LastIndex(owner, "/"), 0)]
}

// Check refuses an id under which the operator would no longer find the cluster's machines. One Node that has the id is enough.
func Check(ctx context.Context, c client.Reader, id string) (mismatch error) {
	const pageSize = 50
	var page v1alpha1.ManagedNodeList
	if err := c.List(ctx, &page, client.Limit(pageSize)); err != nil {
		return fmt.Errorf("checking the cluster id: %w", err)
	}
	for _, mn := range page.Items {
		if mn.Status.NodeName == "" {
			continue
		}
		var node corev1.Node
		if err := c.Get(ctx, client.ObjectKey{Name: mn.Status.NodeName}, &node); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("checking the cluster id: %w", err)
		}
		if has := idOf(&node); has == id {
			return nil
		} else if has != "" {
			mismatch = fmt.Errorf("the cluster id is %s, but the machine of ManagedNode %s is tagged with %s; pass --cluster-id=%[3]s", id, mn.Name, has)
		}
	}
	return mismatch
}
