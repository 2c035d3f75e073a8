#!/usr/bin/env bash
# Installs what a private libvirtd needs. These packages configure no libvirt service. Needs root and apt.
set -euo pipefail

[ "$(id -u)" = 0 ] && [ "$(uname -sm)" = "Linux x86_64" ] || { echo "A private libvirtd needs root on Debian or a derivative, for x86-64." >&2; exit 1; }
packages=(libvirt-daemon libvirt-daemon-driver-qemu libvirt-clients qemu-system-x86 qemu-utils dnsmasq-base iptables iproute2 "$@")
if [ "$(dpkg-query --show --showformat='${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed)" != ${#packages[@]} ]; then
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${packages[@]}" >&2
fi
