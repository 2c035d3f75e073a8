package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Manager is the real manager as a process of its own.
type Manager struct {
	cmd *exec.Cmd
	// Exited is closed when the process has ended. Err then says how.
	Exited chan struct{}
	Err    error
}

// ManagerArgs returns the installed Deployment's arguments and then args, with its ports moved to free ones on loopback.
func (c *Cluster) ManagerArgs(args ...string) []string {
	var all []string
	for _, arg := range c.OperatorArgs {
		if name, _, listens := strings.Cut(arg, "-bind-address="); listens {
			arg = name + "-bind-address=127.0.0.1:0"
		}
		all = append(all, arg)
	}
	return slices.Concat([]string{"--health-probe-bind-address=127.0.0.1:0"}, all, args)
}

// FreeAddress returns a port on loopback that nothing listens on.
func FreeAddress() string {
	server := httptest.NewServer(nil)
	defer server.Close()
	return server.Listener.Addr().String()
}

// ManagerCommand runs a manager binary as the installed Deployment would, outside the checkout.
func (c *Cluster) ManagerCommand(binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), binary, append([]string{"--kubeconfig", c.OperatorKubeconfig}, c.ManagerArgs(args...)...)...)
	cmd.Dir = c.dir
	return cmd
}

// StartManager starts ManagerCommand.
func (c *Cluster) StartManager(binary string, log io.Writer, args ...string) (*Manager, error) {
	return StartProcess(c.ManagerCommand(binary, args...), log)
}

// StartProcess runs a manager that the caller has set up.
func StartProcess(cmd *exec.Cmd, log io.Writer) (*Manager, error) {
	m := &Manager{cmd: cmd, Exited: make(chan struct{})}
	m.cmd.Stdout, m.cmd.Stderr = log, log
	if err := m.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		m.Err = m.cmd.Wait()
		close(m.Exited)
	}()
	return m, nil
}

// PID returns the ID of the process.
func (m *Manager) PID() int { return m.cmd.Process.Pid }

// Stop sends SIGTERM, and returns how the process ended.
func (m *Manager) Stop() error {
	_ = m.cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	<-m.Exited
	return m.Err
}

// Kill ends the process with no chance to clean up.
func (m *Manager) Kill() {
	_ = m.cmd.Process.Kill() // It may have ended already.
	<-m.Exited
}

// BuildManager builds the manager into dir, and returns its path.
func BuildManager(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "manager")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, filepath.Join(Root(), "cmd", "manager")).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the manager: %w: %s", err, out)
	}
	return binary, nil
}
