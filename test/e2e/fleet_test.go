package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/cli"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

func kubectl(stdin string, args ...string) string {
	GinkgoHelper()
	return must(cluster.Kubectl(ctx, stdin, args...))
}

func manifestOf(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", v1alpha1.GroupVersion, kind, name, spec)
}

func groupManifest(spec ...string) string {
	return manifestOf("NodeGroup", "lab", string(must(json.Marshal(newGroup(spec...).Spec))))
}

// runPlugin returns the exit code, and all that the plugin has printed. The operator's clock does not jump meanwhile.
func runPlugin(stdin string, args ...string) (int, string) {
	var out bytes.Buffer
	code := cli.Run(ctx, append(args, "--kubeconfig", cluster.Kubeconfig), strings.NewReader(stdin), &out, &out)
	fmt.Fprintf(GinkgoWriter, "$ kubectl managednode %s\n%s", strings.Join(args, " "), &out)
	return code, out.String()
}

func expectPlugin(code int, stdin string, args ...string) string {
	GinkgoHelper()
	got, out := runPlugin(stdin, args...)
	Expect(got).To(Equal(code), out)
	return out
}

// clonedNames returns the names of the VMs that have been cloned since the calls were reset, in order.
func clonedNames() (names []string) {
	for _, clone := range vc.Clones() {
		names = append(names, clone.Name)
	}
	return names
}

func workerNames(from, to int) (names []string) {
	for i := from; i <= to; i++ {
		names = append(names, fmt.Sprint("worker-", i))
	}
	return names
}

var _ = Describe("A fleet in Git", func() {
	set := &v1alpha1.ManagedNodeSet{ObjectMeta: metav1.ObjectMeta{Name: "worker"}}

	It("is created, rolled out inside a window, halted, reverted and scaled down, with kubectl and the plugin", func() {
		opens := clock.Now().Add(3 * time.Hour).In(must(time.LoadLocation("Asia/Kathmandu"))).Truncate(time.Minute)
		withImage := func(template string) string {
			return groupManifest("updatePolicy: Replace", "provider: {vsphere: {template: "+template+"}}", "timeouts: {join: 5m}",
				fmt.Sprintf(`rollout: {minReady: 0s, windows: [{schedule: "%d %d * * *", duration: 4h, timeZone: Asia/Kathmandu}]}`, opens.Minute(), opens.Hour()))
		}
		follow := func() (*gbytes.Buffer, chan int) {
			out, code := gbytes.NewBuffer(), make(chan int, 1)
			go func() {
				code <- cli.Run(ctx, []string{"rollout", "status", "lab", "--timeout=2m", "--kubeconfig", cluster.Kubeconfig}, nil, out, out)
			}()
			return out, code
		}
		group := newGroup()
		for _, template := range []string{"second", "broken"} {
			Expect(vc.AddTemplate(ctx, template)).To(Succeed())
		}
		startOperator()

		By("creating a set of ten")
		files := withImage(vcenter.Template) + manifestOf("ManagedNodeSet", "worker", "{replicas: 10, template: {spec: {nodegroup: lab}}}")
		Expect(expectPlugin(0, files, "plan", "-f", "-")).To(And(ContainSubstring("ManagedNode worker-9: create"), ContainSubstring("Plan: 12 create.")))
		kubectl(files, "apply", "--server-side", "--filename=-")
		kubectl("", "wait", "--for=condition=Ready", "managednodeset/worker", "--timeout=90s")
		Expect([]string{string(health(get(set))), argoHealth(get(set))}).To(HaveExactElements("Current", "Healthy"))
		Expect(kubectl("", "get", "mns")).To(MatchRegexp(`worker +lab +10 +10 +10 +10 `))
		Eventually(kubectl).WithArguments("", "get", "nodegroups").Should(MatchRegexp(`NODES +READY-NODES +UP-TO-DATE +UPDATING +ROLLOUT +AGE\nlab +True +Resolved +10 +10 +10 +0 +Complete `))
		for _, name := range workerNames(0, 9) {
			settle(newNode(name))
		}

		By("changing the image outside the window")
		Expect(expectPlugin(0, withImage("second"), "plan", "-f", "-")).To(And(
			ContainSubstring("provider.vsphere.template: node-template -> second"), ContainSubstring("worker-0: replace (runs by itself) [destroys data]"), ContainSubstring("next window")))
		vc.ResetCalls()
		kubectl(withImage("second"), "apply", "--server-side", "--filename=-")
		out, code := follow()
		Eventually(out).Should(gbytes.Say("0 of 10 nodes are up to date. WaitingForWindow: The next window opens on " + opens.Format("Mon 2006-01-02 15:04")))
		Expect(kubectl("", "get", "mn", "worker-3")).To(MatchRegexp(`VERSION +PENDING +AGE\nworker-3 .* v1\.\d+\.\d+ +Replace `))
		Eventually(latest(group)).Should(HaveField("Status.Rollout", And(HaveField("State", v1alpha1.RolloutWaitingForWindow), HaveField("NextWindow.Time", BeTemporally("==", opens)))))
		pass(time.Until(opens)-20*time.Minute, 10*time.Minute)
		Consistently(vc.ChangesMade).Should(BeEmpty())
		Expect(health(get(set))).To(Equal(kstatus.CurrentStatus))

		By("rolling out inside it, in order")
		tick(opens.Sub(clock.Now()))
		Eventually(code, 2*time.Minute).Should(Receive(BeZero()))
		Expect(string(out.Contents())).To(And(ContainSubstring("Progressing: Updating worker-"), HaveSuffix("10 of 10 nodes are up to date. Complete: No update is due\n")))
		Expect(clonedNames()).To(Equal(workerNames(0, 9)))
		Eventually(eventsOf(group)).Should(ContainElements(HavePrefix("RolloutStarted"), "RolloutEnded: The rollout has ended. 10 of 10 nodes are up to date"))

		By("halting on a node that does not come up")
		release := fleet.Hold(guest.BeforeRegistration)
		vc.ResetCalls()
		kubectl(withImage("broken"), "apply", "--server-side", "--filename=-")
		out, code = follow()
		Eventually(latest(newNode("worker-0"))).Should(waitFor(v1alpha1.ReasonWaitingForNode))
		tick(6 * time.Minute)
		Eventually(code).Should(Receive(Equal(1)))
		Expect(out).To(gbytes.Say(`(?s)Halted: The update of worker-0 has failed.*worker-0 has failed: .*error: the rollout of lab is halted`))
		Expect(clonedNames()).To(Equal([]string{"worker-0"}))
		Eventually(eventsOf(group)).Should(ContainElement(HavePrefix("RolloutHalted: The update of worker-0")))
		Eventually(latest(set)).Should(And(WithTransform(health, Equal(kstatus.FailedStatus)), WithTransform(argoHealth, Equal("Degraded"))))

		By("reverting, after the window has closed")
		tick(4 * time.Hour)
		kubectl(withImage("second"), "apply", "--server-side", "--filename=-")
		out, code = follow()
		Eventually(clonedNames).Should(HaveLen(2))
		release()
		Eventually(code).Should(Receive(BeZero()), func() string { return string(out.Contents()) })
		Expect(clonedNames()).To(Equal([]string{"worker-0", "worker-0"}))

		By("scaling down, the highest first and one at a time")
		pod := runPod("app", newNode("worker-9"), lingering)
		kubectl("", "scale", "managednodeset/worker", "--replicas=7")
		Eventually(latest(newNode("worker-9"))).Should(HaveField("Status.Phase", v1alpha1.PhaseDraining))
		Consistently(current(newNode("worker-8"))).Should(HaveField("DeletionTimestamp", BeNil()))
		edit(pod, stopLingering)
		Eventually(overTime(time.Second, current(set))).Should(And(beReady(), HaveField("Status.Replicas", BeEquivalentTo(7))))
		Expect(slices.DeleteFunc(eventsOf(set)(), func(e string) bool { return !strings.HasPrefix(e, "ScalingDown") })).To(HaveExactElements(HaveSuffix("-9"), HaveSuffix("-8"), HaveSuffix("-7")))
		Expect(vc.VMs()).To(HaveLen(7))
	})

	It("is paused, approved with one answer, and resumed", func() {
		create(newGroup("rollout: {minReady: 0s}"))
		startOperator()
		nodes := []*v1alpha1.ManagedNode{readyNode("n-10"), readyNode("n-2"), readyNode("n-1"), readyNode("safe", "deletionProtection: true")}
		edit(nodes[1], func(m *v1alpha1.ManagedNode) { m.Labels = map[string]string{"tier": "db"} })
		expectPlugin(0, "", "rollout", "pause", "lab")
		setDomain(newGroup(), "example.test")
		for _, mn := range nodes {
			Eventually(latest(mn)).Should(haveUpdate(v1alpha1.ActionReplace, "domain: unset -> example.test"))
		}
		vc.ResetCalls()
		Expect(expectPlugin(0, "", "update", "--selector", "tier=db", "--dry-run")).To(And(ContainSubstring("n-2: Replace"), Not(ContainSubstring("n-1"))))
		Expect(expectPlugin(1, "", "update", "n-1", "safe", "--yes")).To(ContainSubstring("safe cannot be replaced"))
		Expect(expectPlugin(1, "no\n", "update", "n-1", "n-2")).To(ContainSubstring("not approved"))
		Expect(get(nodes[2]).Annotations).To(BeEmpty())
		out := expectPlugin(0, "yes\n", "update", "--group", "lab")
		Expect(strings.Count(out, "[y/N]")).To(Equal(1))
		Expect(out).To(And(ContainSubstring("3 nodes (Replace for 3)"), ContainSubstring("skipped: the machine of safe")))

		Eventually(latest(nodes[2])).Should(beOutOfDate(v1alpha1.ReasonPaused))
		Expect(expectPlugin(1, "", "rollout", "status", "lab", "--timeout=500ms")).To(And(ContainSubstring("Paused"), ContainSubstring("has not ended")))
		Expect(vc.ChangesMade()).To(BeEmpty())
		expectPlugin(0, "", "rollout", "resume", "lab")
		Eventually(clonedNames).Should(Equal([]string{"n-1", "n-2", "n-10"}))
	})

	It("goes past a node that cannot be updated", func() {
		create(newGroup("updatePolicy: InPlace", "rollout: {minReady: 0s}", "machineTypes: [{name: m, vcpus: 2}]", "limits: {total: {vcpus: 8}}"))
		startOperator()
		first, second := readyNode("a"), readyNode("b")
		setCPUs(first, 16)
		setCPUs(second, 4)
		becomes(second, haveCPUs(4))
		becomes(first, beStalled(v1alpha1.ReasonLimitReached))
		Expect(expectPlugin(1, "", "rollout", "status", "lab")).To(ContainSubstring("Stalled"))
	})

	It("reports a rebuilt template, and replaces nothing without approval", func() {
		create(newGroup("updatePolicy: Replace"))
		startOperator()
		old := readyNode("old")
		vc.Rename(must(must(vc.Finder(ctx)).VirtualMachine(ctx, vcenter.Template)), "retired")
		Expect(vc.AddTemplate(ctx, vcenter.Template)).To(Succeed())
		fresh := readyNode("fresh")
		vc.ResetCalls()
		Eventually(overTime(time.Minute, current(old))).Should(And(beReady(), beOutOfDate(v1alpha1.ReasonDiffersFromSpec, "provider.vsphere.template: node-template (vm-")))
		pass(time.Hour, 10*time.Minute)
		Expect(vc.ChangesMade()).To(BeEmpty())
		Expect(get(fresh)).To(beUpToDate())
		Expect(expectPlugin(0, "", "plan")).To(ContainSubstring("old: replace (needs approval)"))
		approve(old)
		becomes(old, beUpToDate(), haveEnded(1))
	})
})
