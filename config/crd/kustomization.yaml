apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - bases/nodemanager.aldunelabs.com_managednodes.yaml
  - bases/nodemanager.aldunelabs.com_managednodesets.yaml
  - bases/nodemanager.aldunelabs.com_nodegroups.yaml
