package vsphere

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/providers"
)

var starter = providers.Starter{
	Secret:  "username: CHANGEME # such as operator@vsphere.local\npassword: CHANGEME",
	Network: "a port group, by name or path",
	Settings: func([]corev1.Node) string {
		return `server: CHANGEME # vCenter's host name
# For a private CA or a self-signed certificate, set caBundle or thumbprint.
datacenter: CHANGEME
resourcePool: CHANGEME # a cluster, or a pool such as cluster1/Resources
datastore: CHANGEME
# folder: kubernetes
template: CHANGEME # a template that has cloud-init, a container runtime and the kubelet`
	},
}
