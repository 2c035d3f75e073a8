package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

// health is what Flux makes of an object.
func health(obj client.Object) kstatus.Status {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return kstatus.UnknownStatus
	}
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: fields})
	if err != nil {
		return kstatus.UnknownStatus
	}
	return result.Status
}

var healthScript = sync.OnceValues(func() ([]byte, error) {
	return os.ReadFile(filepath.Join(sandbox.Root(), "artifacts", "gitops", "argocd", "health", "health.lua"))
})

func toLua(state *lua.LState, text json.RawMessage) lua.LValue {
	var (
		fields map[string]json.RawMessage
		items  []json.RawMessage
		word   string
		number float64
	)
	table := state.NewTable()
	switch {
	case string(text) == "null":
		return lua.LNil
	case json.Unmarshal(text, &fields) == nil:
		for key, value := range fields {
			table.RawSetString(key, toLua(state, value))
		}
	case json.Unmarshal(text, &items) == nil:
		for _, item := range items {
			table.Append(toLua(state, item))
		}
	case json.Unmarshal(text, &word) == nil:
		return lua.LString(word)
	case json.Unmarshal(text, &number) == nil:
		return lua.LNumber(number)
	default:
		return lua.LBool(string(text) == "true")
	}
	return table
}

// argoHealth runs the script as Argo CD does, with only Lua's base library. It returns an error's text as the health.
func argoHealth(obj client.Object) string {
	if obj.GetDeletionTimestamp() != nil {
		return "Progressing" // Argo CD asks no script.
	}
	state := lua.NewState(lua.Options{SkipOpenLibs: true, RegistrySize: 256, CallStackSize: 16})
	defer state.Close()
	lua.OpenBase(state)
	text, _ := json.Marshal(obj)
	state.SetGlobal("obj", toLua(state, text))
	script, err := healthScript()
	if err == nil {
		err = state.DoString(string(script))
	}
	if err != nil {
		return err.Error()
	}
	return state.GetField(state.Get(-1), "status").String()
}

// updateBlocked reports whether an edit is refused, or an update has failed. That must fail a health check, even of a Ready node.
func updateBlocked(mn *v1alpha1.ManagedNode) bool {
	c := meta.FindStatusCondition(mn.Status.Conditions, v1alpha1.ConditionUpToDate)
	if c == nil || c.Status != metav1.ConditionFalse {
		return false
	}
	// These say that something is not ready yet, or else that a person must act.
	if slices.Contains([]string{v1alpha1.ReasonGroupNotReady, v1alpha1.ReasonQuorumAtRisk, v1alpha1.ReasonEtcdUnhealthy, v1alpha1.ReasonAgentOff}, c.Reason) {
		return meta.IsStatusConditionTrue(mn.Status.Conditions, stalled)
	}
	return slices.Contains([]string{
		v1alpha1.ReasonUpdateFailed, v1alpha1.ReasonVersionSkew, v1alpha1.ReasonNodeFull, v1alpha1.ReasonUpdatesHalted,
		v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonInvalidTemplate, v1alpha1.ReasonInvalidPlacement, v1alpha1.ReasonInvalidNetwork,
		v1alpha1.ReasonInvalidBootstrap, v1alpha1.ReasonInvalidControlPlane, v1alpha1.ReasonInvalidCredentials, v1alpha1.ReasonInvalidDisk, v1alpha1.ReasonDiskMissing,
		v1alpha1.ReasonUnsupported, v1alpha1.ReasonLimitReached, v1alpha1.ReasonNameConflict, v1alpha1.ReasonAddressConflict, v1alpha1.ReasonPoolExhausted,
		v1alpha1.ReasonQuotaExceeded, v1alpha1.ReasonBalanceTooLow, v1alpha1.ReasonUnauthorized,
	}, c.Reason)
}

// healthMismatch says how Flux or Argo CD would get mn wrong. It checks every state of every spec.
func healthMismatch(mn *v1alpha1.ManagedNode) string {
	flux, argo := kstatus.InProgressStatus, "Progressing"
	if status := mn.Status; status.ObservedGeneration == mn.Generation {
		if status.Phase == v1alpha1.PhaseReady || status.Phase == v1alpha1.PhaseStopped {
			flux, argo = kstatus.CurrentStatus, "Healthy"
			if status.Phase == v1alpha1.PhaseReady && updateBlocked(mn) {
				flux, argo = kstatus.FailedStatus, "Degraded"
			}
		} else if status.Phase == v1alpha1.PhaseFailed || meta.IsStatusConditionTrue(status.Conditions, stalled) {
			flux, argo = kstatus.FailedStatus, "Degraded"
		}
		if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionPaused) {
			argo = "Suspended"
		}
	}
	if mn.DeletionTimestamp != nil {
		flux, argo = kstatus.TerminatingStatus, "Progressing"
	}
	if gotFlux, gotArgo := health(mn), argoHealth(mn); gotFlux != flux || gotArgo != argo {
		return fmt.Sprintf("in phase %q Flux sees %s and Argo CD %s, not %s and %s", mn.Status.Phase, gotFlux, gotArgo, flux, argo)
	}
	return ""
}

var _ = Describe("Flux and Argo CD", func() {
	It("report the right health for a node in every phase, and for its group", func() {
		mn := create(newNode("a", "updatePolicy: InPlace", "machineType: unknown"))
		expectHealth := func(phase v1alpha1.Phase, flux kstatus.Status, argo string) {
			GinkgoHelper()
			Eventually(func() []string {
				now := get(mn)
				return []string{string(now.Status.Phase), string(health(now)), argoHealth(now)}
			}).Should(Equal([]string{string(phase), string(flux), argo}))
		}
		expectHealth("", kstatus.InProgressStatus, "Progressing")
		startOperator()
		expectHealth(v1alpha1.PhasePending, kstatus.InProgressStatus, "Progressing")
		group := create(newGroup("rollout: {minReady: 0s}"))
		Expect(argoHealth(group)).To(Equal("Progressing"))
		expectHealth(v1alpha1.PhaseFailed, kstatus.FailedStatus, "Degraded")
		Expect([]string{string(health(get(group))), argoHealth(get(group))}).To(HaveExactElements("Current", "Healthy"))

		cloned, booted := vc.HoldClones(), fleet.Hold(guest.BeforeBoot)
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.MachineType = "" })
		expectHealth(v1alpha1.PhaseProvisioning, kstatus.InProgressStatus, "Progressing")
		cloned()
		expectHealth(v1alpha1.PhaseJoining, kstatus.InProgressStatus, "Progressing")
		booted()
		expectHealth(v1alpha1.PhaseReady, kstatus.CurrentStatus, "Healthy")

		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.MachineType = "unknown" })
		expectHealth(v1alpha1.PhaseReady, kstatus.FailedStatus, "Degraded")
		edit(mn, func(m *v1alpha1.ManagedNode) { m.Spec.MachineType = "" })
		expectHealth(v1alpha1.PhaseReady, kstatus.CurrentStatus, "Healthy")

		booted = fleet.Hold(guest.BeforeBoot)
		setCPUs(mn, 4)
		expectHealth(v1alpha1.PhaseUpdating, kstatus.InProgressStatus, "Progressing")
		booted()
		Eventually(latest(mn)).Should(haveCPUs(4))
		Expect(vcenter.Await(vmOf(mn).PowerOff(ctx))).To(Succeed())
		expectHealth(v1alpha1.PhaseNotReady, kstatus.FailedStatus, "Degraded")
		Expect(vcenter.Await(vmOf(mn).PowerOn(ctx))).To(Succeed())
		expectHealth(v1alpha1.PhaseReady, kstatus.CurrentStatus, "Healthy")

		vc.IgnoreShutdown()
		pod := runPod("app", mn, lingering)
		deleteAll(mn)
		expectHealth(v1alpha1.PhaseDraining, kstatus.TerminatingStatus, "Progressing")
		edit(pod, stopLingering)
		expectHealth(v1alpha1.PhaseDeleting, kstatus.TerminatingStatus, "Progressing")
	})

	It("have an example repository whose nodes apply, and whose health script reaches argocd-cm", func() {
		example := filepath.Join(sandbox.Root(), "artifacts", "gitops")
		Expect(cluster.Kubectl(ctx, "", "apply", "--dry-run=server", "--output=yaml", "--kustomize", filepath.Join(example, "nodes"))).
			To(And(ContainSubstring("argocd.argoproj.io/sync-options: Delete=false"), ContainSubstring("kind: ManagedNodeSet")))
		dir := GinkgoT().TempDir()
		Expect(os.CopyFS(filepath.Join(dir, "health"), os.DirFS(filepath.Join(example, "argocd", "health")))).To(Succeed())
		for file := range slices.Chunk([]string{
			"kustomization.yaml", "{resources: [cm.yaml], components: [health]}",
			"cm.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}}",
		}, 2) {
			Expect(os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o600)).To(Succeed())
		}
		Expect(cluster.Kubectl(ctx, "", "kustomize", dir)).To(And(ContainSubstring("com_NodeGroup: |"), ContainSubstring("com_ManagedNodeSet: |"), ContainSubstring("Degraded"), ContainSubstring("name: argocd-cm\n")))
	})
})
