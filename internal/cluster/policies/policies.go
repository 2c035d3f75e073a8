// Package policies applies the admission policies for install.yaml. That file cannot hold them, since Kubernetes 1.29 would reject it.
package policies

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/config/policy"
)

const (
	fieldOwner    = client.FieldOwner("managednode-operator")
	retryInterval = time.Minute
)

// Installer is a manager.Runnable for the leader.
type Installer struct{ Client client.Client }

// Start tries until the policies are in place, so that a cluster gets them when it is upgraded from Kubernetes 1.29.
func (i Installer) Start(ctx context.Context) error {
	// The only error is that ctx has ended.
	_ = wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) {
		err := i.apply(ctx)
		if err != nil && !meta.IsNoMatchError(err) {
			log.FromContext(ctx).Error(err, "Could not apply the admission policies")
		}
		return err == nil, nil
	})
	return nil
}

// apply makes the ManagedNode CRD their owner. So they outlast the operator, and go when there is nothing left to protect.
func (i Installer) apply(ctx context.Context) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := i.Client.Get(ctx, client.ObjectKey{Name: "managednodes." + v1alpha1.Group}, &crd); err != nil {
		return err
	}
	documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(policy.DeletionProtection + "---\n" + policy.KeepCRDs))
	for {
		obj := &unstructured.Unstructured{}
		if err := documents.Decode(obj); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := controllerutil.SetOwnerReference(&crd, obj, i.Client.Scheme()); err != nil {
			return err
		}
		if err := i.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), fieldOwner, client.ForceOwnership); err != nil {
			return fmt.Errorf("%s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
}
