package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/managednode/operator/test/sandbox"
)

// BenchmarkApplyToReady times the operator and the floor on vSphere, in turn and each in a new environment that has made one node before.
func BenchmarkApplyToReady(b *testing.B) {
	for _, c := range []struct {
		nodes int
		cloud cloudSettings
	}{
		{1, cloudSettings{sandbox.VSphere, 2 * time.Second, 3 * time.Second, false}},
		{30, cloudSettings{sandbox.VSphere, 2 * time.Second, 3 * time.Second, true}},
		{200, cloudSettings{sandbox.VSphere, 2 * time.Second, 3 * time.Second, false}},
		{50, cloudSettings{provider: sandbox.VSphere}},
	} {
		b.Run(fmt.Sprintf("nodes=%d,clone=%s,boot=%s", c.nodes, c.cloud.build, c.cloud.boot), func(b *testing.B) {
			var operator, floor time.Duration
			operatorCPU, floorCPU := cpuTimes{}, cpuTimes{}
			for b.Loop() {
				w := newEnvironment(b, c.cloud)
				m := w.startManager()
				w.apply(1)
				m.settle(0)
				profiled := m.profileCPU()
				operator += operatorCPU.charge(func() time.Duration { return w.apply(c.nodes) })
				profiled()
				w.close()

				w = newEnvironment(b, c.cloud)
				bare := newFloor(w)
				bare.make(1)
				floor += floorCPU.charge(func() time.Duration { return bare.make(c.nodes) })
				w.close()
			}
			b.Logf("CPU time with the operator: %s; with the floor: %s", operatorCPU.perRun(b.N), floorCPU.perRun(b.N))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(operator.Seconds()/float64(b.N), "s/operator")
			b.ReportMetric(floor.Seconds()/float64(b.N), "s/floor")
			b.ReportMetric(operator.Seconds()/floor.Seconds(), "ratio")
		})
	}
}
