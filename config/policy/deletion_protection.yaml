apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: managednode-deletion-protection
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [nodemanager.aldunelabs.com]
        apiVersions: ["*"]
        resources: [managednodes]
        operations: [DELETE]
  validations:
    # A node that is being renamed passes its machine on.
    - expression: >-
        !has(oldObject.spec.deletionProtection) || !oldObject.spec.deletionProtection ||
        has(oldObject.status) && has(oldObject.status.movesTo)
      reason: Forbidden
      message: spec.deletionProtection is set; set it to false first. To rename the node, apply the new one first, with spec.movedFrom
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: managednode-deletion-protection
spec:
  policyName: managednode-deletion-protection
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: managednode-set-deletion-protection
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [nodemanager.aldunelabs.com]
        apiVersions: ["*"]
        resources: [managednodesets]
        operations: [DELETE]
  validations:
    # A set may go if its members stay, or pass their machines on.
    - expression: >-
        !has(oldObject.spec.template.spec.deletionProtection) || !oldObject.spec.template.spec.deletionProtection ||
        has(request.options) && has(request.options.propagationPolicy) && request.options.propagationPolicy == 'Orphan' ||
        oldObject.status.replicas == (has(oldObject.status.movingReplicas) ? oldObject.status.movingReplicas : 0)
      reason: Forbidden
      message: spec.template.spec.deletionProtection is set; set it to false first. To rename the set, apply the new one first, with spec.movedFrom
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: managednode-set-deletion-protection
spec:
  policyName: managednode-set-deletion-protection
  validationActions: [Deny]
