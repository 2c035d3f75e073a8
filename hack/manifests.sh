#!/usr/bin/env bash
# Generates the CRDs and RBAC under config/ from the markers, and copies into the charts what they share with it.
# Usage: manifests.sh CONTROLLER_GEN
set -euo pipefail

generate=$1
operator=charts/managednode-operator/generated
crds=charts/managednode-crds/generated
rm -rf "$operator" "$crds"
mkdir "$operator" "$crds"

"$generate" crd paths=./api/... output:crd:artifacts:config=config/crd/bases
# The format date-time admits times that Go cannot parse, and a marker cannot reach the one in metav1.Condition.
time='^[-0-9]{10}T[:0-9]{8}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$'
for crd in config/crd/bases/*.yaml; do
  awk -v time="$time" '{ print } sub(/format: date-time$/, "pattern: " time)' "$crd" >"$crd.new"
  mv "$crd.new" "$crd"
done
cp config/crd/bases/*.yaml "$crds/"

# role NAME PATHS makes the roles of one feature from the markers of its packages.
role() {
  "$generate" "rbac:roleName=managednode-$1" "paths={$2}" "output:rbac:dir=config/rbac/$1"
  cp "config/rbac/$1/role.yaml" "$operator/role-$1.yaml"
}
role manager ./controllers/...
role join ./internal/cluster/jointoken,./internal/cluster/bootstrap
role control-plane ./internal/cluster/etcd
role serving-certificates ./internal/cluster/servingcert
role agent ./internal/cluster/tasks
role metrics ./internal/cluster/metrics
role cluster-autoscaler ./plugins/clusterautoscaler/...
role karpenter ./plugins/karpenter/...

cp config/rbac/{user_roles,control-plane/certificates,agent/namespace}.yaml config/policy/deletion_protection.yaml artifacts/monitoring/* "$operator/"
