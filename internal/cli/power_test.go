package cli

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/managednode/operator/api/v1alpha1"
)

// decline runs a command on mn, answers no if it asks, and checks that mn is unchanged.
func decline(t *testing.T, name string, mn *v1alpha1.ManagedNode) (string, error) {
	t.Helper()
	g, scheme := NewWithT(t), runtime.NewScheme()
	g.Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
	c := &cluster{client: fake.NewClientBuilder().WithScheme(scheme).WithObjects(mn).Build()}
	commands := powerCommands(c)
	cmd := commands[slices.IndexFunc(commands, func(cmd *cobra.Command) bool { return cmd.Name() == name })]
	var out strings.Builder
	cmd.SetContext(t.Context())
	cmd.SetIn(strings.NewReader("n\n"))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	err := cmd.RunE(cmd, []string{mn.Name})
	g.Expect(c.managedNode(t.Context(), mn.Name)).To(HaveField("ResourceVersion", mn.ResourceVersion))
	return out.String(), err
}

func TestReplaceListsDestroyedDisksBeforeItAsks(t *testing.T) {
	g := NewWithT(t)
	mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	mn.Status.Machine = &v1alpha1.MachineRecord{Disks: []v1alpha1.ActualDisk{{Name: "root", SizeInMb: 10240}, {Name: "data", SizeInMb: 1500}}}
	out, err := decline(t, "replace", mn)
	g.Expect(err).To(MatchError(ContainSubstring("nothing is done")))
	g.Expect(out).To(ContainSubstring("\n  destroys: disk root (10 GiB)\n  destroys: disk data (1500 MiB)\nGo on?"))

	out, _ = decline(t, "stop", mn)
	g.Expect(out).To(And(ContainSubstring("Go on?"), Not(ContainSubstring("destroys"))))
}

func TestStopRefusesANodeThatAsksForASpotMachine(t *testing.T) {
	mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	mn.Spec.CapacityType = v1alpha1.CapacitySpot
	NewWithT(t).Expect(decline(t, "stop", mn)).Error().To(MatchError(ContainSubstring("spot machine, which cannot be stopped")))
}
