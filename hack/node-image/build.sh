#!/usr/bin/env bash
# Makes a node image from a Debian or Ubuntu cloud image. Needs qemu-img and virt-customize, and no root.
# Usage: build.sh CLOUD_IMAGE KUBERNETES_VERSION OUTPUT
# OUTPUT ends in .qcow2 for libvirt, or in .vmdk for vSphere. Further arguments go to virt-customize, and run first.
set -euo pipefail

fail() { echo "$*" >&2; exit 1; }
[ $# -ge 3 ] || fail "Usage: $0 CLOUD_IMAGE KUBERNETES_VERSION OUTPUT"
source=$1 version=$2 output=$3
[[ $version =~ ^v?[0-9]+\.[0-9]+\.[0-9]+$ ]] || fail "KUBERNETES_VERSION is $version. Give all three numbers, such as 1.34.3."
minor=${version#*.}
[ "${minor%.*}" -ge 32 ] || fail "KUBERNETES_VERSION is $version. Use 1.32 or later, since an older kubeadm needs crictl."
case $output in
*.qcow2) platform=libvirt format=(-O qcow2) ;;
*.vmdk) platform=vsphere format=(-O vmdk -o subformat=streamOptimized) ;;
*) fail "OUTPUT is $output. End it in .qcow2 for libvirt, or in .vmdk for vSphere." ;;
esac
[ ! -e "$output" ] || fail "$output exists. Remove it, or choose another name."
command -v virt-customize >/dev/null || fail "virt-customize is missing. Install the package guestfs-tools."

work=$(mktemp -d "$output.XXXXXX")
trap 'rm -rf "$work"' EXIT
qemu-img convert -O qcow2 "$source" "$work/disk"
# virt-customize gives the image a machine ID when it starts, and provision.sh removes that.
virt-customize --format qcow2 --add "$work/disk" "${@:4}" --upload "$(dirname "$0")/provision.sh:/tmp/provision.sh" \
  --run-command "PLATFORM=$platform sh /tmp/provision.sh $version" --delete /tmp/provision.sh
qemu-img convert "${format[@]}" "$work/disk" "$work/output"
mv "$work/output" "$output"
echo "Wrote $output"
