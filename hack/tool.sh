#!/usr/bin/env bash
# Prints the path of a tool that the tests use, fetching it into CACHE if need be. Usage: tool.sh CACHE NAME.
set -euo pipefail

cache=$1 name=$2
helm_version=4.2.0
declare -A packages=([moto_server]=moto=5.1.22 [tofu]=opentofu=1.11.5 [argocd]=argocd-cli=3.4.3)
flux_version=1.9.6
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
promtool | prometheus)
  tool=$(command -v "$name" || echo "$cache/prometheus/usr/bin/$name")
  if [ ! -x "$tool" ]; then
    command -v apt-get >/dev/null || { echo "Put $name on the PATH." >&2; exit 1; }
    # Unpacked and not installed, which would start a server.
    mkdir -p "$cache/prometheus" && cd "$cache/prometheus"
    package=$(apt-cache show "$name" >/dev/null 2>&1 && echo "$name" || echo prometheus)
    { apt-get download -qq "$package" || { apt-get update -qq && apt-get download -qq "$package"; }; } >&2
    dpkg-deb --extract ./"$package"_*.deb .
  fi
  ;;
moto_server | tofu | argocd)
  prefix=$cache/${packages[$name]/=/-}
  tool=$prefix/bin/$name
  if [ ! -x "$tool" ]; then
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[$name]}" >&2
  fi
  ;;
kustomize-controller)
  # Flux's CRDs go into the folder crds beside it.
  tool=$cache/flux-$flux_version/$name
  if [ ! -x "$tool" ]; then
    rm -rf "${tool%/*}" && mkdir -p "${tool%/*}/crds" && cd "${tool%/*}"
    for module in github.com/fluxcd/{kustomize,source}-controller@v$flux_version; do
      go mod download "$module"
      cp "$(go env GOMODCACHE)/$module"/config/crd/bases/*.yaml crds/
    done
    # go install refuses a module that has replace directives. One of them names a folder that the module lacks.
    cp -R "$(go env GOMODCACHE)/github.com/fluxcd/$name@v$flux_version" source
    chmod -R u+w source crds
    go -C source mod edit -dropreplace "github.com/fluxcd/$name/api"
    go -C source build -mod=mod -buildvcs=false -ldflags -s -o "$tool" .
  fi
  ;;
nodeadm-source)
  (cd / && go mod download "$nodeadm")
  tool=$(go env GOMODCACHE)/$nodeadm
  ;;
esac
echo "$tool"
