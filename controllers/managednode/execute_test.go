package managednode

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle"
	"github.com/managednode/operator/providers"
)

func TestEachActionCanBeExecuted(t *testing.T) {
	g := NewWithT(t)
	source, err := os.ReadFile("../../internal/lifecycle/action.go")
	g.Expect(err).NotTo(HaveOccurred())
	var declared []lifecycle.Action
	for _, found := range regexp.MustCompile(`(?m)^\t\w+ +Action = "(.+)"`).FindAllSubmatch(source, -1) {
		declared = append(declared, lifecycle.Action(found[1]))
	}
	g.Expect(slices.Collect(maps.Keys(actions))).To(ConsistOf(declared))
}

func TestAFailedCallIsNotRepeatedUntilItsBackoffEnds(t *testing.T) {
	f := newFixture(t, running("a", ""))
	f.cloud.err = cloudError(providers.Failed)
	attempt := func(later time.Duration) {
		f.record(func(o *lifecycle.Observation) { o.Now = o.Now.Add(later) })
		f.d = lifecycle.Decision{Action: lifecycle.PowerOnMachine}
		f.Expect(f.execute(t.Context())).To(Succeed())
		f.Expect(f.d.Reason).To(Equal(v1alpha1.ReasonCloudError))
	}
	attempt(0)
	attempt(0)
	f.Expect(f.cloud.calls).To(HaveLen(1))
	attempt(time.Second)
	f.Expect(f.cloud.calls).To(HaveLen(2))
	f.Expect(f.d.RequeueAfter).To(Equal(2 * time.Second))

	f.revision = "edited"
	attempt(0)
	f.Expect(f.cloud.calls).To(HaveLen(3))
}
