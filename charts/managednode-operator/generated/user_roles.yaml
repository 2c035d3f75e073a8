# Roles for you to bind. Whoever can write NodeGroups is a cluster admin, so there is no role for that.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: managednode-viewer
rules:
  - apiGroups: [nodemanager.aldunelabs.com]
    resources: [managednodes, managednodesets, nodegroups]
    verbs: [get, list, watch]
  # For kubectl managednode plan.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-info, kube-root-ca.crt]
    verbs: [get]
  # For kubectl managednode check.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [managednode-operator]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [managednodes.nodemanager.aldunelabs.com, managednodesets.nodemanager.aldunelabs.com, nodegroups.nodemanager.aldunelabs.com]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: managednode-editor
rules:
  - apiGroups: [nodemanager.aldunelabs.com]
    resources: [managednodes, managednodesets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [nodemanager.aldunelabs.com]
    resources: [managednodesets/scale]
    verbs: [get, update, patch]
  - apiGroups: [nodemanager.aldunelabs.com]
    resources: [nodegroups]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-info, kube-root-ca.crt]
    verbs: [get]
  # For kubectl managednode check.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [managednode-operator]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [managednodes.nodemanager.aldunelabs.com, managednodesets.nodemanager.aldunelabs.com, nodegroups.nodemanager.aldunelabs.com]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: managednode-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
