apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: nodes, namespace: flux-system}
spec:
  interval: 10m
  # This Kustomization fails until the CRDs are installed.
  retryInterval: 1m
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./nodes
  prune: true
  # Deleting this Kustomization deletes no node.
  deletionPolicy: Orphan
  wait: true
  timeout: 45m
