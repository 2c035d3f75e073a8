# Add this component to the kustomization that installs Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: argocd-cm
    behavior: merge
    options: {disableNameSuffixHash: true}
    files:
      - resource.customizations.health.nodemanager.aldunelabs.com_ManagedNode=health.lua
      - resource.customizations.health.nodemanager.aldunelabs.com_ManagedNodeSet=health.lua
      - resource.customizations.health.nodemanager.aldunelabs.com_NodeGroup=health.lua
