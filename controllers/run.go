// Package controllers runs the reconcilers in one manager.
package controllers

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers/internal/clouds"
	"github.com/managednode/operator/controllers/managednode"
	"github.com/managednode/operator/controllers/managednodeset"
	"github.com/managednode/operator/controllers/nodegroup"
	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/cluster/clusterid"
	"github.com/managednode/operator/internal/cluster/crds"
	"github.com/managednode/operator/internal/cluster/drain"
	"github.com/managednode/operator/internal/cluster/jointoken"
	"github.com/managednode/operator/internal/cluster/metrics"
	"github.com/managednode/operator/internal/cluster/policies"
	"github.com/managednode/operator/internal/cluster/servingcert"
	"github.com/managednode/operator/internal/cluster/tasks"
	"github.com/managednode/operator/internal/spec/flavors"
	"github.com/managednode/operator/providers"
	cloudmetrics "github.com/managednode/operator/providers/metrics"
)

const name = "managednode-operator"

// Options configure Run.
type Options struct {
	// Namespace is the operator's own, and holds the Secrets that groups name.
	Namespace string
	// PodName is the operator's own pod, which a drain evicts last.
	PodName string
	// ClusterID is part of each machine's ownership tag. If empty, it is loaded from the cluster.
	ClusterID string
	// AgentNamespace is where the agent's Jobs run, or empty to turn it off. AgentImage is empty for the operator's own.
	AgentNamespace, AgentImage string
	// ApplyPolicies has the leader apply the admission policies.
	ApplyPolicies bool
	Providers     []providers.Factory
	// Cloud configures the providers. Its Clock is the controllers' too.
	Cloud providers.Options
	// Manager and Controller are passed on. Run sets the scheme, the cache and the client.
	Manager    ctrl.Options
	Controller controller.Options
}

// BindFlags adds the manager's flags.
func (o *Options) BindFlags(fs *flag.FlagSet) {
	fs.StringVar(&o.Namespace, "namespace", "managednode-system", "The operator's own namespace, which holds the Secrets that NodeGroups name.")
	fs.StringVar(&o.ClusterID, "cluster-id", "", "The cluster ID in the ownership tag of machines. Default: that on the Nodes, else the UID of kube-system, kept in a ConfigMap.")
	fs.StringVar(&o.AgentNamespace, "agent-namespace", "managednode-agent", "The namespace of the Jobs that change nodes in place; empty turns them off.")
	fs.StringVar(&o.AgentImage, "agent-image", "", "The image of those Jobs. Default: that of the operator's own pod.")
	fs.BoolVar(&o.ApplyPolicies, "apply-admission-policies", false, "Apply the admission policies that refuse unsafe deletions, if the cluster supports them.")
	fs.BoolVar(&o.Manager.LeaderElection, "leader-elect", false, "Elect a leader, so that only one replica acts.")
	fs.StringVar(&o.Manager.HealthProbeBindAddress, "health-probe-bind-address", ":8081", "The address of /healthz and /readyz; 0 turns them off.")
	fs.StringVar(&o.Manager.Metrics.BindAddress, "metrics-bind-address", "0", "The address of /metrics; 0 turns it off.")
	fs.StringVar(&o.Manager.PprofBindAddress, "pprof-bind-address", "0", "The address of Go's profiler, which has no authentication; 0 turns it off.")
	fs.BoolVar(&o.Manager.Metrics.SecureServing, "metrics-secure", true, "Serve metrics over HTTPS, to authorized clients only.")
	fs.IntVar(&o.Cloud.MaxClones, "vsphere-max-clones", providers.DefaultMaxClones, "The most clones in flight on one vCenter.")
	fs.DurationVar(&o.Cloud.PollInterval, "cloud-poll-interval", providers.DefaultPollInterval, "The time between lists of a cloud that cannot be watched, while a machine changes. At rest it is ten times that.")
}

// +kubebuilder:rbac:groups="",resources=namespaces,resourceNames=kube-system,verbs=get
// +kubebuilder:rbac:groups="",namespace=managednode-system,resources=configmaps,verbs=get;create
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=managednode-system,resources=leases,verbs=get;create;update
// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch

// Run runs the operator until ctx ends, and returns once its cloud sessions are closed.
func Run(ctx context.Context, config *rest.Config, opts Options) error {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	live, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return err
	}
	if err := crds.Check(ctx, live); err != nil {
		return err
	}
	mgr, err := newManager(config, scheme, opts)
	if err != nil {
		return err
	}
	clientset, err := kubernetes.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	if opts.ClusterID == "" {
		if opts.ClusterID, err = clusterid.Load(ctx, live, opts.Namespace); err != nil {
			return err
		}
	}
	if err := clusterid.Check(ctx, live, opts.ClusterID); err != nil {
		return err
	}

	opts.Cloud.ClusterVersion = func() (string, error) {
		info, err := clientset.ServerVersion()
		if err != nil {
			return "", err
		}
		return info.GitVersion, nil
	}
	registry := clouds.NewRegistry(mgr.GetCache(), opts.Namespace, opts.Providers, opts.Cloud)
	defer registry.Shutdown()
	resolver := bootstrap.Resolver{Client: live, Version: clientset.Discovery(), Namespace: opts.Namespace, Recent: utilcache.NewExpiring()}
	soldOut, self := &flavors.SoldOut{}, client.ObjectKey{Namespace: opts.Namespace, Name: opts.PodName}
	groups := &nodegroup.Reconciler{
		Client: mgr.GetClient(), Live: live, Events: mgr.GetEventRecorder(name), Clock: opts.Cloud.Clock,
		ClusterID: opts.ClusterID, Clouds: registry, SoldOut: soldOut, Bootstrap: resolver,
	}
	managed := &managednode.Reconciler{
		Client: mgr.GetClient(), Live: live, Events: mgr.GetEventRecorder(name), Clock: opts.Cloud.Clock,
		ClusterID: opts.ClusterID, Namespace: opts.Namespace, Clouds: registry, SoldOut: soldOut, Bootstrap: resolver, Tokens: jointoken.Store{Client: live},
		APIServer: servingcert.APIServer{Client: mgr.GetHTTPClient(), URL: strings.TrimSuffix(clientset.Discovery().RESTClient().Get().URL().String(), "/")},
		Drainer:   drain.Drainer{Client: live, Attachments: mgr.GetCache(), REST: clientset.CoreV1().RESTClient(), Self: self, AgentNamespace: opts.AgentNamespace},
		Agent:     tasks.Runner{Client: live, Namespace: opts.AgentNamespace, Image: opts.AgentImage, Self: self},
	}
	sets := &managednodeset.Reconciler{Client: mgr.GetClient(), Live: live, Events: mgr.GetEventRecorder(name), Clock: opts.Cloud.Clock, Namespace: opts.Namespace, Budget: managed}
	if err := errors.Join(
		groups.SetupWithManager(mgr, opts.Controller), managed.SetupWithManager(ctx, mgr, opts.Controller), sets.SetupWithManager(ctx, mgr, opts.Controller),
		drain.IndexAttachments(ctx, mgr.GetFieldIndexer()),
		mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping),
	); err != nil {
		return fmt.Errorf("setting up the controllers: %w", err)
	}
	if opts.ApplyPolicies {
		if err := mgr.Add(policies.Installer{Client: live}); err != nil {
			return err
		}
	}

	for _, collector := range []prometheus.Collector{metrics.Objects{Cache: mgr.GetCache()}, metrics.PhaseDuration, cloudmetrics.Calls} {
		if err := ctrlmetrics.Registry.Register(collector); err != nil {
			return err
		}
		defer ctrlmetrics.Registry.Unregister(collector)
	}
	return mgr.Start(ctx)
}

func newManager(config *rest.Config, scheme *runtime.Scheme, opts Options) (ctrl.Manager, error) {
	o := opts.Manager
	o.Scheme = scheme
	o.Cache = cacheOptions(opts.Namespace)
	o.Client.Cache = &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}
	lock, err := newLock(config, opts)
	if err != nil {
		return nil, err
	}
	o.LeaderElectionID, o.LeaderElectionResourceLockInterface, o.LeaderElectionReleaseOnCancel = name, lock, true
	mgr, err := ctrl.NewManager(config, o)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	return mgr, nil
}

// newLock returns the Lease without the Events that controller-runtime would add, so that a restart writes nothing else.
func newLock(config *rest.Config, opts Options) (resourcelock.Interface, error) {
	const renewDeadline = 10 * time.Second // controller-runtime's default
	identity := resourcelock.ResourceLockConfig{Identity: opts.PodName + "_" + string(uuid.NewUUID())}
	return resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, opts.Namespace, name, identity, config, renewDeadline)
}
