//go:build release

package release

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
)

// expectAppliedPolicies needs the ManagedNode db-01, and the manager as install.yaml runs it.
func expectAppliedPolicies() {
	GinkgoHelper()
	crd := kubectl("get", "crd/managednodes."+v1alpha1.Group, "--output=jsonpath={.metadata.uid}")
	Eventually(func() []string {
		return strings.Fields(kubectl("get", "validatingadmissionpolicies,validatingadmissionpolicybindings", "--output=jsonpath={.items[*].metadata.ownerReferences[*].uid}"))
	}).Should(And(HaveLen(6), HaveEach(crd)))
	Expect(can(operator, "create validatingadmissionpolicies/other")).To(BeFalse())

	kubectl("patch", "managednode/db-01", "--type=merge", `--patch={"spec":{"deletionProtection":true}}`)
	Eventually(func() error {
		_, err := cluster.Kubectl(ctx, "", "delete", "managednode/db-01", "--dry-run=server")
		return err
	}).Should(MatchError(ContainSubstring("spec.deletionProtection is set")))
	kubectl("patch", "managednode/db-01", "--type=merge", `--patch={"spec":{"deletionProtection":false}}`)
}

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
