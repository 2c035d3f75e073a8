#!/usr/bin/env bash
# Prints the path of helm, promtool, moto_server, tofu or nodeadm-source, fetching it into CACHE if need be. Usage: tool.sh CACHE NAME.
set -euo pipefail

cache=$1 name=$2
helm_version=4.2.0
declare -A packages=([moto_server]=moto=5.1.22 [tofu]=opentofu=1.11.5)
nodeadm=github.com/awslabs/amazon-eks-ami/nodeadm@v0.0.0-20240229193347-cfab22a10647

case $name in
helm)
  tool=$cache/helm-$helm_version/bin/helm
  if [ -x "$tool" ]; then
    :
  elif command -v micromamba >/dev/null; then
    rm -rf "${tool%/bin/helm}"
    micromamba create --yes --quiet --prefix "${tool%/bin/helm}" --override-channels --channel conda-forge "kubernetes-helm=$helm_version" >&2
  else
    GOBIN=${tool%/*} go install "helm.sh/helm/v4/cmd/helm@v$helm_version"
  fi
  ;;
promtool)
  tool=$(command -v promtool || echo "$cache/prometheus/usr/bin/promtool")
  if [ ! -x "$tool" ]; then
    command -v apt-get >/dev/null || { echo "Put promtool on the PATH." >&2; exit 1; }
    # Unpacked and not installed, which would start a server.
    mkdir -p "$cache/prometheus" && cd "$cache/prometheus"
    package=$(apt-cache show promtool >/dev/null 2>&1 && echo promtool || echo prometheus)
    { apt-get download -qq "$package" || { apt-get update -qq && apt-get download -qq "$package"; }; } >&2
    dpkg-deb --extract ./*.deb .
  fi
  ;;
moto_server | tofu)
  prefix=$cache/${packages[$name]/=/-}
  tool=$prefix/bin/$name
  if [ ! -x "$tool" ]; then
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[$name]}" >&2
  fi
  ;;
nodeadm-source)
  (cd / && go mod download "$nodeadm")
  tool=$(go env GOMODCACHE)/$nodeadm
  ;;
esac
echo "$tool"
