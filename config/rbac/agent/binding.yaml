apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: managednode-agent, namespace: managednode-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: managednode-agent}
subjects: [{kind: ServiceAccount, name: managednode-manager, namespace: managednode-system}]
