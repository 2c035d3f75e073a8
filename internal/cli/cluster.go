package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/schema"
	"github.com/managednode/operator/internal/cluster/bootstrap"
)

const completionTimeout = 5 * time.Second

// cluster has the connection flags. connect fills in the config and the client.
type cluster struct {
	flags *genericclioptions.ConfigFlags
	// namespace is the operator's. Our kinds are cluster-scoped, so the context's namespace is not used.
	namespace string

	config *rest.Config
	client client.WithWatch
}

func newCluster(root *cobra.Command) *cluster {
	c := &cluster{flags: genericclioptions.NewConfigFlags(false).WithDeprecatedPasswordFlag()}
	c.flags.Namespace, c.flags.CacheDir = nil, nil
	c.flags.AddFlags(root.PersistentFlags())
	root.PersistentFlags().StringVarP(&c.namespace, "namespace", "n", "managednode-system", "The operator's namespace")
	_ = root.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) { // The flag exists.
		return slices.Sorted(maps.Keys(c.kubeconfig().Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
	return c
}

func (c *cluster) kubeconfig() clientcmdapi.Config {
	config, _ := c.flags.ToRawKubeConfigLoader().RawConfig() // connect reports the error.
	return config
}

func (c *cluster) connect(cmd *cobra.Command, _ []string) (err error) {
	if c.config, err = c.flags.ToRESTConfig(); err != nil {
		return err
	}
	// With no configuration, cli-runtime falls back to localhost:8080.
	if c.config.Host == clientcmd.ClusterDefaults.Server && *c.flags.APIServer == "" && c.kubeconfig().CurrentContext+*c.flags.Context == "" {
		return errors.New("no cluster is configured; set KUBECONFIG, or pass --kubeconfig")
	}
	c.config.QPS, c.config.WarningHandler = -1, rest.NewWarningWriter(cmd.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	// A fixed mapper avoids discovery, and keeps the client from reading any other kind, such as Secrets.
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind(schema.ManagedNode), meta.RESTScopeRoot)
	mapper.Add(v1alpha1.GroupVersion.WithKind(schema.NodeGroup), meta.RESTScopeRoot)
	mapper.Add(v1alpha1.GroupVersion.WithKind(schema.ManagedNodeSet), meta.RESTScopeRoot)
	mapper.Add(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), meta.RESTScopeRoot)
	mapper.Add(coordinationv1.SchemeGroupVersion.WithKind("Lease"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Event"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("ConfigMap"), meta.RESTScopeNamespace)
	c.client, err = client.NewWithWatch(c.config, client.Options{Scheme: scheme, Mapper: mapper})
	return err
}

// list returns the objects of one of our kinds, or none if its CRD is not installed.
func (c *cluster) list(ctx context.Context, kind string) ([]unstructured.Unstructured, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
	if err := c.client.List(ctx, &list); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("listing %ss: %w", kind, err)
	}
	return list.Items, nil
}

// managedNode returns one that can still be changed.
func (c *cluster) managedNode(ctx context.Context, name string) (*v1alpha1.ManagedNode, error) {
	mn := &v1alpha1.ManagedNode{}
	switch err := c.client.Get(ctx, client.ObjectKey{Name: name}, mn); {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("there is no ManagedNode %s", name)
	case err != nil:
		return nil, err
	case mn.DeletionTimestamp != nil:
		return nil, fmt.Errorf("%s is being deleted", name)
	}
	return mn, nil
}

var errNoGroup = errors.New("there is no NodeGroup")

func (c *cluster) nodeGroup(ctx context.Context, name string) (*v1alpha1.NodeGroup, error) {
	group := &v1alpha1.NodeGroup{}
	err := c.client.Get(ctx, client.ObjectKey{Name: name}, group)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w %s", errNoGroup, name)
	}
	return group, err
}

// members returns the ManagedNodes of a group, or of all groups for an empty name.
func (c *cluster) members(ctx context.Context, group string, opts ...client.ListOption) (members []*v1alpha1.ManagedNode, _ error) {
	var list v1alpha1.ManagedNodeList
	if err := c.client.List(ctx, &list, opts...); err != nil {
		return nil, fmt.Errorf("listing ManagedNodes: %w", err)
	}
	for i := range list.Items {
		if group == "" || list.Items[i].Spec.NodeGroup == group {
			members = append(members, &list.Items[i])
		}
	}
	return members, nil
}

func (c *cluster) completeOneNode(cmd *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(given) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return c.completeNodes(cmd, given, prefix)
}

func (c *cluster) completeNodes(cmd *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return c.complete(cmd, schema.ManagedNode, given, prefix)
}

func (c *cluster) completeGroups(cmd *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return c.complete(cmd, schema.NodeGroup, given, prefix)
}

func (c *cluster) complete(cmd *cobra.Command, kind string, given []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	if c.connect(cmd, nil) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	all, _ := c.list(ctx, kind) // A shell has nowhere to show an error.
	for i := range all {
		if name := all[i].GetName(); strings.HasPrefix(name, prefix) && !slices.Contains(given, name) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (c *cluster) bootstrap() (bootstrap.Resolver, error) {
	server, err := discovery.NewDiscoveryClientForConfig(c.config)
	return bootstrap.Resolver{
		Client:  &configMaps{Client: c.client, read: map[client.ObjectKey]*corev1.ConfigMap{}},
		Version: serverVersion(sync.OnceValues(server.ServerVersion)), Namespace: c.namespace,
	}, err
}

// configMaps reads each ConfigMap once.
type configMaps struct {
	client.Client
	read map[client.ObjectKey]*corev1.ConfigMap
}

func (c *configMaps) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	into, ok := obj.(*corev1.ConfigMap)
	if !ok {
		return fmt.Errorf("plan cannot read a %T", obj)
	}
	if known := c.read[key]; known != nil {
		known.DeepCopyInto(into)
		return nil
	}
	err := c.Client.Get(ctx, key, into, opts...)
	if apierrors.IsNotFound(err) {
		// Before a migration the operator's namespace does not exist. Every namespace has the cluster's CA.
		err = c.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespacePublic, Name: key.Name}, into, opts...)
	}
	if err == nil {
		c.read[key] = into.DeepCopy()
	}
	return err
}

// serverVersion adapts a function to discovery.ServerVersionInterface.
type serverVersion func() (*version.Info, error)

func (f serverVersion) ServerVersion() (*version.Info, error) { return f() }
