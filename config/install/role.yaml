apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: managednode-admission-policies}
rules:
  # Server-side apply names the object that it creates, so the names limit create too.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [managednode-deletion-protection, managednode-set-deletion-protection, managednode-keep-crds]
    # A cluster that enforces the rights to owner references asks for delete.
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: managednode-admission-policies}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: managednode-admission-policies}
subjects: [{kind: ServiceAccount, name: managednode-manager, namespace: managednode-system}]
