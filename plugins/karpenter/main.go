// Command karpenter is upstream Karpenter with one cloud provider, which creates and deletes ManagedNodes.
// "karpenter crds" prints the CRDs that it needs.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/karpenter/pkg/apis"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/overlay"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator"

	"github.com/managednode/operator/plugins/karpenter/internal/api"
	"github.com/managednode/operator/plugins/karpenter/internal/catalog"
	"github.com/managednode/operator/plugins/karpenter/internal/provider"
)

// version is set by the Makefile.
var version = "dev"

func main() {
	var err error
	switch args := os.Args[1:]; {
	case slices.Contains(args, "--version"):
		fmt.Println("karpenter", version)
	case slices.Equal(args, []string{"crds"}):
		_, err = os.Stdout.Write(bytes.Join([][]byte{apis.NodePoolCRD, apis.NodeClaimCRD, apis.NodeOverlayCRD, apis.CapacityBufferCRD}, []byte("\n")))
	default:
		err = run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "karpenter:", err)
		os.Exit(1)
	}
}

// The rights of Karpenter's own controllers.
// +kubebuilder:rbac:groups=karpenter.sh,resources=nodepools;nodepools/status;nodeoverlays;nodeoverlays/status,verbs=get;list;watch;update;patch
// +kubebuilder:rbac:groups=karpenter.sh,resources=nodeclaims;nodeclaims/status,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=karpenter.sh,resources=nodepools/finalizers;nodeclaims/finalizers,verbs=update
// +kubebuilder:rbac:groups=autoscaling.x-k8s.io,resources=capacitybuffers;capacitybuffers/status,verbs=get;list;watch;update;patch
// +kubebuilder:rbac:groups="",resources=persistentvolumes;persistentvolumeclaims;replicationcontrollers;namespaces;podtemplates,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch;update;patch;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=storage.k8s.io,resources=storageclasses;csinodes;volumeattachments,verbs=get;list;watch
// +kubebuilder:rbac:groups=apps,resources=daemonsets;deployments;replicasets;statefulsets,verbs=get;list;watch
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=managednode-system,resources=leases,verbs=create
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=managednode-system,resources=leases,resourceNames=karpenter-leader-election,verbs=get;update

func run() error {
	lifecycle.LaunchTimeout = provider.LaunchTimeout
	ctx, op := operator.NewOperator()
	if err := checkCRDs(op.GetRESTMapper()); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()

	own := &provider.Provider{Client: op.GetClient(), Events: op.EventRecorder, Catalog: &catalog.Catalog{Clock: op.Clock}}
	cloud := overlay.Decorate(own, op.GetClient(), op.InstanceTypeStore)
	cluster := state.NewCluster(op.Clock, op.GetClient(), cloud)
	core := controllers.NewControllers(ctx, op.Manager, op.Clock, op.GetClient(), op.EventRecorder, cloud, own, cluster, op.InstanceTypeStore)
	op.WithControllers(ctx, append(core, provider.ClaimController{Provider: own})...)
	return op.Manager.Start(ctx)
}

func checkCRDs(mapper meta.RESTMapper) error {
	_, err := mapper.RESTMapping(schema.GroupKind{Group: apis.Group, Kind: "NodeClaim"})
	if meta.IsNoMatchError(err) {
		return errors.New("the cluster lacks Karpenter's CRDs; apply what \"karpenter crds\" prints")
	}
	if _, err = mapper.RESTMapping(api.GroupVersion.WithKind("NodeGroup").GroupKind()); meta.IsNoMatchError(err) {
		return errors.New("the cluster lacks the operator's CRDs; install the chart managednode-crds")
	}
	return err
}
