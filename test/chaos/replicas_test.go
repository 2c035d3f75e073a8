//go:build chaos

package chaos

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/test/sandbox"
)

// replicas keeps two managers running, as a Deployment and a kubelet would.
type replicas struct {
	cluster *cluster
	journal *journal
	binary  string
	args    []string

	mu sync.Mutex
	// running is by the name under which each holds the lease. No name is used twice.
	running map[string]*sandbox.Manager
}

// keep runs one replica after another until ctx ends.
func (r *replicas) keep(ctx context.Context, prefix string) {
	for n := 1; r.cluster.await(ctx); n++ {
		if err := r.runOne(ctx, fmt.Sprint(prefix, n)); err != nil {
			r.journal.violate(violation{harness, err.Error()})
		}
		sleep(ctx, 4*glance)
	}
}

func (r *replicas) runOne(ctx context.Context, name string) error {
	file, err := os.Create(filepath.Join(r.journal.dir, name+".log"))
	if err != nil {
		return err
	}
	defer file.Close()
	var reading sync.WaitGroup
	defer reading.Wait()
	out, in := io.Pipe()
	defer in.Close()
	reading.Go(func() { r.readLog(name, out) })

	m, err := r.cluster.StartManager(r.binary, io.MultiWriter(file, in), slices.Concat(r.args, []string{"--pod-name=" + name})...)
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.running[name] = m
	r.mu.Unlock()
	select {
	case <-m.Exited:
		r.journal.note("%s has ended: %v", name, m.Err)
	case <-ctx.Done():
		m.Kill()
	}
	r.take(func(other string) bool { return other == name })
	return nil
}

func (r *replicas) readLog(name string, log io.Reader) {
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		r.journal.violate(slices.Concat(secretsIn("the log of "+name, line), crashesIn(name, line))...)
		if err != nil {
			return
		}
	}
}

// take removes a replica from those that are running, so that no two faults count the same one.
func (r *replicas) take(wanted func(name string) bool) (string, *sandbox.Manager) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, m := range r.running {
		if wanted(name) {
			delete(r.running, name)
			return name, m
		}
	}
	return "", nil
}

// leader names the running replica that holds the lease, or is empty.
func (r *replicas) leader(ctx context.Context) string {
	var lease coordinationv1.Lease
	if r.cluster.Client.Get(ctx, client.ObjectKey{Namespace: sandbox.Namespace, Name: "managednode-operator"}, &lease) != nil || lease.Spec.HolderIdentity == nil {
		return ""
	}
	name, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running[name] == nil {
		return ""
	}
	return name
}

// injectFault injects a fault on a replica, and returns its name. That is empty if there was none to hit.
func (r *replicas) injectFault(ctx context.Context, kind faultKind) string {
	leader := r.leader(ctx)
	name, m := r.take(func(name string) bool { return leader != "" && (name == leader) != (kind == standbyKilled) })
	if m == nil {
		return ""
	}
	if kind == handover {
		// A leader that is slow to stop is killed, as at the end of a pod's grace period.
		defer time.AfterFunc(10*time.Second, m.Kill).Stop()
		_ = m.Stop() // The history has how it ended.
		return name
	}
	if m.Kill(); m.Err == nil || !strings.Contains(m.Err.Error(), "killed") {
		return ""
	}
	return name
}
