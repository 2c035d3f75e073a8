package guest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

const leaseInterval = 10 * time.Second

// tokenRetries last 2.5 s, where kubeadm's last minutes. The API server reads tokens from a cache, which an instant boot can outrun.
var tokenRetries = wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 8}

// live runs one guest from power-on to its halt.
func (f *Fleet) live(ctx context.Context, g *guest, hardware Hardware, q Quirks, holds [2]chan struct{}) {
	err := f.boot(ctx, g, hardware, q, holds)
	f.locked(func() { g.Boots, g.Err = g.Boots+1, err })
	if err != nil {
		return
	}
	// What follows stands in for the controller manager too. A Node that is gone needs none of it.
	name, nodes := g.kubelet.node.Name, f.admin.CoreV1().Nodes()
	f.liftTaint(ctx, name, corev1.TaintNodeNotReady)
	f.running.Go(func() { f.liftWhenInitialized(ctx, g) })
	if machine := g.unstarted; machine != nil {
		g.unstarted = nil
		// It outlasts this boot, as the addons' own controllers would.
		f.running.Go(func() { f.startAddons(f.stopped, name, *machine, q) })
	}
	defer f.serve(ctx, g, hardware)()
	heartbeat := f.clock.NewTicker(leaseInterval)
	defer heartbeat.Stop()
	if q.NoLease {
		<-ctx.Done()
	}
	for ctx.Err() == nil {
		_ = g.kubelet.renewLease(ctx, metav1.NewMicroTime(f.clock.Now()))
		select {
		case <-heartbeat.C():
		case <-ctx.Done():
		}
	}
	_ = updateNode(f.stopped, f.admin, name, nodes.UpdateStatus, func(node *corev1.Node) {
		if node.Status.NodeInfo.SystemUUID == g.kubelet.node.Status.NodeInfo.SystemUUID {
			node.Status.Conditions = readyCondition(corev1.ConditionUnknown, metav1.Now())
		}
	})
}

func (f *Fleet) liftTaint(ctx context.Context, name, key string) {
	f.control(ctx, name, f.admin.CoreV1().Nodes().Update, func(node *corev1.Node) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
	})
}

func (f *Fleet) configure(machine Machine, q Quirks) (meta metadata, interfaces map[string]Interface, err error) {
	if m := machine.hosted; m != nil {
		interfaces, err = hostedNetwork(m, machine.script())
		return metadata{InstanceID: m.ID, LocalHostname: m.Name}, interfaces, err
	}
	if meta, err = parseMetadata(machine.Metadata); err == nil {
		interfaces, err = meta.configure(machine.MACs, func(mac string) string { return f.lease(machine.UUID+mac, q) })
	}
	return meta, interfaces, err
}

func (f *Fleet) boot(ctx context.Context, g *guest, hardware Hardware, q Quirks, holds [2]chan struct{}) error {
	select {
	case <-time.After(q.BootTime):
	case <-ctx.Done():
	}
	if err := pass(ctx, holds[BeforeBoot]); err != nil {
		return err
	}
	machine, err := hardware.Read()
	if err != nil {
		return err
	}
	meta, interfaces, err := f.configure(machine, q)
	if err != nil {
		return err
	}
	reported := map[string][]string{}
	for mac, iface := range interfaces {
		reported[mac] = iface.IPs
	}
	hardware.ReportAddresses(reported)
	f.locked(func() {
		if g.Hostname, g.hardware = meta.LocalHostname, hardware; !slices.Contains(g.Steps, "network") {
			g.Interfaces = interfaces
		}
	})

	// The join runs once for each instance id.
	if g.instanceID != meta.InstanceID {
		g.instanceID = meta.InstanceID
		disks, err := awaitDisks(ctx, machine.script(), hardware)
		if err != nil {
			return err
		}
		f.locked(func() { g.Disks = disks })
		if err := f.join(ctx, g, machine, q); err != nil {
			return err
		}
	}
	if g.kubelet == nil {
		return fmt.Errorf("instance %s has never joined", g.instanceID)
	}
	if err := pass(ctx, holds[BeforeRegistration]); err != nil {
		return err
	}
	var state State
	f.locked(func() { g.up, state = ctx.Err() == nil, g.State })
	return g.kubelet.register(ctx, machine, state, uuid.NewString())
}

// admit returns the join that the cluster has accepted.
func (f *Fleet) admit(ctx context.Context, machine Machine) (join, error) {
	if m := machine.hosted; m != nil && m.Join != nil {
		return cloudJoin(m.Join), nil
	} else if m != nil && m.EKS != nil && strings.Contains(machine.script(), startsNodeadm) {
		return nodeadmJoin(m)
	}
	j, err := parseUserData(machine.UserData, f.kubeadm, f.config.CAData)
	if err != nil {
		return j, err
	}
	if j.fillsInstanceID {
		j.args["provider-id"] = strings.Replace(j.args["provider-id"], "@instance-id@", machine.UUID, 1)
	}
	return j, retry.OnError(tokenRetries, apierrors.IsUnauthorized, func() error {
		switch {
		case j.server != nil:
			return f.admitServer(ctx, j)
		case j.agent != "":
			return f.admitAgent(ctx, j, machine.UUID)
		}
		return authenticate(ctx, j.api)
	})
}

func (f *Fleet) join(ctx context.Context, g *guest, machine Machine, q Quirks) error {
	j, err := f.admit(ctx, machine)
	if err != nil {
		return err
	}
	node, err := newNode(j, machine, g.Interfaces, q)
	if err != nil {
		return err
	}
	k, err := newKubelet(f.config, node)
	if err != nil {
		return err
	}
	f.locked(func() {
		g.unstarted = &machine
		g.Joins, g.kubelet, g.KubeletArgs, g.Registered = g.Joins+1, k, j.args, node
		g.SSHKeys, g.Version = sshKeys(machine.UserData), cmp.Or(installedVersion(machine.script()), q.Version, "v"+f.kubeadm.String())
		if g.server = j.server; j.api != nil {
			g.Token = j.api.BearerToken
		}
	})
	return nil
}

func pass(ctx context.Context, gate chan struct{}) error {
	if gate != nil {
		select {
		case <-gate:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
