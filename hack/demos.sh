#!/usr/bin/env bash
# Runs both demos on every provider. They mostly wait, so the providers go side by side. Run by "make test-demos".
set -euo pipefail

providers=(vsphere bizfly huawei openstack aws)
jobs=()
for PROVIDER in "${providers[@]}"; do
  export PROVIDER LOGS=bin/logs/$PROVIDER
  mkdir -p "$LOGS"
  { bin/sandbox hack/demo.sh && AUTOSCALER=karpenter bin/sandbox hack/demo-autoscale.sh; } >"$LOGS/output.txt" 2>&1 &
  jobs+=($!)
done

status=0
for i in "${!providers[@]}"; do
  if wait "${jobs[i]}"; then
    echo "ok    ${providers[i]}"
  else
    status=1
    tail -n 60 "bin/logs/${providers[i]}"/{manager.log,karpenter.log,output.txt} || true
    echo "FAIL  ${providers[i]}"
  fi
done
exit $status
