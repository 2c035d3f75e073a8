#!/usr/bin/env bash
# Prints a folder that holds the kubelet and kubeadm of the minor version before the tests' own, fetching them into CACHE if need be.
# Usage: old-assets.sh CACHE. OLD_KUBERNETES_VERSION picks the version.
set -euo pipefail

version=${OLD_KUBERNETES_VERSION:-1.33.4}
prefix=$1/kubernetes-node-$version
if [ ! -e "$prefix/.complete" ]; then
  echo "Fetching the kubelet $version from conda-forge" >&2
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "kubernetes-node=$version" >&2
  touch "$prefix/.complete"
fi
echo "$prefix/bin"
