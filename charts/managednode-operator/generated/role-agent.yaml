---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: managednode-agent
  namespace: managednode-agent
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - deletecollection
  - get
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - deletecollection
  - get
