//go:build autoscale

// Package autoscale runs the real Karpenter, kube-scheduler and manager on the simulated clouds. Run it with make test-autoscale.
package autoscale

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
)

const (
	poolLabel = "karpenter.sh/nodepool"
	timeout   = 3 * time.Minute
	// slowStart spans two of Karpenter's passes over the pending pods, which come every ten seconds.
	slowStart = 25 * time.Second
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	m.Run()
}

// rig is a cluster on one cloud, with the NodeGroup lab. Each workload has a NodePool of its own name, so that several can start side by side.
type rig struct {
	*sandbox.Cluster
	t     *testing.T
	cloud sandbox.Cloud
	fleet *guest.Fleet
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newRig(t *testing.T, provider string, edit func(sandbox.Cloud, *v1alpha1.Provider)) *rig {
	t.Parallel()
	ctx, logs := t.Context(), t.TempDir()
	r := &rig{t: t, Cluster: must(sandbox.StartCluster(ctx, (*sandbox.Cluster).InstallWithKarpenter))}
	t.Cleanup(func() { check(r.Stop()) })
	r.fleet = must(guest.Start(r.Config, clock.RealClock{}))
	t.Cleanup(r.fleet.Stop)
	r.fleet.SetQuirks(guest.Quirks{NetworkTime: slowStart})
	r.cloud = must(sandbox.StartCloud(ctx, provider, r.fleet))
	t.Cleanup(r.cloud.Close)

	group := must(sandbox.ExampleGroup(provider, r.cloud))
	if edit != nil {
		edit(r.cloud, &group.Spec.Provider)
	}
	if p := group.Spec.Provider.Bizfly; p != nil && p.BKE != nil {
		group.Spec.Bootstrap = nil
	}
	for _, secret := range sandbox.Secrets(r.cloud) {
		check(r.Client.Create(ctx, secret))
	}
	check(r.Client.Create(ctx, group))

	log := func(program string) (io.Writer, error) {
		file, err := os.Create(filepath.Join(logs, program))
		t.Cleanup(func() {
			if text := must(os.ReadFile(file.Name())); t.Failed() && !strings.HasPrefix(program, "kube-") {
				t.Logf("the end of the log of %s:\n%s", program, text[max(0, len(text)-8000):])
			}
			check(file.Close())
		})
		return file, err
	}
	processes, err := r.StartKarpenter(ctx, log)
	for _, p := range processes {
		t.Cleanup(p.Kill)
	}
	check(err)
	t.Cleanup(must(r.StartManager(filepath.Join(sandbox.Root(), "bin", "manager"), must(log("manager")), "--cloud-poll-interval=500ms")).Kill)
	r.kubectl("", "wait", "nodegroup/lab", "--for=condition=Ready", "--timeout=2m")
	return r
}

// run is a subtest, after whose failure the others still run.
func (r *rig) run(name string, test func(g Gomega)) {
	r.t.Run(name, func(t *testing.T) {
		g := NewWithT(t)
		g.SetDefaultEventuallyTimeout(timeout)
		g.SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
		test(g)
	})
}

func (r *rig) kubectl(stdin string, args ...string) string {
	return must(r.Kubectl(r.t.Context(), stdin, args...))
}

func (r *rig) apply(format string, args ...any) {
	r.kubectl(fmt.Sprintf(format, args...), "apply", "--filename=-")
}

// addPool adds one that never removes a node, so that a surplus node stays to be counted.
func (r *rig) addPool(name string, requirements ...string) {
	r.apply(`---
{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: %s}, spec: {disruption: {consolidateAfter: Never}, template: {spec: {
  nodeClassRef: {group: nodemanager.aldunelabs.com, kind: NodeGroup, name: lab}, requirements: [%s]}}}}`, name, strings.Join(requirements, ", "))
}

func oneOf(key string, values ...string) string {
	return fmt.Sprintf("{key: %s, operator: In, values: [%s]}", key, strings.Join(values, ", "))
}

// pods are those of a Deployment. Each field but replicas is the inside of a YAML mapping or list.
type pods struct {
	replicas                    int
	selector, requests, volumes string
}

// deploy returns once the pods exist, so that Karpenter sees them all at once.
func (r *rig) deploy(pool string, p pods) {
	p.replicas = max(p.replicas, 1)
	r.apply(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}},
  spec: {nodeSelector: {%[3]s: %[1]s, %[4]s}, volumes: [%[6]s], containers: [{name: app, image: app, resources: {limits: {%[5]s}}}]}}}}`,
		pool, p.replicas, poolLabel, p.selector, p.requests, p.volumes)
	r.kubectl("", "wait", "deployment/"+pool, fmt.Sprint("--for=jsonpath={.status.replicas}=", p.replicas), "--timeout=2m")
}

// deployWithVolume has a pod whose volume a CSI driver has pinned to a zone, in the NodePool "volume".
func (r *rig) deployWithVolume(key, zone string) {
	const pool = "volume"
	r.apply(`---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: csi.example.com, volumeHandle: %[1]s},
  claimRef: {namespace: default, name: %[1]s}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [%[2]s]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %[1]s, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
  spec: {volumeName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, pool, oneOf(key, zone))
	r.kubectl("", "patch", "pvc", pool, "--subresource=status", "--patch=status: {phase: Bound}")
	r.deploy(pool, pods{volumes: "{name: data, persistentVolumeClaim: {claimName: " + pool + "}}"})
	r.addPool(pool)
}

// running returns the Node of each pod that runs.
func (r *rig) running(pool string) (nodes []string) {
	var list corev1.PodList
	check(r.Client.List(r.t.Context(), &list, client.MatchingLabels{"app": pool}))
	for _, pod := range list.Items {
		if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	return nodes
}

func (r *rig) nodes(pool string) []v1alpha1.ManagedNode {
	var list v1alpha1.ManagedNodeList
	check(r.Client.List(r.t.Context(), &list, client.MatchingLabels{poolLabel: pool}))
	return list.Items
}

// single waits until the pool's pod runs, and returns the pool's node. There must be no other.
func (r *rig) single(g Gomega, pool string) v1alpha1.ManagedNode {
	g.Eventually(r.running).WithArguments(pool).Should(HaveLen(1))
	g.Eventually(r.nodes).WithArguments(pool).Should(HaveEach(HaveField("Status.Phase", v1alpha1.PhaseReady)))
	nodes := r.nodes(pool)
	g.Expect(nodes).To(HaveLen(1), "the pool's nodes")
	return nodes[0]
}

// importedPool is what import makes of the NodePool in each of its test files.
const importedPool = "general-managed"

// importClass applies what the plugin prints, once point has made its NodeGroup use the simulated cloud.
func (r *rig) importClass(file string, point func(*v1alpha1.Provider), flags ...string) {
	var out bytes.Buffer
	args := append([]string{"import", filepath.Join(sandbox.Root(), "internal", "cli", "nodeclass", "testdata", file)}, flags...)
	if cli.Run(r.t.Context(), args, nil, &out, r.t.Output()) != 0 {
		r.t.Fatal("import failed")
	}
	for document := range strings.SplitSeq(out.String(), "\n---\n") {
		if !strings.Contains(document, "\nkind: NodeGroup\n") {
			r.apply("%s", document)
			continue
		}
		group := &v1alpha1.NodeGroup{}
		check(sandbox.DecodeGroup([]byte(document), group))
		point(&group.Spec.Provider)
		check(r.Client.Create(r.t.Context(), group))
	}
}
