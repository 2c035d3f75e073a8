#!/usr/bin/env bash
# Prints a folder that holds a Debian guest that hack/node-image/provision.sh has made a node image of,
# building it in CACHE if this recipe or those binaries have changed. Needs root and apt.
# Usage: build.sh CACHE, with kubelet and kubeadm in KUBEBUILDER_ASSETS.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
fail() { echo "$*" >&2; exit 1; }
[ "$(id -u)" = 0 ] && [ "$(uname -sm)" = "Linux x86_64" ] || fail "The guest tests need root on Linux for x86-64."
for program in kubeadm kubelet kube-controller-manager kube-scheduler; do
  [ -x "$KUBEBUILDER_ASSETS/$program" ] || fail "$KUBEBUILDER_ASSETS has no $program. Put micromamba on the PATH, or point KUBEBUILDER_ASSETS at a full set."
done

provision=$here/../../../hack/node-image/provision.sh
"$here/../../sandbox/libvirtd/install.sh" mmdebstrap e2fsprogs gcc libc6-dev fdisk mtools grub-common grub-pc-bin grub-efi-amd64-bin ovmf

recipe=$({ cd "$here" && find . -type f -print0 | sort -z | xargs -0 sha256sum; cat "$provision"; "$KUBEBUILDER_ASSETS/kubelet" --version; } | sha256sum)
out=$1/guest-${recipe:0:12}
root=$out/rootfs

install_debian() {
  mmdebstrap --quiet --mode=root --variant=apt \
    --include=systemd-sysv,udev,dbus,kmod,cloud-init,python3-netifaces,netplan.io,containerd,runc,containernetworking-plugins,conntrack,curl,iproute2,iptables,procps,linux-image-cloud-amd64,openssh-server,sudo,ca-certificates,e2fsprogs,xfsprogs,systemd-timesyncd,busybox-static,cloud-guest-utils \
    bookworm "$root"
}

configure() {
  cp -r --no-preserve=ownership "$here/files/." "$root/"
  cp "$KUBEBUILDER_ASSETS"/{kubelet,kubeadm} "$root/usr/bin/"
  : >"$root/etc/resolv.conf"
  IMAGE_REPOSITORY=images.test chroot "$root" sh -s "$("$KUBEBUILDER_ASSETS/kubeadm" version --output=short)" <"$provision"
  echo template >"$root/etc/hostname"
  echo LANG=C.UTF-8 >"$root/etc/default/locale"
  chroot "$root" systemctl --quiet enable systemd-networkd
  chroot "$root" systemctl --quiet disable systemd-timesyncd
  chroot "$root" systemctl --quiet mask getty@.service serial-getty@.service apt-daily.timer apt-daily-upgrade.timer \
    dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service fstrim.timer
}

# There is no registry, so the image is an archive that the guest imports.
build_pause() {
  local dir=$out/pause
  mkdir "$dir"
  gcc -static -Os -o "$dir/pause" "$here/pause.c"
  tar -C "$dir" -cf "$dir/layer.tar" pause
  printf '{"architecture":"amd64","os":"linux","config":{"Entrypoint":["/pause"]},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(sha256sum "$dir/layer.tar" | cut -d' ' -f1)" >"$dir/config.json"
  echo '[{"Config":"config.json","RepoTags":["images.test/pause:3.10.1"],"Layers":["layer.tar"]}]' >"$dir/manifest.json"
  tar -C "$dir" -cf "$root/opt/pause.tar" layer.tar config.json manifest.json
}

if [ ! -e "$out/node.qcow2" ]; then
  echo "Building the guest's disk in $out" >&2
  rm -rf --one-file-system "$out"
  mkdir -p "$out"
  { install_debian; configure; build_pause; } >&2
  cp "$root"/boot/vmlinuz-* "$out/vmlinuz"
  cp "$root"/boot/initrd.img-* "$out/initrd.img"
  mkfs.ext4 -q -F -d "$root" "$out/base.raw" 4G >&2
  "$here/bootable.sh" "$out" >&2
fi
echo "$out"
