//go:build libvirt

package libvirt

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
)

// TestCrashes takes one node after another through its life, and kills a process right after the first, second, third... call that changes something.
func TestCrashes(t *testing.T) {
	for _, victim := range []string{"manager", "libvirtd"} {
		t.Run(victim, func(t *testing.T) {
			p := newProxy(t, hostA)
			o := newOperator(t, providerOn(p.spec("a")), "")
			kill, revive := func() { o.manager.Kill() }, o.start
			if victim == "libvirtd" {
				kill, revive = func() { check(hostA.KillDaemon(ctx)) }, func() { check(hostA.StartDaemon(ctx)) }
			}
			var struck []string
			for step := 1; len(struck) == step-1; step++ {
				var (
					calls    int
					reviving sync.Mutex
				)
				p.setStrike(func(procedure string) bool {
					if calls++; calls != step {
						return false
					}
					struck = append(struck, procedure)
					reviving.Lock()
					kill()
					go func() {
						defer reviving.Unlock()
						revive()
					}()
					return true
				})
				name := fmt.Sprint("node-", step)
				o.apply(name, "")
				status := o.join(name)
				root := filepath.Base(poolFile(status, name, ""))
				o.Eventually(hostA.Leftovers).WithArguments(ctx, base).Should(ConsistOf(name, root, root+"-cidata.iso", root+"-console.log"), "step %d", step)
				o.Expect(os.ReadFile(poolFile(status, name, "-cidata.iso"))).To(And(ContainSubstring("10.79.0.10/24"), Not(ContainSubstring("MIME"))))
				o.Expect(status.Size.DiskSizeInMb).To(Equal(smallest.DiskSizeInMb))
				o.delete(name)
				p.setStrike(nil)
				reviving.Lock()
				o.Expect(leftovers()).To(BeEmpty(), "step %d", step)
			}
			t.Log("killed after", struck)
			o.Expect(struck).To(ContainElements(slices.Collect(maps.Values(mutating))), "a step was never struck")
		})
	}
}
