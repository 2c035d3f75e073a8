package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers/all"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/aws"
	"github.com/managednode/operator/test/sandbox/bizfly"
	"github.com/managednode/operator/test/sandbox/huawei"
	"github.com/managednode/operator/test/sandbox/iaas"
	"github.com/managednode/operator/test/sandbox/openstack"
)

// hosted is a public cloud, and a group for it that has not been created yet.
type hosted[C iaas.Cloud] struct {
	cloud C
	group *v1alpha1.NodeGroup
}

// host connects a fake, which must have nothing of ours when the spec ends.
func host[C iaas.Cloud](cloud C, provider v1alpha1.Provider, spec ...string) hosted[C] {
	GinkgoHelper()
	cloud.Connect(fleet.Hosted())
	DeferCleanup(func() {
		defer cloud.Close()
		Expect(cloud.Leftovers()).To(BeEmpty())
	})
	for _, secret := range sandbox.Secrets(cloud) {
		Expect(client.IgnoreAlreadyExists(k8s.Create(ctx, secret))).To(Succeed())
	}
	group := newGroup(spec...)
	group.Spec.Provider = provider
	if description, _ := all.Describe(provider); !description.NeedsBootstrap() {
		group.Spec.Bootstrap = nil
	}
	return hosted[C]{cloud, group}
}

func onBizfly(spec ...string) hosted[*bizfly.Server] {
	cloud := must(bizfly.Start())
	// The operator leaves a disk that no server ever had. Cleanups run last first, so this precedes the check for leaks.
	defer DeferCleanup(cloud.RemoveAbandonedVolumes)
	return host(cloud, cloud.Provider(), spec...)
}

func onBKE(spec ...string) hosted[*bizfly.Server] {
	cloud := must(bizfly.Start())
	defer DeferCleanup(cloud.RemoveAbandonedVolumes)
	return host(cloud, cloud.BKEProvider(), spec...)
}

func onCCE(spec ...string) hosted[*huawei.Server] {
	cloud := must(huawei.Start())
	return host(cloud, cloud.Provider(), spec...)
}

func onOpenStack(spec ...string) hosted[*openstack.Server] {
	cloud := must(openstack.Start())
	cloud.SetQuirks(openstack.Quirks{SoftDelete: true, IgnoresFilters: true})
	return host(cloud, cloud.Provider(), spec...)
}

func onEKS(spec ...string) hosted[*aws.Server] {
	cloud := must(aws.Start())
	return host(cloud, cloud.Provider(), spec...)
}

func onEC2(spec ...string) hosted[*aws.Server] {
	cloud := must(aws.Start())
	return host(cloud, cloud.SelfManagedProvider(), spec...)
}

// anyCloud hides which fake it is.
func anyCloud[C iaas.Cloud](start func(...string) hosted[C]) func() hosted[iaas.Cloud] {
	return func() hosted[iaas.Cloud] {
		h := start()
		return hosted[iaas.Cloud]{h.cloud, h.group}
	}
}

// joined creates a ManagedNode, and waits for Ready.
func joined(name string, spec ...string) *v1alpha1.ManagedNode {
	GinkgoHelper()
	mn := create(newNode(name, spec...))
	Eventually(latest(mn)).Should(beReady())
	return get(mn)
}

// registered names the Node that status speaks of.
func registered(mn *v1alpha1.ManagedNode) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: get(mn).Status.NodeName}}
}

// destroy deletes the nodes, and lets the time pass that this takes.
func destroy(nodes ...*v1alpha1.ManagedNode) {
	GinkgoHelper()
	for _, mn := range nodes {
		deleteAll(mn)
	}
	for _, mn := range nodes {
		Eventually(overTime(2*time.Second, gone(mn)), time.Minute).Should(BeTrue(), func() string { return get(mn).Status.Message })
	}
}
