// Package e2e runs the operator, with the ServiceAccount and the arguments of its chart, against the sandbox.
package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func TestEndToEnd(t *testing.T) {
	RegisterFailHandler(Fail)
	// Shorter than the operator's fallback timers, so that a missing wake-up fails.
	SetDefaultEventuallyTimeout(20 * time.Second)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	SetDefaultConsistentlyDuration(500 * time.Millisecond)
	RunSpecs(t, "End to end")
}

var (
	ctx           = context.Background()
	cluster       *sandbox.Cluster
	k8s           client.WithWatch
	managerBinary string

	// Each spec has its own of these.
	clock   *sandbox.Clock
	vc      *vcenter.Server
	fleet   *guest.Fleet
	guestID func(vcenter.VM) string
	logs    *gbytes.Buffer
)

var _ = BeforeSuite(func() {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	managerBinary = must(sandbox.BuildManager(ctx, GinkgoT().TempDir()))
	cluster = must(sandbox.StartCluster(ctx, func(c *sandbox.Cluster, ctx context.Context) error {
		// Without the admission policy, as on a cluster that has none, so that a protected node can be deleted anyway.
		return c.InstallChart(ctx, "--set=deletionProtectionPolicy=false,logLevel=debug,clusterID="+clusterID)
	}))
	DeferCleanup(cluster.Stop)
	k8s = cluster.Client
})

var _ = BeforeEach(func() {
	DeferCleanup(emptyCluster)
	clock, logs = sandbox.NewClock(), gbytes.NewBuffer()
	DeferCleanup(clock.Stop)
	fleet = must(guest.Start(cluster.Config, clock))
	vc, guestID = startVCenter()
	DeferCleanup(fleet.Stop)
	create(sandbox.Credentials())
	checkInvariants()
})

func startVCenter() (*vcenter.Server, func(vcenter.VM) string) {
	server := must(vcenter.Start(ctx))
	DeferCleanup(server.Close)
	return server, sandbox.Connect(server, fleet)
}

func emptyCluster() {
	for _, list := range []client.ObjectList{
		&v1alpha1.ManagedNodeSetList{}, &v1alpha1.ManagedNodeList{}, &v1alpha1.NodeGroupList{}, &corev1.NodeList{}, &corev1.PodList{}, &corev1.SecretList{}, &corev1.EventList{},
		&corev1.PersistentVolumeClaimList{}, &policyv1.PodDisruptionBudgetList{}, &storagev1.VolumeAttachmentList{}, &coordinationv1.LeaseList{},
		&certificatesv1.CertificateSigningRequestList{}, &batchv1.JobList{},
	} {
		Expect(k8s.List(ctx, list)).To(Succeed())
		Expect(meta.EachListItem(list, func(item runtime.Object) error {
			if obj, ok := item.(client.Object); ok {
				remove(obj)
			}
			return nil
		})).To(Succeed())
	}
}

// remove deletes an object at once, past any finalizer.
func remove(obj client.Object) {
	GinkgoHelper()
	if len(obj.GetFinalizers()) > 0 {
		Expect(client.IgnoreNotFound(k8s.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))).To(Succeed())
	}
	Expect(client.IgnoreNotFound(k8s.Delete(ctx, obj, client.GracePeriodSeconds(0), client.PropagationPolicy("Background")))).To(Succeed())
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
