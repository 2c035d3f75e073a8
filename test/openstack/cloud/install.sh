#!/usr/bin/env bash
# Installs OpenStack's services from Debian 12, which has the release Zed. Needs root and apt.
set -euo pipefail

[ "$(id -u)" = 0 ] && grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release || { echo "The private OpenStack needs root on Debian 12." >&2; exit 1; }
packages=(python3-{keystone,nova,neutron,glance,cinder,placement,pymysql,fixtures} mariadb-{server,client}-core rabbitmq-server uwsgi-{core,plugin-python3} iproute2)
if [ "$(dpkg-query --show --showformat='${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed)" = ${#packages[@]} ]; then
  exit
fi
# RabbitMQ's package would start a server of its own on the host.
if [ ! -e /usr/sbin/policy-rc.d ]; then
  install -m 755 <(printf '#!/bin/sh\nexit 101\n') /usr/sbin/policy-rc.d
  trap 'rm /usr/sbin/policy-rc.d' EXIT
fi
apt-get update -qq >&2
DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${packages[@]}" >&2
