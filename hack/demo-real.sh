#!/usr/bin/env bash
# Run by "make demo-real", beside a control plane, the operator and a private libvirtd that has the NodeGroup lab.
set -euo pipefail

source "$(dirname "$0")/demo-common.sh"
fail() { echo "$*" >&2; exit 1; }

manifest=$(cat <<'END'
apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: ManagedNode
metadata: {name: db-01}
spec:
  nodegroup: lab
  vcpus: 2
  memorySizeInMb: 2048
  labels: [tier=db]
END
)
printf '\n%s\n' "$manifest"
show kubectl apply -f - <<<"$manifest"

printf '\nThe VM is emulated, so it needs a few minutes to boot and join.\n'
last=
until [[ $last == Ready:* ]]; do
  now=$(kubectl get managednode db-01 --output=jsonpath='{.status.phase}: {.status.message}')
  [ "$now" = "$last" ] || [ "$now" = ": " ] || printf '%4ds  %s\n' $SECONDS "$now"
  [[ $now != Failed:* && $SECONDS -lt 900 ]] || fail "The node did not become Ready."
  last=$now
  sleep 1
done
show virsh list
show kubectl get managednodes
show kubectl get nodes --selector=tier=db --label-columns=tier,topology.kubernetes.io/zone

show kubectl run app --image=images.test/pause:3.10.1 --image-pull-policy=Never
show kubectl wait pod/app --for=condition=Ready --timeout=3m
show kubectl get pods --output=wide

show kubectl delete managednode db-01 --timeout=5m
show virsh list --all
show virsh vol-list default
left=$(
  virsh --quiet list --all --name
  virsh --quiet vol-list default | grep -v ' node.qcow2 ' || true
  kubectl get nodes,pods --output=name
  kubectl get secrets --namespace=kube-system --output=jsonpath='{.items[*].metadata.annotations.nodemanager\.aldunelabs\.com/owner}'
)
[ -z "${left//[[:space:]]/}" ] || fail "This is left: $left"
printf 'No domain, volume, Node or join token is left. Only the base volume stays.\n'
