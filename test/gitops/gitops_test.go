//go:build gitops

package gitops

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/iaas"
)

const (
	group, set, db = "nodegroup/lab", "managednodeset/worker", "managednode/db-01"
	dbFile         = "lab/db-01.yaml"
	dbResource     = "  - " + dbFile + "\n"
)

func fields(kinds, path string) []string {
	return strings.Fields(kubectl("get", kinds, "--output=jsonpath={.items[*]"+path+"}"))
}

func names() []string { return fields("managednodes", ".metadata.name") }

func phases() []string { return fields("managednodes", ".status.phase") }

var _ = Describe("The example repository", Ordered, func() {
	var (
		repo     *flux
		health   func(object string) string
		machines []iaas.Machine
	)
	BeforeAll(func() {
		repo, health = startFlux(), argoCD()
		repo.edit("kustomization.yaml", "resources:", fmt.Sprintf(
			"patches: [{target: {kind: NodeGroup}, patch: '- {op: replace, path: /spec/provider, value: %s}'}]\nresources:", must(json.Marshal(cloud.Provider()))))
		repo.commit()
	})

	It("is applied, and is not Ready until its nodes are", func() {
		boot := fleet.Hold(guest.BeforeBoot)
		kubectl("apply", "--filename", filepath.Join(example, "flux", "nodes.yaml"))
		Eventually(phases).Should(And(HaveLen(4), HaveEach("Joining")))
		// Flux looks at the objects every five seconds.
		Consistently(repo.result, "7s").Should(HavePrefix("Unknown Progressing"))
		Expect([]string{health(group), health(set), health(db)}).To(HaveExactElements("Healthy", "Progressing", "Progressing"))

		boot()
		Eventually(repo.result).Should(HavePrefix("True"))
		Expect(phases()).To(And(HaveLen(4), HaveEach("Ready")))
		Expect([]string{health(group), health(set), health(db)}).To(HaveEach("Healthy"))
		machines = cloud.Machines()
	})

	It("shows no drift at rest", func() {
		const kinds = "nodegroups,managednodesets,managednodes"
		before := fields(kinds, ".metadata.resourceVersion")
		Expect(repo.log.Clear()).To(Succeed())
		repo.reconcile()
		repo.reconcile()
		Expect(repo.result()).To(HavePrefix("True"))
		Expect(string(repo.log.Contents())).To(And(ContainSubstring(`"ManagedNodeSet/worker":"unchanged"`), Not(MatchRegexp(`":"(configured|created|deleted)"`))))
		Expect(fields(kinds, ".metadata.resourceVersion")).To(Equal(before))
	})

	DescribeTable("fails on a refused edit, and recovers when that is reverted", func(file, from, to, failure, object, argo string) {
		revert := repo.edit(file, from, to)
		repo.commit()
		Eventually(repo.result).Should(MatchRegexp(failure))
		Expect(health(object)).To(Equal(argo))
		revert()
		repo.land()
		Expect(health(object)).To(Equal("Healthy"))
		Expect(cloud.Machines()).To(ConsistOf(machines))
	},
		Entry("that the API server refuses", dbFile, "vcpus: 4", "vcpus: -4", `^False .*spec.vcpus`, db, "Healthy"),
		Entry("to a node", dbFile, "vcpus: 4", "machineType: unknown", `^False HealthCheckFailed.*ManagedNode/db-01`, db, "Degraded"),
		Entry("to a set", "lab/workers.yaml", "vcpus: 4", "machineType: unknown", `^False HealthCheckFailed.*ManagedNodeSet/worker`, set, "Degraded"),
		Entry("to a group", "lab/nodegroup.yaml", "VM Network", "No Network", `^False HealthCheckFailed.*NodeGroup/lab`, group, "Degraded"),
	)

	It("shows a paused node as Suspended", func() {
		revert := repo.edit(dbFile, "metadata:", "metadata:\n  annotations: {"+v1alpha1.PausedAnnotation+`: "true"}`)
		repo.land()
		Eventually(health).WithArguments(db).Should(Equal("Suspended"))
		revert()
		repo.land()
	})

	It("prunes a node whose file is removed", func() {
		repo.write("lab/extra.yaml", "---\n{apiVersion: "+v1alpha1.GroupVersion.String()+", kind: ManagedNode, metadata: {name: extra}, spec: {nodegroup: lab}}")
		revert := repo.edit("kustomization.yaml", dbResource, dbResource+"  - lab/extra.yaml\n")
		repo.land()
		Expect(cloud.Machines()).To(HaveLen(len(machines) + 1))
		revert()
		repo.land()
		Eventually(names).ShouldNot(ContainElement("extra"))
		Expect(cloud.Machines()).To(ConsistOf(machines))
		Expect(fields("nodes", ".metadata.name")).NotTo(ContainElement("extra"))
	})

	It("spares a protected node whose file is removed", func() {
		revert := repo.edit("kustomization.yaml", dbResource, "")
		repo.commit()
		Eventually(repo.result).Should(MatchRegexp(`^False PruneFailed.*spec.deletionProtection is set`))
		Expect(fields("managednodes", ".metadata.deletionTimestamp")).To(BeEmpty())
		revert()
		repo.land()
		Expect(cloud.Machines()).To(ConsistOf(machines))
	})

	It("renames a protected node and a set, which keep their machines and their Nodes", func() {
		nodes := fields("nodes", ".metadata.uid")
		repo.edit(dbFile, "name: db-01\nspec:", "name: postgres-01\nspec:\n  movedFrom: db-01")
		repo.edit("lab/workers.yaml", "name: worker\nspec:", "name: web\nspec:\n  movedFrom: worker")
		repo.land()
		Eventually(names).Should(ConsistOf("postgres-01", "web-0", "web-1", "web-2"))
		Expect(phases()).To(HaveEach("Ready"))
		Expect(cloud.Machines()).To(ConsistOf(machines))
		Expect(fields("nodes", ".metadata.uid")).To(Equal(nodes))
		Expect(fields("nodes", ".spec.unschedulable")).To(BeEmpty())
	})

	It("keeps the nodes when its Kustomization is deleted", func() {
		kubectl("delete", inFluxSystem, "kustomization/nodes", "--timeout=1m")
		Expect(names()).To(HaveLen(4))
		Expect(fields("nodegroups,managednodesets,managednodes", ".metadata.deletionTimestamp")).To(BeEmpty())
	})
})
