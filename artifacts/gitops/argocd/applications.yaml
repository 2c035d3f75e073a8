# `argocd app delete` deletes an Application's objects too, unless they are annotated Delete=false.
# The CRDs have that annotation, and nodes/kustomization.yaml adds it to the nodes and their groups.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: managednode-crds
  namespace: argocd
  annotations: {argocd.argoproj.io/sync-wave: "0"}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: managednode-system}
  source:
    repoURL: https://git.example.com/platform/managednode-operator
    targetRevision: main
    path: charts/managednode-crds
  syncPolicy:
    automated: {prune: true}
    retry: {limit: 10}
    syncOptions: [ServerSideApply=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: managednode-operator
  namespace: argocd
  annotations: {argocd.argoproj.io/sync-wave: "1"}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: managednode-system}
  source:
    repoURL: https://git.example.com/platform/managednode-operator
    targetRevision: main
    path: charts/managednode-operator
    helm:
      valuesObject:
        image: {repository: registry.example.com/managednode-operator}
  syncPolicy:
    automated: {prune: true}
    retry: {limit: 10}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: nodes
  namespace: argocd
  annotations: {argocd.argoproj.io/sync-wave: "2"}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: managednode-system}
  source:
    repoURL: https://git.example.com/platform/cluster
    targetRevision: main
    path: nodes
  syncPolicy:
    automated: {prune: true}
    retry: {limit: 10}
    syncOptions: [SkipDryRunOnMissingResource=true]
