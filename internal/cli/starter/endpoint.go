package starter

import (
	"net"

	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/internal/cluster/bootstrap"
	"github.com/managednode/operator/internal/cluster/nodes"
)

// endpoint returns the address of a control-plane Node with the distribution's usual port, or else a placeholder.
func endpoint(all []corev1.Node, distribution string) string {
	port := "6443"
	if distribution == "rke2" {
		port = "9345"
	}
	for i := range all {
		for _, address := range all[i].Status.Addresses {
			if nodes.IsControlPlane(&all[i]) && address.Type == corev1.NodeInternalIP {
				return net.JoinHostPort(address.Address, port)
			}
		}
	}
	return net.JoinHostPort(bootstrap.Placeholder+".invalid", port)
}
