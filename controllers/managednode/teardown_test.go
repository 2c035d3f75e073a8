package managednode

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"

	"github.com/managednode/operator/api/v1alpha1"
)

func TestWhatIsLeftInTheCloudIsReportedOnTheNodeAndItsGroup(t *testing.T) {
	g := NewWithT(t)
	recorder := events.NewFakeRecorder(10)
	r := &Reconciler{Events: recorder}
	mn := &v1alpha1.ManagedNode{ObjectMeta: metav1.ObjectMeta{Name: "db"}}
	w := &world{mn: mn, stored: mn, group: &v1alpha1.NodeGroup{}}

	g.Expect(r.removeNode(t.Context(), w)).To(Succeed())
	g.Expect(recorder.Events).To(BeEmpty())

	w.seen.Unproven = []string{"disk 42"}
	g.Expect(r.removeNode(t.Context(), w)).To(Succeed())
	for range 2 {
		g.Expect(recorder.Events).To(Receive(And(HavePrefix("Warning ResourcesLeft"), ContainSubstring("ManagedNode db: disk 42"))))
	}
}
