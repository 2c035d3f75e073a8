apiVersion: v2
name: managednode-operator
description: Creates one Kubernetes node for each ManagedNode. Install managednode-crds first.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
