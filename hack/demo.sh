#!/usr/bin/env bash
# Creates three nodes, deletes them, and checks that nothing is left. Run by "make demo", inside the sandbox.
set -euo pipefail

source hack/demo-common.sh

example=artifacts/examples/example.yaml

show kubectl wait nodegroup/lab --for=condition=Ready --timeout=60s
show kubectl apply -f "$example"
show kubectl wait -f "$example" --for=condition=Provisioned --timeout=60s
show kubectl get managednodes
show kubectl wait -f "$example" --for=condition=Ready --timeout=60s
show kubectl get managednodes
show kubectl get nodes --label-columns=tier
expect 3 "labeled Nodes" kubectl get nodes --selector=tier --output=name
show bin/sandbox vms
expect 3 VMs bin/sandbox vms

show kubectl delete -f "$example" --timeout=60s
expect_nothing_left
