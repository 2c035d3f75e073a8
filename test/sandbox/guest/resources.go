package guest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/managednode/operator/test/sandbox/iaas"
)

const resourceGPU corev1.ResourceName = "nvidia.com/gpu"

// cloud returns what a public cloud knows about the machine, or nothing.
func (m Machine) cloud() *iaas.Machine { return cmp.Or(m.hosted, &iaas.Machine{}) }

// resources returns what a kubelet with these flags reports. Its eviction thresholds are the defaults.
func (m Machine) resources(flags map[string]string) (capacity, allocatable corev1.ResourceList, _ error) {
	pods, err := resource.ParseQuantity(cmp.Or(flags["max-pods"], m.maxPods()))
	if err != nil {
		return nil, nil, fmt.Errorf("kubelet: --max-pods: %w", err)
	}
	diskGiB, kubeReserved := m.cloud().DiskGiB, flags["kube-reserved"]
	if join := m.cloud().Join; join != nil {
		diskGiB, kubeReserved = cmp.Or(join.KubeletDiskGiB, diskGiB), join.Reserved
	} else if strings.Contains(m.script(), startsNodeadm) {
		kubeReserved = cmp.Or(kubeReserved, m.hosted.EKS.KubeReserved)
	}
	capacity = corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewQuantity(int64(m.CPUs), resource.DecimalSI), corev1.ResourcePods: pods,
		corev1.ResourceMemory: *resource.NewQuantity(int64(m.MemoryMiB)<<20, resource.BinarySI),
	}
	reserved := fmt.Sprintf("%s,%s,memory=100Mi,ephemeral-storage=%dMi", kubeReserved, flags["system-reserved"], diskGiB<<10/10)
	if diskGiB > 0 {
		capacity[corev1.ResourceEphemeralStorage] = *resource.NewQuantity(int64(diskGiB)<<30, resource.BinarySI)
	}
	allocatable = capacity.DeepCopy()
	for item := range strings.SplitSeq(reserved, ",") {
		name, text, _ := strings.Cut(item, "=")
		if left, has := allocatable[corev1.ResourceName(name)]; has {
			amount, err := resource.ParseQuantity(text)
			if err != nil {
				return nil, nil, fmt.Errorf("kubelet: reserving %s: %w", name, err)
			}
			if left.Sub(amount); left.Sign() < 0 {
				return nil, nil, fmt.Errorf("kubelet: more %s is reserved than the node has", name)
			}
			allocatable[corev1.ResourceName(name)] = left
		}
	}
	return capacity, allocatable, nil
}

// control edits a Node as a controller does: it tries until that has worked, or the Node is gone.
func (f *Fleet) control(ctx context.Context, name string, write nodeWriter, edit func(*corev1.Node)) {
	_ = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) { // It fails only when the guest stops.
		err := updateNode(ctx, f.admin, name, write, edit)
		return err == nil || apierrors.IsNotFound(err), nil
	})
}

// startAddons does what the cluster's addons do to a new Node, once its network is up.
func (f *Fleet) startAddons(ctx context.Context, name string, m Machine, q Quirks) {
	addons, gpus, nodes := m.cloud().Addons, m.cloud().GPUs, f.admin.CoreV1().Nodes()
	if len(addons.Taints)+len(addons.Labels)+len(q.CloudLabels) == 0 && gpus == 0 {
		return
	}
	select {
	case <-time.After(q.NetworkTime):
	case <-ctx.Done():
		return
	}
	f.control(ctx, name, nodes.Update, func(node *corev1.Node) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(addons.Taints, t.Key) })
		maps.Copy(node.Labels, addons.Labels)
		maps.Copy(node.Labels, q.CloudLabels)
	})
	if gpus > 0 {
		f.control(ctx, name, nodes.UpdateStatus, func(node *corev1.Node) {
			count := *resource.NewQuantity(int64(gpus), resource.DecimalSI)
			node.Status.Capacity[resourceGPU], node.Status.Allocatable[resourceGPU] = count, count
		})
	}
}
