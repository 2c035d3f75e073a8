package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/controllers"
	"github.com/managednode/operator/internal/cluster/clusterid"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func crdOf(plural string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: plural + "." + v1alpha1.Group}}
}

// awaitNextSecond returns once the API server would give a later timestamp than t, since it counts in whole seconds.
func awaitNextSecond(t metav1.Time) {
	Eventually(time.Now).Should(BeTemporally(">", t.Add(time.Second)))
}

var _ = Describe("Uninstalling", func() {
	var (
		op                 *operator
		mn                 *v1alpha1.ManagedNode
		before             []vcenter.VM
		nodesCRD, groupCRD = crdOf("managednodes"), crdOf("nodegroups")
		namespace          = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sandbox.Namespace}}
	)
	deleting := HaveField("DeletionTimestamp", Not(BeNil()))
	restoreNamespace := func() {
		if get(namespace).DeletionTimestamp != nil {
			Expect(cluster.FinishNamespaceDeletion(ctx)).To(Succeed())
			create(namespace.DeepCopy())
			Eventually(func() error { return k8s.Create(ctx, sandbox.Credentials()) }).Should(Succeed())
		}
	}
	// strip is what people do to a CRD that is stuck in Terminating.
	strip := func(crd *apiextensionsv1.CustomResourceDefinition) {
		edit(crd, func(c *apiextensionsv1.CustomResourceDefinition) { c.Finalizers = nil })
		Eventually(gone(crd)).Should(BeTrue())
	}
	install := func() {
		Expect(cluster.InstallCRDs(ctx)).To(Succeed())
		Eventually(k8s.List).WithArguments(ctx, &v1alpha1.ManagedNodeList{}).Should(Succeed())
		Eventually(k8s.List).WithArguments(ctx, &v1alpha1.NodeGroupList{}).Should(Succeed())
	}
	// expectReadopted applies the manifests until they stick, as GitOps does.
	expectReadopted := func() {
		GinkgoHelper()
		Eventually(func(g Gomega) {
			for _, obj := range []client.Object{newGroup(), newNode("a")} {
				g.Expect(client.IgnoreAlreadyExists(k8s.Create(ctx, obj))).To(Succeed())
				g.Expect(k8s.Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
				g.Expect(obj).To(And(Not(deleting), beReady()))
			}
		}).Should(Succeed())
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(vc.VMs()).To(Equal(before))
		Expect(get(nodeOf(mn)).Spec.Unschedulable).To(BeFalse())

		awaitNextSecond(get(namespace).CreationTimestamp)
		deleteAll(newNode("a"))
		Eventually(gone(mn)).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
	}

	BeforeEach(func() {
		DeferCleanup(restoreNamespace)
		DeferCleanup(install)
		create(newGroup())
		op = startOperator()
		mn = readyNode("a")
		awaitNextSecond(mn.CreationTimestamp)
		before = vc.VMs()
		vc.ResetCalls()
	})

	DescribeTable("by deleting CRDs while the operator runs costs no machine", func(crds ...*apiextensionsv1.CustomResourceDefinition) {
		for _, crd := range crds {
			deleteAll(crd)
			Eventually(gone(crd)).Should(BeTrue())
		}
		op.stop()
		install()
		startOperator()
		expectReadopted()
	}, Entry("the groups' alone", groupCRD), Entry("the groups' first", groupCRD, nodesCRD), Entry("the nodes' first", nodesCRD, groupCRD))

	It("after the operator has gone is finished by the next one", func() {
		op.stop()
		deleteAll(nodesCRD, groupCRD)
		Eventually(latest(mn)).Should(deleting)
		op = startOperator()
		Eventually(gone(nodesCRD)).Should(BeTrue())
		Eventually(gone(groupCRD)).Should(BeTrue())
		op.stop()
		install()
		startOperator()
		expectReadopted()
	})

	It("costs no machine if the CRDs' finalizers are stripped, and the objects come back marked for deletion", func() {
		op.stop()
		deleteAll(nodesCRD, groupCRD)
		Eventually(latest(mn)).Should(deleting)
		Eventually(latest(newGroup())).Should(deleting)
		strip(nodesCRD)
		strip(groupCRD)
		install()
		Eventually(latest(mn)).Should(deleting)
		startOperator()
		expectReadopted()
	})

	DescribeTable("by deleting the namespace, and the nodes with it, costs no machine", func(running bool) {
		if !running {
			op.stop()
		}
		deleteAll(namespace, mn)
		if running {
			Eventually(gone(mn)).Should(BeTrue())
			op.stop()
		}
		restoreNamespace()
		startOperator()
		expectReadopted()
	}, Entry("while the operator runs", true), Entry("after it has gone", false))

	It("loses the stored cluster id, which the next operator finds on the Nodes", func() {
		op.stop()
		deleteAll(namespace)
		restoreNamespace()
		startOperator(func(o *controllers.Options) { o.ClusterID = "" })
		stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: clusterid.ConfigMapName}}
		DeferCleanup(remove, stored)
		Eventually(latest(stored)).Should(HaveField("Data", HaveKeyWithValue(clusterid.Key, clusterID)))
		expectReadopted()
	})

	It("does not leak a machine whose deletion had begun before", func() {
		app := runPod("app", mn, lingering)
		deleteAll(mn)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonDraining, "default/app"))
		deleteAll(nodesCRD)
		edit(app, stopLingering)
		Eventually(overTime(time.Second, gone(nodesCRD))).Should(BeTrue())
		Expect(vc.VMs()).To(BeEmpty())
	})
})
