package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli/schema"
	"github.com/managednode/operator/internal/cluster/bootstrap"
)

const completionTimeout = 5 * time.Second

// cluster is what the flags say of the cluster. connect fills in the rest.
type cluster struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	// namespace is the operator's. Both kinds are cluster-scoped, so the context's has no use.
	namespace string

	config *rest.Config
	client client.WithWatch
}

func (c *cluster) bindFlags(root *cobra.Command) {
	flags, names := root.PersistentFlags(), clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&c.overrides, flags, names)
	flags.StringVar(&c.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file")
	flags.StringVarP(&c.namespace, "namespace", "n", "managednode-system", "The operator's own namespace")
	_ = root.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) { // The flag exists.
		config, err := c.rules.Load()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
}

func (c *cluster) connect(cmd *cobra.Command) (err error) {
	c.config, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.rules, &c.overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("there is no kubeconfig; set KUBECONFIG, or give --kubeconfig")
	} else if err != nil {
		return err
	}
	c.config.QPS, c.config.WarningHandler = -1, rest.NewWarningWriter(cmd.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	// These are all the kinds that the client can reach, which spares it discovery. Secrets are not among them.
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind(schema.ManagedNode), meta.RESTScopeRoot)
	mapper.Add(v1alpha1.GroupVersion.WithKind(schema.NodeGroup), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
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

func (c *cluster) completeNodes(cmd *cobra.Command, given []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	if c.connect(cmd) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	all, _ := c.list(ctx, schema.ManagedNode) // A shell has nowhere to show an error.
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
		Client: &configMaps{Client: c.client, read: map[client.ObjectKey]*corev1.ConfigMap{}}, Version: &serverVersion{server: server}, Namespace: c.namespace,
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
		return fmt.Errorf("a preview reads no %T", obj)
	}
	if known := c.read[key]; known != nil {
		known.DeepCopyInto(into)
		return nil
	}
	err := c.Client.Get(ctx, key, into, opts...)
	if apierrors.IsNotFound(err) {
		// Before a migration the operator has no namespace, and the cluster's CA is in every one.
		err = c.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespacePublic, Name: key.Name}, into, opts...)
	}
	if err == nil {
		c.read[key] = into.DeepCopy()
	}
	return err
}

// serverVersion asks once.
type serverVersion struct {
	server discovery.ServerVersionInterface
	known  *version.Info
}

func (s *serverVersion) ServerVersion() (_ *version.Info, err error) {
	if s.known == nil {
		s.known, err = s.server.ServerVersion()
	}
	return s.known, err
}
