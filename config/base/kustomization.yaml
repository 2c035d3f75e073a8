# All but the admission policies, which Kubernetes 1.29 lacks. No namespace is set here: the Roles belong in several.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - ../rbac
  - ../manager
