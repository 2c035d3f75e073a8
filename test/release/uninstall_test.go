//go:build release

package release

import (
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/test/sandbox"
)

var _ = DescribeTable("Deleting what kubectl installed keeps the ManagedNodes, and installing again takes them back", func(source func() string, running bool) {
	const nodesCRD = "crd/managednodes.nodemanager.aldunelabs.com"
	startEnvironment(sandbox.VSphere)
	if !hasPolicies() {
		Skip("Without admission policies the CRDs are deleted, which test/e2e covers")
	}
	install := func() *sandbox.Manager {
		kubectl("apply", source())
		Expect(cluster.AwaitCRDs(ctx)).To(Succeed())
		Expect(cluster.AssumeOperator(ctx)).To(Succeed())
		Eventually(func() error { return cluster.Client.Create(ctx, sandbox.Credentials()) }).Should(Succeed())
		Expect(client.IgnoreAlreadyExists(cluster.Client.Create(ctx, must(sandbox.ExampleGroup(sandbox.VSphere, cloud))))).To(Succeed())
		return startManager(dist("manager-linux-*"))
	}
	deleteCRD := func() error {
		_, err := cluster.Kubectl(ctx, "", "delete", nodesCRD, "--dry-run=server")
		return err
	}
	manager := install()
	applyNodes()
	machines := cloud.Machines()
	// The API server looks for a policy's new kind every 30 seconds.
	Eventually(deleteCRD, "90s").Should(MatchError(ContainSubstring("ManagedNodes exist")))

	if !running {
		manager.Kill()
	}
	Expect(cluster.Kubectl(ctx, "", "delete", source(), "--wait=false")).Error().To(MatchError(ContainSubstring("ManagedNodes exist")))
	Expect(cluster.FinishNamespaceDeletion(ctx)).To(Succeed())
	manager.Kill()
	Expect(kubectl("get", "managednodes,nodegroups,crds", "--output=jsonpath={.items[*].metadata.deletionTimestamp}")).To(BeEmpty())
	Expect(cloud.Machines()).To(Equal(machines))

	Expect(logs.Clear()).To(Succeed())
	install()
	kubectl("patch", "managednode/web-01", "--type=merge", `--patch={"spec":{"labels":["served=again"]}}`)
	Eventually(kubectl).WithArguments("get", "nodes", "--selector=served=again", "--output=name").Should(Equal("node/web-01\n"))
	Expect(cloud.Machines()).To(Equal(machines))
	// A node that is deleted in the second in which the namespace was created counts as deleted before.
	var namespace corev1.Namespace
	Expect(cluster.Client.Get(ctx, client.ObjectKey{Name: sandbox.Namespace}, &namespace)).To(Succeed())
	Eventually(time.Now).Should(BeTemporally(">", namespace.CreationTimestamp.Add(time.Second)))
	deleteNodes()

	By("removing everything once no ManagedNode is left")
	Eventually(deleteCRD).Should(Succeed())
	Eventually(kubectl).WithArguments("get", "nodegroups", "--output=jsonpath={.items[*].metadata.finalizers}").Should(BeEmpty())
	kubectl("delete", source(), "--wait=false")
	Eventually(kubectl).WithArguments("get", "crds", "--output=name").Should(BeEmpty())
},
	Entry("install.yaml, while the operator runs", func() string { return "--filename=" + dist("install.yaml") }, true),
	Entry("config/default, after the operator has gone", func() string { return "--kustomize=" + filepath.Join(sandbox.Root(), "config", "default") }, false),
)
