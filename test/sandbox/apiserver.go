package sandbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
)

// APIServer is a cluster's kube-apiserver, as a process that can crash and come back. It needs Linux.
type APIServer struct {
	cluster *Cluster
	command []string
	kill    func()
}

// APIServer takes the process over from envtest, which can only stop it gracefully and permanently. Kill it before the cluster stops.
func (c *Cluster) APIServer() (*APIServer, error) {
	ours := "--cert-dir=" + c.env.ControlPlane.GetAPIServer().CertDir
	dirs, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, dir := range dirs {
		// A process that ends meanwhile has neither file, and is not ours.
		status, _ := os.ReadFile(filepath.Join(dir, "status"))
		if !strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			continue
		}
		line, _ := os.ReadFile(filepath.Join(dir, "cmdline"))
		command := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
		if pid, err := strconv.Atoi(filepath.Base(dir)); err == nil && slices.Contains(command, ours) {
			return &APIServer{cluster: c, command: command, kill: func() { killChild(pid) }}, nil
		}
	}
	return nil, errors.New("the cluster's kube-apiserver is not among this process's children in /proc")
}

// killChild returns once whoever started the process has reaped it.
func killChild(pid int) {
	process, err := os.FindProcess(pid)
	if err != nil || process.Kill() != nil {
		return
	}
	_ = wait.PollUntilContextTimeout(context.Background(), pollInterval, startTimeout, true, func(context.Context) (bool, error) {
		return process.Signal(syscall.Signal(0)) != nil, nil
	})
}

// Kill ends the process with no chance to clean up.
func (a *APIServer) Kill() {
	a.kill()
	a.kill = func() {}
}

// Restart kills the process, starts another like it, and waits until that is ready.
func (a *APIServer) Restart(ctx context.Context) error {
	a.Kill()
	api, err := discovery.NewDiscoveryClientForConfig(a.cluster.Config)
	if err != nil {
		return err
	}
	process, err := StartProcess(exec.CommandContext(context.WithoutCancel(ctx), a.command[0], a.command[1:]...), io.Discard)
	if err != nil {
		return err
	}
	a.kill = process.Kill
	return wait.PollUntilContextTimeout(ctx, 2*pollInterval, startTimeout, false, func(ctx context.Context) (bool, error) {
		select {
		case <-process.Exited:
			return false, fmt.Errorf("kube-apiserver did not come back: %w", process.Err)
		default:
			return api.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() == nil, nil
		}
	})
}

// Certificate is the one that the API server presents.
func (a *APIServer) Certificate() (tls.Certificate, error) {
	dir := a.cluster.env.ControlPlane.GetAPIServer().CertDir
	return tls.LoadX509KeyPair(filepath.Join(dir, "apiserver.crt"), filepath.Join(dir, "apiserver.key"))
}
