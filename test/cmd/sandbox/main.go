// Command sandbox runs a cluster, bin/manager and the simulated cloud that PROVIDER names.
// GROUP renames its NodeGroup. CONTROL_PLANE=kubeadm, k3s or rke2 adds a control plane to join.
// AUTOSCALER=karpenter adds bin/karpenter, kube-scheduler and kube-controller-manager.
//
//	sandbox            runs until interrupted
//	sandbox COMMAND    runs COMMAND against the sandbox, then stops
//	sandbox vms        lists the machines of the sandbox that SANDBOX_URL names
//	sandbox leftovers  lists its machines, disks and ports
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/managednode/operator/test/sandbox"
	"github.com/managednode/operator/test/sandbox/controlplane"
	"github.com/managednode/operator/test/sandbox/guest"
)

func main() {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	var err error
	if len(os.Args) == 2 && (os.Args[1] == "vms" || os.Args[1] == "leftovers") {
		err = printInventory(ctx, os.Args[1])
	} else {
		err = run(ctx, os.Args[1:])
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, command []string) (err error) {
	provider := cmp.Or(os.Getenv("PROVIDER"), sandbox.VSphere)
	fmt.Printf("Starting etcd, kube-apiserver, bin/manager and a simulated cloud (%s)\n", provider)
	install, withKarpenter := (*sandbox.Cluster).InstallKustomize, os.Getenv("AUTOSCALER") == "karpenter"
	if withKarpenter {
		install = (*sandbox.Cluster).InstallWithKarpenter
	}
	cluster, err := sandbox.StartCluster(ctx, install)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	fleet, err := guest.Start(cluster.Config, clock.RealClock{})
	if err != nil {
		return err
	}
	defer fleet.Stop()
	cloud, err := sandbox.StartCloud(ctx, provider, fleet)
	if err != nil {
		return err
	}
	defer cloud.Close()
	if vc, ok := cloud.(sandbox.VCenter); ok {
		vc.ServeAFleet()
	}
	inventory := serveInventory(cloud)
	defer inventory.Close()
	// Slow enough to watch the phases go by.
	cloud.SetBuildTime(2 * time.Second)
	fleet.SetQuirks(guest.Quirks{BootTime: 3 * time.Second})

	group, err := sandbox.ExampleGroup(provider, cloud)
	if err != nil {
		return err
	}
	group.Name = cmp.Or(os.Getenv("GROUP"), group.Name)
	if program := os.Getenv("CONTROL_PLANE"); program != "" {
		plane, err := cluster.StartPlane(ctx, fleet, group, controlplane.Options{Program: strings.TrimPrefix(program, "kubeadm"), Seeds: 2})
		if err != nil {
			return err
		}
		defer func() { fleet.Stop(); _ = plane.Stop() }()
	}
	for _, secret := range sandbox.Secrets(cloud) {
		err = errors.Join(err, cluster.Client.Create(ctx, secret))
	}
	if err := errors.Join(err, cluster.Client.Create(ctx, group)); err != nil {
		return err
	}
	var others processes
	defer others.stop()
	if withKarpenter {
		if others.running, err = cluster.StartKarpenter(ctx, func(name string) (io.Writer, error) { return others.log(name) }); err != nil {
			return err
		}
	}
	log, err := others.log("manager")
	if err != nil {
		return err
	}
	manager, err := cluster.StartManager(program("manager"), log, "--cloud-poll-interval=500ms")
	if err != nil {
		return err
	}
	defer func() {
		// Ctrl-C reaches the manager too, and a second signal makes it exit with an error.
		if stopped := manager.Stop(); ctx.Err() == nil {
			err = errors.Join(err, stopped)
		}
	}()

	assets := os.Getenv("KUBEBUILDER_ASSETS")
	if len(command) > 0 {
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "SANDBOX_URL="+inventory.URL, "PATH="+assets+":"+os.Getenv("PATH"),
			"KUBECACHEDIR="+filepath.Join(filepath.Dir(cluster.Kubeconfig), "cache"))
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		return cmd.Run()
	}
	fmt.Printf(`The sandbox has a NodeGroup named %s, and runs until Ctrl-C. In another terminal:

  export KUBECONFIG=%s
  export SANDBOX_URL=%s
  export PATH=%s:$PATH
  kubectl apply -f artifacts/examples/example.yaml
  kubectl get managednodes --watch
  bin/sandbox vms

The manager's log is %s
`, group.Name, cluster.Kubeconfig, inventory.URL, assets, log.Name())
	return awaitInterrupt(ctx, manager, log.Name())
}

// awaitInterrupt fails if the manager stops by itself.
func awaitInterrupt(ctx context.Context, manager *sandbox.Manager, log string) error {
	select {
	case <-ctx.Done():
		return nil
	case <-manager.Exited:
	}
	// Ctrl-C may have ended the manager just before it arrives here.
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(time.Second):
		return fmt.Errorf("the manager has stopped; see %s", log)
	}
}
