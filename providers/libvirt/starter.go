package libvirt

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/managednode/operator/providers"
)

var starter = providers.Starter{
	Secret:  "ssh-privatekey: CHANGEME # without a passphrase",
	Network: "a libvirt network, or bridge:NAME for a bridge on the host",
	Settings: func([]corev1.Node) string {
		return `hosts:
  - name: kvm-1 # the zone of its nodes
    uri: CHANGEME # such as qemu+ssh://managednode@kvm-1.example.com/system
    hostKey: CHANGEME # from /etc/ssh/ssh_host_ed25519_key.pub
storagePool: default
baseVolume: CHANGEME # an image in that pool that has cloud-init, a container runtime and the kubelet`
	},
}
