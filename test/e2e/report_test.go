package e2e

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

const (
	// failingKubeadm is as careless with the token as a program can be.
	failingKubeadm = `seq 5000; grep -i token kubeadm.yaml; printf '\033[31merror execution phase kubelet-start\033[0m\n' >&2; exit 3`
	failure        = "Step kubeadm-join of the join exited with code 3"
)

// joinScript unpacks a VM's user data. It returns a function that runs its script in a
// real shell with the given kubeadm, and puts what the script reports into guestinfo.
func joinScript(vm vcenter.VM) func(kubeadm string) {
	written := must(guest.Files(must(vm.GuestInfo("userdata"))))
	return func(kubeadm string) {
		dir := GinkgoT().TempDir()
		files := map[string]string{"kubeadm": "#!/bin/sh\n" + kubeadm, "vmware-rpctool": "#!/bin/sh\necho \"$1\" >>rpc"}
		files["systemctl"], files["busctl"] = "#!/bin/sh\n", "#!/bin/sh\n"
		for path, content := range written {
			files[filepath.Base(path)] = content
		}
		for name, content := range files {
			Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700)).To(Succeed())
		}
		script := exec.CommandContext(ctx, "sh", filepath.Join(dir, "join.sh"))
		script.Env = []string{"PATH=" + dir + ":/usr/bin:/bin"}
		_ = script.Run() // How it ended is in what it reported.
		for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(dir, "rpc"))))) {
			words := strings.SplitN(strings.TrimSpace(line), " ", 3)
			Expect(words[0]).To(Equal("info-set"))
			Expect(vm.SetGuestInfo(ctx, words[1], words[2])).To(Succeed())
		}
	}
}

var _ = Describe("A join that fails in the guest", func() {
	var (
		mn        *v1alpha1.ManagedNode
		boot      func()
		runScript func(kubeadm string)
	)
	BeforeEach(func() {
		create(newGroup())
		startOperator()
		boot = fleet.Hold(guest.BeforeBoot)
		mn = joining("a")
		runScript = joinScript(vmOf(mn))
	})

	It("shows the step, its exit code and the masked end of its output, and keeps the VM", func() {
		secret := string(tokens()[0].Data["token-secret"])
		runScript(failingKubeadm)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonJoinFailed, failure, "5000 | tlsBootstrapToken: *** | error execution phase kubelet-start"))
		Expect(get(mn).Status.Message).To(And(Not(ContainSubstring(secret)), HaveSuffix("kubelet-start")))

		Eventually(overTime(time.Minute, tokens)).Should(BeEmpty())
		Expect(get(mn)).To(beStalled(v1alpha1.ReasonJoinFailed, failure))
		Expect(vmOf(mn).PoweredOn).To(BeTrue())
	})

	It("shows them even if a Node has registered, until the script has been run again", func() {
		node := nodeOf(mn)
		node.Spec.ProviderID = get(mn).Status.ProviderID
		create(node)
		Eventually(latest(mn)).Should(waitFor(v1alpha1.ReasonNodeNotReady))
		runScript(failingKubeadm)
		Eventually(latest(mn)).Should(beStalled(v1alpha1.ReasonJoinFailed, failure))

		node = get(node)
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		Expect(k8s.Status().Update(ctx, node)).To(Succeed())
		Eventually(latest(mn)).Should(And(beReady(), haveCondition(v1alpha1.ConditionJoined, metav1.ConditionTrue, v1alpha1.ReasonNodeRegistered, "exited with code 3", "kubelet-start")))

		runScript("true")
		Eventually(latest(mn)).ShouldNot(haveCondition(v1alpha1.ConditionJoined, metav1.ConditionTrue, v1alpha1.ReasonNodeRegistered, "exited"))
	})

	It("is not what a failed line of runcmd causes, which shows on the joined node", func() {
		warning := base64.StdEncoding.EncodeToString([]byte("line 2 of runcmd exited with code 1\n"))
		Expect(vmOf(mn).SetGuestInfo(ctx, "guestinfo.managednode.report", "join 0 "+warning)).To(Succeed())
		boot()
		Eventually(latest(mn)).Should(And(beReady(), haveCondition(v1alpha1.ConditionJoined, metav1.ConditionTrue, v1alpha1.ReasonNodeRegistered, "line 2 of runcmd")))
	})

	It("names the step that never ended, at the deadline", func() {
		Expect(vmOf(mn).SetGuestInfo(ctx, "guestinfo.managednode.report", "kubeadm-join running")).To(Succeed())
		Eventually(overTime(time.Minute, current(mn))).Should(beStalled(v1alpha1.ReasonJoinTimeout, "step kubeadm-join is still running"))
	})

	It("is not what a report of nonsense says", func() {
		Expect(vmOf(mn).SetGuestInfo(ctx, "guestinfo.managednode.report", strings.Repeat("$(x) 1 ", 5000))).To(Succeed())
		boot()
		settle(mn)
		Expect(get(mn)).To(haveCondition(v1alpha1.ConditionJoined, metav1.ConditionTrue, v1alpha1.ReasonNodeRegistered))
	})
})
