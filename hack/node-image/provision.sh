#!/bin/sh
# Turns a Debian or Ubuntu system that has cloud-init into a node image. Run it as root inside that system.
# Usage: provision.sh KUBERNETES_VERSION
#
# PLATFORM=vsphere adds VMware Tools. IMAGE_REPOSITORY is where the pause image comes from.
# kubelet and kubeadm are downloaded, unless /usr/bin has them at that version.
set -eu

version=v${1#v}
export DEBIAN_FRONTEND=noninteractive

packages="containerd runc containernetworking-plugins conntrack iptables iproute2 procps ca-certificates curl e2fsprogs xfsprogs cloud-guest-utils"
[ "${PLATFORM:-}" != vsphere ] || packages="$packages open-vm-tools"
# shellcheck disable=SC2086 # It is a list.
if [ "$(dpkg-query --show --showformat='${db:Status-Status}\n' $packages 2>/dev/null | grep -cx installed)" != "$(echo $packages | wc -w)" ]; then
  apt-get update -qq
  apt-get install -qq --yes --no-install-recommends $packages
  apt-get clean
fi

if [ "$(kubeadm version --output=short 2>/dev/null)" != "$version" ] || [ "$(kubelet --version)" != "Kubernetes $version" ]; then
  for program in kubelet kubeadm; do
    url=https://dl.k8s.io/release/$version/bin/linux/$(dpkg --print-architecture)/$program
    curl --fail --silent --show-error --location --output /usr/bin/$program "$url"
    echo "$(curl --fail --silent --show-error --location "$url.sha256")  /usr/bin/$program" | sha256sum --check --quiet
    chmod 755 /usr/bin/$program
  done
fi
pause=$(kubeadm config images list --kubernetes-version="$version" ${IMAGE_REPOSITORY:+--image-repository="$IMAGE_REPOSITORY"} | grep /pause:)

# Network plugins expect the standard ones in this folder, and add their own.
mkdir -p /opt/cni/bin /etc/containerd /etc/kubernetes/manifests /etc/cloud/cloud.cfg.d
cp /usr/lib/cni/* /opt/cni/bin/
cat >/etc/containerd/config.toml <<END
version = 2

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$pause"

[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/opt/cni/bin"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = true
END
cat >/etc/systemd/system/kubelet.service <<'END'
[Unit]
Description=kubelet
After=containerd.service network-online.target
Wants=network-online.target
ConditionPathExists=/var/lib/kubelet/config.yaml

[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
END
systemctl --quiet enable kubelet containerd
printf 'overlay\nbr_netfilter\n' >/etc/modules-load.d/node.conf
printf 'net.ipv4.ip_forward = 1\n' >/etc/sysctl.d/90-node.conf

# Only these, so that cloud-init probes no metadata address.
echo 'datasource_list: [NoCloud, VMware, ConfigDrive]' >/etc/cloud/cloud.cfg.d/99-node.cfg

# Each machine must make its own identity.
rm -rf /etc/ssh/ssh_host_* /var/lib/cloud/instance /var/lib/cloud/instances /var/lib/cloud/data /var/lib/dbus/machine-id
: >/etc/machine-id
