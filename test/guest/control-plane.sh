#!/usr/bin/env bash
# Prints a folder that holds the guest of build.sh with the control plane's images added, and the etcd in them.
# Usage: control-plane.sh GUEST, with the Kubernetes binaries in KUBEBUILDER_ASSETS.
set -euo pipefail

guest=$1
out=$guest/control-plane

# image NAME:TAG PROGRAM packs a program and its libraries, since there is no registry.
image() {
  local dir=$out/image name=${2##*/}
  mkdir -p "$dir/root/usr/local/bin"
  cp -L "$2" "$dir/root/usr/local/bin/"
  (cd "$guest/rootfs" && cp --parents lib/x86_64-linux-gnu/{ld-linux-x86-64.so.2,libc.so.6,libpthread.so.0,libdl.so.2,libresolv.so.2} "$dir/root/")
  mkdir "$dir/root/lib64"
  ln -s /lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 "$dir/root/lib64/"
  tar -C "$dir/root" -cf "$dir/layer.tar" .
  printf '{"architecture":"amd64","os":"linux","config":{"Env":["PATH=/usr/local/bin"]},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(sha256sum "$dir/layer.tar" | cut -d' ' -f1)" >"$dir/config.json"
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$1" >"$dir/manifest.json"
  tar -C "$dir" -cf "$out/$name.tar" layer.tar config.json manifest.json
  debugfs -w -R "write $out/$name.tar /opt/$name.tar" "$out/base.tmp"
  rm -r "$dir" "$out/$name.tar"
}

# kubeadm passes flags that only the etcd of its own choice knows.
build_etcd() {
  mkdir "$out/source" && cd "$out/source"
  printf 'package main\nimport ("os"; "go.etcd.io/etcd/server/v3/etcdmain")\nfunc main() { etcdmain.Main(os.Args) }\n' >main.go
  go mod init etcd
  go get "go.etcd.io/etcd/server/v3/etcdmain@v$1"
  CGO_ENABLED=0 go build -mod=mod -ldflags=-s -o "$out/etcd" .
}

if [ ! -e "$out/node.qcow2" ]; then
  rm -rf "$out"
  mkdir "$out"
  cp --sparse=always "$guest/base.raw" "$out/base.tmp"
  ln -s ../vmlinuz ../initrd.img "$out/"
  kubeadm=$KUBEBUILDER_ASSETS/kubeadm
  for ref in $("$kubeadm" config images list --image-repository images.test --kubernetes-version "$("$kubeadm" version --output short)"); do
    name=${ref##*/} tag=${ref##*:}
    case ${name%:*} in
    kube-apiserver | kube-controller-manager | kube-scheduler) image "$ref" "$KUBEBUILDER_ASSETS/${name%:*}" ;;
    etcd) (build_etcd "${tag%-*}"); image "$ref" "$out/etcd" ;;
    esac
  done >&2
  mv "$out/base.tmp" "$out/base.raw"
  "$(dirname "$0")/image/bootable.sh" "$out" >&2
fi
echo "$out"
