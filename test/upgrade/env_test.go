//go:build upgrade

package upgrade

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/guest"
)

const (
	timeout      = time.Minute
	pollInterval = 100 * time.Millisecond
	// logLines is how much of the manager's log a failure shows.
	logLines = 20
)

// env is a cluster and a simulated cloud, with the assertions of the current subtest.
type env struct {
	*WithT
	t       *testing.T
	cluster *sandbox.Cluster
	fleet   *guest.Fleet
	cloud   sandbox.Cloud
	fixture fixture
	manager *manager
}

// manager is the manager that was started last.
type manager struct {
	process *sandbox.Manager
	log     *gbytes.Buffer
}

func newEnv(t *testing.T, provider string) *env {
	e := &env{WithT: NewWithT(t), t: t, manager: &manager{log: gbytes.NewBuffer()}}
	var err error
	e.cluster, err = sandbox.StartCluster(t.Context(), nil)
	e.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		// On a busy machine the API server can be slow to stop, and is then killed.
		if err := e.cluster.Stop(); err != nil {
			t.Log("stopping the cluster:", err)
		}
	})
	e.fleet, err = guest.Start(e.cluster.Config, clock.RealClock{})
	e.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(e.fleet.Stop)
	e.cloud, err = sandbox.StartCloud(t.Context(), provider, e.fleet)
	e.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(e.cloud.Close)
	t.Cleanup(func() {
		if e.manager.process != nil {
			e.manager.process.Kill()
		}
	})
	return e
}

// run runs a step as a subtest, and reports whether it passed.
func (e *env) run(name string, step func(*env)) bool {
	return e.t.Run(name, func(t *testing.T) {
		sub := *e
		sub.WithT, sub.t = NewWithT(t), t
		defer func() {
			if t.Failed() {
				t.Log(sub.describe())
			}
		}()
		step(&sub)
	})
}

// require runs a step that the later ones depend on.
func (e *env) require(name string, step func(*env)) {
	if !e.run(name, step) {
		e.t.FailNow()
	}
}

func (e *env) describe() string {
	var text strings.Builder
	for _, mn := range e.managedNodes() {
		fmt.Fprintf(&text, "\n%s: %s: %s", mn.Name, mn.Status.Phase, mn.Status.Message)
		if update := mn.Status.Update; update != nil {
			fmt.Fprintf(&text, " (%s: %s)", update.Action, strings.Join(update.Differences, "; "))
		}
	}
	lines := strings.Split(string(e.manager.log.Contents()), "\n")
	return text.String() + "\nThe manager's log ends with:\n" + strings.Join(lines[max(0, len(lines)-logLines):], "\n")
}

// install applies the CRDs, the RBAC and the Deployment in a config folder.
func (e *env) install(config string) {
	_, err := e.cluster.Kubectl(e.t.Context(), "", "apply", "--kustomize", filepath.Join(config, "base"))
	e.Expect(err).NotTo(HaveOccurred())
	e.Expect(e.cluster.AwaitCRDs(e.t.Context())).To(Succeed())
	e.Expect(e.cluster.AssumeOperator(e.t.Context())).To(Succeed())
}

func (e *env) startManager(binary string) {
	log := gbytes.NewBuffer()
	process, err := e.cluster.StartManager(binary, log, "--cloud-poll-interval=100ms")
	e.Expect(err).NotTo(HaveOccurred())
	*e.manager = manager{process: process, log: log}
}

func (e *env) eventually(poll any) AsyncAssertion {
	e.t.Helper()
	return e.Eventually(poll, timeout, pollInterval)
}
