# Deleting install.yaml would delete the CRDs, and with them every ManagedNode. This keeps them, as helm uninstall does.
# The policy is evaluated once for each ManagedNode, so it refuses nothing when there is none.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: managednode-keep-crds
spec:
  failurePolicy: Ignore # The ManagedNode CRD may be gone already.
  paramKind: {apiVersion: nodemanager.aldunelabs.com/v1alpha1, kind: ManagedNode}
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        resourceNames: [managednodes.nodemanager.aldunelabs.com, managednodesets.nodemanager.aldunelabs.com, nodegroups.nodemanager.aldunelabs.com]
        operations: [DELETE]
  validations:
    - expression: "false"
      reason: Forbidden
      message: ManagedNodes exist, so this CRD is kept, and installing the operator again takes them back. To remove it, delete the ManagedNodes first, while the operator runs
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: managednode-keep-crds
spec:
  policyName: managednode-keep-crds
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
