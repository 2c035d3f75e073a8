package guest

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
)

// UninitializedTaint is what a kubelet registers with when a cloud controller manager is to complete its Node.
const UninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"

// authenticate makes the read with which kubeadm begins, which only its bootstrap group may make.
func authenticate(ctx context.Context, api *rest.Config) error {
	c, err := kubernetes.NewForConfig(api)
	if err != nil {
		return err
	}
	if _, err := c.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kubeadm-config", metav1.GetOptions{}); err != nil {
		return fmt.Errorf("kubeadm: %w", err)
	}
	return nil
}

// newNode is the Node that a kubelet with these arguments registers.
func newNode(j join, m Machine, interfaces map[string]Interface, q Quirks) (*corev1.Node, error) {
	nodeLabels, err := labels.ConvertSelectorToLabelsMap(j.args["node-labels"])
	if err != nil {
		return nil, fmt.Errorf("kubelet: --node-labels: %w", err)
	}
	nodeLabels[corev1.LabelHostname], nodeLabels[corev1.LabelOSStable], nodeLabels[corev1.LabelArchStable] = j.name, "linux", cmp.Or(m.cloud().Architecture, "amd64")
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: j.name, Labels: nodeLabels},
		Spec:       corev1.NodeSpec{ProviderID: j.args["provider-id"], Taints: j.taints},
		Status: corev1.NodeStatus{
			NodeInfo: corev1.NodeSystemInfo{SystemUUID: m.UUID},
			Capacity: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")},
		},
	}
	if pods, set := j.args["max-pods"]; set {
		if node.Status.Capacity[corev1.ResourcePods], err = resource.ParseQuantity(pods); err != nil {
			return nil, fmt.Errorf("kubelet: --max-pods: %w", err)
		}
	}
	if j.args["cloud-provider"] == "external" {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: UninitializedTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule})
	}
	for _, key := range m.cloud().Addons.Taints {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
	ips, err := nodeIPs(j, m, interfaces)
	for _, ip := range ips {
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ip})
	}
	if q.Register != nil {
		q.Register(node)
	}
	return node, err
}

// nodeIPs follows --node-ip, and without it takes the first card's address, right or wrong.
func nodeIPs(j join, m Machine, interfaces map[string]Interface) ([]string, error) {
	var held []string
	for _, mac := range m.MACs {
		held = append(held, interfaces[mac].IPs...)
	}
	flag := j.args["node-ip"]
	if leases := interfaces[j.leasedMAC].IPs; len(leases) > 0 {
		flag = strings.Replace(flag, "0.0.0.0", leases[len(leases)-1], 1)
	}
	if addr, err := netip.ParseAddr(flag); flag == "" || err == nil && addr.IsUnspecified() {
		return held[:min(1, len(held))], nil
	}
	ips := strings.Split(flag, ",")
	for _, ip := range ips {
		if !slices.Contains(held, ip) {
			return nil, fmt.Errorf("kubelet: --node-ip %s is on no interface", ip)
		}
	}
	return ips, nil
}

// kubelet acts as system:node:<name>, so that the API server's NodeRestriction judges what it registers.
type kubelet struct {
	client kubernetes.Interface
	node   *corev1.Node
}

func newKubelet(admin *rest.Config, node *corev1.Node) (*kubelet, error) {
	config := rest.CopyConfig(admin)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:node:" + node.Name, Groups: []string{"system:nodes"}}
	client, err := kubernetes.NewForConfig(config)
	return &kubelet{client: client, node: node}, err
}

// register is the kubelet's start. It takes over a Node of the same name, as a kubelet does. An empty boot ID keeps the last.
func (k *kubelet) register(ctx context.Context, m Machine, state State, bootID string) (err error) {
	node := k.node.DeepCopy()
	node.Status.Conditions, node.Status.NodeInfo.BootID, node.Status.NodeInfo.KubeletVersion = readyCondition(corev1.ConditionTrue, metav1.Now()), bootID, state.Version
	if node.Status.Capacity, node.Status.Allocatable, err = m.resources(state.KubeletArgs); err != nil {
		return err
	}
	_, err = k.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return updateNode(ctx, k.client, node.Name, k.client.CoreV1().Nodes().UpdateStatus, func(has *corev1.Node) {
			if has.Status.NodeInfo.KubeletVersion = state.Version; bootID != "" {
				has.Status.Conditions, has.Status.NodeInfo.BootID = node.Status.Conditions, bootID
			}
			if gpus, found := has.Status.Capacity[resourceGPU]; found {
				node.Status.Capacity[resourceGPU], node.Status.Allocatable[resourceGPU] = gpus, gpus
			}
			has.Status.Capacity, has.Status.Allocatable = node.Status.Capacity, node.Status.Allocatable
		})
	}
	return err
}

func (k *kubelet) renewLease(ctx context.Context, now metav1.MicroTime) error {
	leases := k.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease, err := leases.Get(ctx, k.node.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: k.node.Name}, Spec: coordinationv1.LeaseSpec{RenewTime: &now}}, metav1.CreateOptions{})
	} else if err == nil {
		lease.Spec.RenewTime = &now
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	return err
}

func readyCondition(status corev1.ConditionStatus, now metav1.Time) []corev1.NodeCondition {
	message := "kubelet is posting ready status"
	if status != corev1.ConditionTrue {
		message = "Kubelet stopped posting node status."
	}
	return []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, Message: message, LastHeartbeatTime: now, LastTransitionTime: now}}
}

type nodeWriter func(context.Context, *corev1.Node, metav1.UpdateOptions) (*corev1.Node, error)

func updateNode(ctx context.Context, c kubernetes.Interface, name string, write nodeWriter, edit func(*corev1.Node)) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := c.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			edit(node)
			_, err = write(ctx, node, metav1.UpdateOptions{})
		}
		return err
	})
}
