package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli"
	"github.com/managednode/operator/internal/cli/plan"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

var _ = Describe("The kubectl plugin", func() {
	const (
		pooled = "networks: [{network: VM Network, pools: [{from: 10.0.0.101, to: 10.0.0.120, prefixLength: 24}]}]"
		reader = "plugin-reader"
	)
	type outcome struct {
		Code     int
		Out, Err string
	}
	run := func(stdin string, args ...string) outcome {
		var out, errs bytes.Buffer
		code := cli.Run(ctx, append(args, "--kubeconfig", cluster.Kubeconfig), strings.NewReader(stdin), &out, &errs)
		fmt.Fprintf(GinkgoWriter, "$ kubectl managednode %s\n%s%s", strings.Join(args, " "), &out, &errs)
		return outcome{code, out.String(), errs.String()}
	}
	// preview runs as someone who can write nothing, and read no Secret.
	preview := func(stdin string, code int, args ...string) map[string]plan.Item {
		GinkgoHelper()
		args = append([]string{"plan", "--as", reader}, args...)
		Expect(run(stdin, args...).Code).To(Equal(code))
		var result plan.Result
		Expect(json.Unmarshal([]byte(run(stdin, append(args, "-o", "json")...).Out), &result)).To(Succeed())
		items := map[string]plan.Item{}
		for _, item := range result.Items {
			items[item.Name] = item
		}
		return items
	}
	manifest := func(kind, name, spec string) string {
		return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", v1alpha1.GroupVersion, kind, name, spec)
	}
	node := func(name string, spec ...string) string {
		return manifest("ManagedNode", name, "{"+strings.Join(append(spec, "nodegroup: lab"), ", ")+"}")
	}
	group := func(spec ...string) string {
		return manifest("NodeGroup", "lab", string(must(json.Marshal(newGroup(spec...).Spec))))
	}
	kubectlApply := func(text string) { must(cluster.Kubectl(ctx, text, "apply", "--filename", "-")) }

	BeforeEach(func() {
		name := metav1.ObjectMeta{Name: reader}
		DeferCleanup(remove, create(&rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{v1alpha1.Group}, Resources: []string{"managednodes", "nodegroups"}, Verbs: []string{"list"}},
			{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"list"}},
			{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{"cluster-info", "kube-root-ca.crt"}, Verbs: []string{"get"}},
		}}))
		DeferCleanup(remove, create(&rbacv1.ClusterRoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: reader}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: reader}},
		}))
		Eventually(func() int { return run("", "plan", "--as", reader).Code }).Should(BeZero())
	})

	It("predicts the nodes that the operator creates and refuses, and writes nothing", func() {
		startOperator()
		files := []string{
			group(pooled, "limits: {total: {nodes: 2}}", "cloudInit: 'password: hunter2'"), node("a", "vcpus: 4"), node("b"), node("c"),
		}
		all := strings.Join(files, "")
		items := preview(all, 1, "-f", "-", "--cloud-init")
		Expect(items["a"].CloudInit.UserData).To(And(ContainSubstring("token: MASKED"), Not(ContainSubstring("hunter2"))))
		Expect(items["a"].Notes).To(ContainElement(ContainSubstring("the NodeGroup's cloudInit")))
		Expect(preview(all, 1, "-f", "-", "--show-user-text")["a"].CloudInit.UserData).To(ContainSubstring("password: hunter2"))
		Expect(items["a"].CloudInit.Metadata).To(ContainSubstring("10.0.0.101/24"))
		Expect(gone(newGroup())()).To(BeTrue())
		preview(files[0]+files[1], 2, "-f", "-", "--detailed-exitcode")

		kubectlApply(files[0])
		for i, name := range []string{"a", "b"} {
			kubectlApply(files[1+i])
			settle(newNode(name))
			status, machine := get(newNode(name)).Status, items[name].Machine
			Expect(items[name].Verdict).To(Equal(plan.Create))
			Expect(status.PoolAddresses).To(ConsistOf(HaveField("Address", machine.Addresses[0].Address)))
			Expect(status.Size.VCPUs).To(Equal(machine.VCPUs))
		}
		kubectlApply(files[3])
		Eventually(latest(newNode("c"))).Should(beStalled(items["c"].Reason, items["c"].Refusals...))
		Expect(preview(files[0]+files[1]+files[2], 0, "-f", "-", "--detailed-exitcode")).To(HaveEach(HaveField("Verdict", plan.Unchanged)))
		Expect(run("", "status", "c").Out).To(MatchRegexp(`c +lab +Failed +\S+ +0/3 LimitReached +LimitReached: .*limits.total.nodes`))
	})

	It("predicts an update, and approves it", func() {
		o := startOperator()
		kubectlApply(group() + node("a", "labels: [tier=db]"))
		mn := newNode("a")
		settle(mn)
		Expect(run("", "update", "a")).To(And(HaveField("Code", 0), HaveField("Out", ContainSubstring("no update"))))
		Expect(preview(node("a"), 0, "-f", "-")["a"]).To(And(HaveField("Verdict", plan.Relabel), HaveField("NodeChanges", ConsistOf(`label tier: "db" -> unset`))))
		Expect(preview(node("a", "nodeName: b"), 1, "-f", "-")["a"].Refusals).To(ConsistOf(ContainSubstring("standard input:5: spec: nodeName is immutable")))
		Expect(preview(group("domain: example.com"), 1, "-f", "-", "--fail-on-disruption")["a"].Verdict).To(Equal(plan.Replace))
		Expect(preview(group()+node("renamed"), 1, "-f", "-", "--prune", "--fail-on-disruption=automatic")["a"].Verdict).To(Equal(plan.Delete))

		bigger := node("a", "vcpus: 4")
		predicted := preview(bigger, 0, "-f", "-", "--fail-on-disruption=automatic")["a"].Update
		Expect(predicted.Runs).To(Equal(plan.OnApproval))
		o.stop()
		kubectlApply(bigger)
		Expect(run("", "update", "a", "--yes")).To(And(HaveField("Code", 1), HaveField("Err", ContainSubstring("stale"))))
		startOperator()
		Eventually(latest(mn)).Should(HaveField("Status.Update", Equal(&v1alpha1.Update{
			ID: predicted.ID, Action: predicted.Action, Differences: predicted.Differences,
			Parts: []v1alpha1.UpdatePart{{ID: predicted.ID, Action: predicted.Action, Differences: predicted.Differences}},
		})))
		Expect(run("", "status").Out).To(MatchRegexp(`a +lab +Ready +\S+ +3/3 NodeReady +DiffersFromSpec: .*vcpus: 2 -> 4`))
		Expect(run("", "update", "a").Code).To(Equal(1))
		Expect(run("", "update", "a", "--dry-run", "-o", "yaml").Out).To(ContainSubstring("approved: false"))
		Expect(get(mn).Annotations).NotTo(HaveKey(v1alpha1.ApproveUpdateAnnotation))
		Expect(run("y\n", "update", "a")).To(And(HaveField("Code", 0), HaveField("Out", ContainSubstring("vcpus: 2 -> 4"))))
		Eventually(latest(mn)).Should(And(beReady(), HaveField("Status.Size.VCPUs", int32(4)), HaveField("Status.Operation", BeNil())))

		By("refusing to approve the replacement of a protected machine")
		kubectlApply(node("a", "vcpus: 4", "deletionProtection: true", "networks: [{network: VM Network, nic: eth9}]"))
		Eventually(latest(mn)).Should(HaveField("Status.Update", Not(BeNil())))
		Expect(run("", "update", "a", "--yes")).To(And(HaveField("Code", 1), HaveField("Err", ContainSubstring("deletionProtection"))))
	})

	It("follows a node from its creation to its deletion, and completes its name", func() {
		create(newGroup())
		mn, out, done := create(newNode("a")), gbytes.NewBuffer(), make(chan int, 1)
		watchCtx, cancel := context.WithCancel(ctx)
		DeferCleanup(cancel)
		go func() {
			done <- cli.Run(watchCtx, []string{"status", "--watch", "--kubeconfig", cluster.Kubeconfig}, nil, out, GinkgoWriter)
		}()
		Eventually(out).Should(gbytes.Say(`a +lab +Unknown .*NotObserved`))
		startOperator()
		Eventually(out).Should(gbytes.Say(`(?s)Provisioning.*Ready +\S+ +3/3`))
		var names bytes.Buffer
		Expect(cli.Run(ctx, []string{"__complete", "--kubeconfig", cluster.Kubeconfig, "update", ""}, nil, &names, GinkgoWriter)).To(BeZero())
		Expect(names.String()).To(HavePrefix("a\n"))
		deleteAll(mn)
		Eventually(out).Should(gbytes.Say("Deleted"))
		cancel()
		Eventually(done).Should(Receive(BeZero()))
		GinkgoWriter.Print(string(out.Contents()))
		Expect(run("", "status", "a").Code).To(Equal(1))
	})

	It("imports a config, checks the predecessor's cluster with it, and predicts the adoption", func() {
		config := filepath.Join(GinkgoT().TempDir(), "config.json")
		Expect(os.WriteFile(config, fmt.Appendf(nil, `{
			"distribution": "kubeadm", "maxNode": 9, "use-controller-manager": false,
			"vmware": {"lab": {
				"url": %q, "uid": %q, "password": %q, "insecure": true, "dc": %q, "datastore": %q, "resource-pool": %q, "vmFolder": %q, "template-name": %q,
				"network": {"interfaces": [{"network": %q, "primary": true, "address": "10.0.0.100", "netmask": "255.255.255.0",},]},
			}},
		}`, vc.URL(), vcenter.Username, vcenter.Password, vcenter.Datacenter, vcenter.Datastore, vcenter.Pool, vcenter.Folder, vcenter.Template, vcenter.StandardNetwork), 0o600)).To(Succeed())
		var imported bytes.Buffer
		Expect(cli.Run(ctx, []string{"import", config}, nil, &imported, GinkgoWriter)).To(BeZero())

		DeferCleanup(cluster.InstallCRDs, ctx)
		must(cluster.Kubectl(ctx, "", "replace", "--filename", *predecessorCRD))
		must(cluster.Kubectl(ctx, "", "delete", "crd", "nodegroups."+v1alpha1.Group))
		healthy, failed := legacy("healthy", 2, "lab-managed-01"), legacy("failed", 3, "lab-managed-01")
		moved := legacy("moved", 2, "lab-managed-02", "networks: [{network: VM Network, address: 10.0.0.50}]")
		for i, mn := range []*v1alpha1.ManagedNode{healthy, moved} {
			vm, _ := untaggedNode(mn.Status.NodeName, vcenter.Folder, 1+i, ownedBy(mn))
			edit(mn, func(mn *v1alpha1.ManagedNode) { mn.Spec.VCPUs, mn.Spec.MemorySizeInMb = vm.CPUs, vm.MemoryMiB })
		}
		Expect(preview("", 1)).To(HaveEach(HaveField("Reason", v1alpha1.ReasonGroupNotFound)))
		items := preview(imported.String()+node("new"), 1, "--all", "-f", "-")
		Expect(items["healthy"]).To(And(HaveField("Verdict", plan.Adopt), HaveField("Update", BeNil()), HaveField("Machine.NodeName", "lab-managed-01")))
		Expect(items["moved"]).To(And(HaveField("Verdict", plan.Adopt), HaveField("Update.Runs", plan.OnApproval)))

		Expect(cluster.InstallCRDs(ctx)).To(Succeed())
		kubectlApply(imported.String())
		startManager()
		Eventually(latest(healthy)).Should(And(beReady(), HaveField("Status.Update", BeNil())))
		Eventually(latest(moved)).Should(And(beReady(), HaveField("Status.Update", HaveValue(HaveField("Differences", items["moved"].Update.Differences)))))
		Eventually(latest(failed)).Should(beStalled(items["failed"].Reason))
		Expect(readyNode("new").Status.PoolAddresses).To(ConsistOf(HaveField("Address", items["new"].Machine.Addresses[0].Address)))
	})
})
