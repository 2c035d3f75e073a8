//go:build release

package release

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
)

// expectProtectedRenames needs the admission policies, and a protected ManagedNode db-01, which deleteNode deletes in a dry run.
func expectProtectedRenames(deleteNode func() error) {
	GinkgoHelper()
	apply := func(kind, name, spec string) {
		must(cluster.Kubectl(ctx, "{apiVersion: "+v1alpha1.GroupVersion.String()+", kind: "+kind+", metadata: {name: "+name+"}, spec: {"+spec+"}}", "apply", "--filename=-"))
	}
	apply("ManagedNode", "renamed", "nodegroup: lab, movedFrom: db-01")
	Eventually(deleteNode).Should(Succeed())
	kubectl("delete", "managednode/renamed")
	Eventually(deleteNode).ShouldNot(Succeed())

	// Its group does not exist, so the set's member gets no machine.
	const template = "template: {spec: {nodegroup: none, deletionProtection: true}}"
	deleteSet := func(flags ...string) error {
		_, err := cluster.Kubectl(ctx, "", append([]string{"delete", "managednodeset/first", "--dry-run=server"}, flags...)...)
		return err
	}
	apply("ManagedNodeSet", "first", template)
	Eventually(deleteSet).Should(MatchError(ContainSubstring("spec.template.spec.deletionProtection is set")))
	Expect(deleteSet("--cascade=orphan")).To(Succeed())
	apply("ManagedNodeSet", "second", "movedFrom: first, template: {spec: {nodegroup: none}}")
	Eventually(deleteSet).Should(Succeed())
	kubectl("delete", "managednodeset/first", "--timeout=30s")
	kubectl("delete", "managednodeset/second", "--timeout=30s")
}
