# The source of install.yaml, which applies on every supported Kubernetes version. The manager adds the admission policies where the cluster has them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - role.yaml
patches:
  - target: {kind: Deployment, name: managednode-operator}
    patch: '- {op: add, path: /spec/template/spec/containers/0/args/-, value: --apply-admission-policies}'
