//go:build chaos

// Package chaos uses the operator on the simulated clouds while everything around it fails. See docs/development/chaos.md.
package chaos

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/managednode/operator/test/sandbox"
)

var (
	firstSeed = flag.Uint64("seed", 1, "The first seed.")
	seeds     = flag.Uint64("seeds", 1, "How many seeds to run, counting up from -seed. -parallel says how many at a time.")
	faults    = flag.Int("faults", 48, "How many faults must hit in each seed.")
	clouds    = flag.String("providers", strings.Join(sandbox.Clouds, ","), "The clouds, which share one cluster.")
	binary    = flag.String("manager", "", "A build of test/chaos/manager. Default: one is built.")
	keep      = flag.Bool("keep", false, "Keep the history and the managers' logs also of a seed that passes.")
	speed     = flag.Int64("speed", 60, "How many times faster than the real one the clock of the managers and the clouds runs.")
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	flag.Parse()
	if *seeds < 1 || *faults < 1 || *speed < 1 {
		fmt.Fprintln(os.Stderr, "-seeds, -faults and -speed must be at least 1")
		os.Exit(2)
	}
	os.Exit(m.Run())
}

func TestChaos(t *testing.T) {
	manager := *binary
	if manager == "" {
		manager = buildManager(t)
	} else if !filepath.IsAbs(manager) {
		manager = filepath.Join(sandbox.Root(), manager)
	}
	all := &journal{began: time.Now()}
	t.Cleanup(func() { fmt.Printf("all seeds: %s\n", all.summary()) })
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			s := settings{seed: seed, faults: *faults, clouds: strings.Split(*clouds, ","), manager: manager, stages: allStages}
			j := play(t, s)
			all.faults.merge(&j.faults)
			all.edits.merge(&j.edits)
			all.work.merge(&j.work)
			fmt.Printf("seed %d: %s\n", seed, j.summary())
			if report := j.report(); report != "" {
				t.Errorf("seed %d failed. Repeat it with\n  go test -tags chaos ./test/chaos -count=1 -v -run TestChaos -seed=%d -faults=%d -providers=%s -speed=%d -manager=%s\n%s",
					seed, seed, *faults, *clouds, *speed, *binary, report)
			}
		})
	}
}

func buildManager(t *testing.T, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "manager")
	if out, err := exec.CommandContext(t.Context(), "go", append(append([]string{"build", "-o", path}, flags...), "./manager")...).CombinedOutput(); err != nil {
		t.Fatalf("building the manager: %v: %s", err, out)
	}
	return path
}
