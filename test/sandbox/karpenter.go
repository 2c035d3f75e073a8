package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

func karpenterProgram() string { return filepath.Join(Root(), "bin", "karpenter") }

// InstallWithKarpenter asks for no replicas, since the pods of a real Deployment would get nodes of their own.
func (c *Cluster) InstallWithKarpenter(ctx context.Context) error {
	crds, err := exec.CommandContext(ctx, karpenterProgram(), "crds").Output()
	if err != nil {
		return fmt.Errorf("running bin/karpenter, which make bin/karpenter builds: %w", err)
	}
	if _, err := c.Kubectl(ctx, string(crds), "apply", "--server-side", "--filename=-"); err != nil {
		return err
	}
	return c.InstallChart(ctx, "--set=replicas=0,karpenter.enabled=true,karpenter.replicas=0")
}

// StartKarpenter runs it as its chart would, beside the parts of a control plane that place and replace pods.
// log opens the log of a program. The caller must kill the processes, which are returned with an error too.
func (c *Cluster) StartKarpenter(ctx context.Context, log func(program string) (io.Writer, error)) (started []*Manager, _ error) {
	kubeconfig, args, err := c.Assume(ctx, "managednode-karpenter")
	if err != nil {
		return nil, err
	}
	part := func(name string, args ...string) *exec.Cmd {
		args = append(args, "--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0")
		return exec.CommandContext(context.WithoutCancel(ctx), filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), name), args...)
	}
	karpenter := exec.CommandContext(context.WithoutCancel(ctx), karpenterProgram(), append(args, "--metrics-port=0", "--health-probe-port=0")...)
	karpenter.Env = []string{"KUBECONFIG=" + kubeconfig}
	for _, cmd := range []*exec.Cmd{part("kube-scheduler"), part("kube-controller-manager", "--controllers=deployment,replicaset,garbagecollector,podgc"), karpenter} {
		out, err := log(filepath.Base(cmd.Path))
		if err != nil {
			return started, err
		}
		process, err := StartProcess(cmd, out)
		if err != nil {
			return started, fmt.Errorf("%w; micromamba on the PATH gets kube-scheduler and kube-controller-manager too", err)
		}
		started = append(started, process)
	}
	return started, nil
}
