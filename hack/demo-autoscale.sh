#!/usr/bin/env bash
# Karpenter scales up, consolidates, replaces by drift and scales to zero. Run by "make demo-autoscale", inside the sandbox.
set -euo pipefail
source hack/demo-common.sh

step() { printf '\n== %s\n' "$*"; }
scaled() { kubectl get managednodes --selector=karpenter.sh/nodepool "$@"; }
running() { kubectl get pods --field-selector=status.phase=Running --output=name; }
# with_vcpus N lists the autoscaled machines of that size.
with_vcpus() { scaled --no-headers --output=custom-columns=:status.size.vcpus | awk -v n="$1" '$1 == n'; }
# settled N PODS waits for N autoscaled nodes, in addition to the hand-written ones, and for the pods to run on them.
settled() {
  await "$1" NodeClaims kubectl get nodeclaims --output=name
  await $(($1 + people)) VMs bin/sandbox vms
  await "$2" "running pods" running
  expect "$2" pods kubectl get pods --output=name
  show kubectl get nodeclaims,managednodes
}

people=1
case $PROVIDER in
vsphere) image='{"vsphere": {"template": "node-template-2"}}' ;;
bizfly) image='{"bizfly": {"imageID": "image-custom"}}' ;;
openstack) image='{"openstack": {"image": "ubuntu-24.04-k8s-2"}}' ;;
aws) image='{"aws": {"amis": ["role=node"]}}' ;;
huawei) image='{"huaweiCCE": {"os": "Ubuntu 22.04"}}' ;;
esac

show kubectl wait nodegroup/lab --for=condition=Ready --timeout=120s
show kubectl apply -f artifacts/examples/karpenter/nodepool.yaml
show kubectl patch nodepool/lab --type=merge --patch='{"spec": {"disruption": {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]}}}'
kubectl apply -f - <<END
apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: ManagedNode
metadata: {name: by-hand}
spec: {nodegroup: lab, machineType: small}
END
show kubectl wait managednode/by-hand --for=condition=Ready --timeout=120s
by_hand=$(kubectl get managednode/by-hand --output=jsonpath='{.metadata.uid} {.status.providerID}')

step "Five pods of 1.5 CPUs fit on no node, and get one of 8 vCPUs"
kubectl apply -f - <<END
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 5
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {karpenter.sh/nodepool: lab}
      containers: [{name: web, image: web, resources: {requests: {cpu: 1500m, memory: 1Gi}}}]
END
await 1 "nodes of 8 vCPUs" with_vcpus 8
settled 1 5

step "With one pod left, it is consolidated into one of 2 vCPUs"
show kubectl scale deployment/web --replicas=1
await 1 "nodes of 2 vCPUs" with_vcpus 2
settled 1 1
expect 1 "nodes of 2 vCPUs" with_vcpus 2

step "A new image replaces it by drift"
old=$(scaled --output=name)
show kubectl patch nodegroup/lab --type=merge --patch="{\"spec\": {\"provider\": $image}}"
show kubectl wait "$old" --for=delete --timeout=240s
settled 1 1
show kubectl wait managednodes --selector=karpenter.sh/nodepool --for=condition=UpToDate --timeout=30s

step "A person takes that node over, and a second pod gets another"
kept=$(scaled --output=name)
show kubectl patch "$kept" --type=merge --patch='{"metadata": {"ownerReferences": null, "labels": null}}'
await 0 NodeClaims kubectl get nodeclaims --output=name
show kubectl scale deployment/web --replicas=2
people=2
await 1 "nodes of 2 vCPUs" with_vcpus 2
settled 1 2

step "With no pod left, only the person's two nodes stay"
show kubectl delete deployment/web
settled 0 0
[ "$(kubectl get managednode/by-hand --output=jsonpath='{.metadata.uid} {.status.providerID}')" = "$by_hand" ]
show kubectl wait managednode/by-hand "$kept" --for=condition=Ready --timeout=10s
show kubectl delete managednode/by-hand "$kept" --timeout=120s
expect 0 "refusals in Karpenter's log" awk '/is forbidden/' "${LOGS:-bin}/karpenter.log"
expect_nothing_left
