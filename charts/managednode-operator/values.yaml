image:
  # No image is published: build one with make image, and name it here.
  repository: managednode-operator
  # Default: the chart's appVersion. A digest overrides the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
# The cluster ID in each machine's ownership tag. Default: the stored one, else the UID of kube-system.
# The operator refuses to start with another ID than its machines have.
clusterID: ""
# debug, info or error.
logLevel: info
extraArgs: []
extraEnv: []

# NodeGroups to create, as a map from name to spec. Helm never deletes them.
nodeGroups: {}
#  lab:
#    provider:
#      vsphere: {server: vcenter.example.com, credentialsSecret: vsphere, datacenter: DC01, template: node}
#    bootstrap: {kubeadm: {}}
#    networks: [{network: VM Network}]

# Secrets to create for the groups, as a map from name to data. Omit any that already exist. Helm never deletes them.
secrets: {}
#  vsphere: {username: operator@vsphere.local, password: ...}

# RBAC permissions for optional features. A feature that a group in nodeGroups uses is always on.
features:
  # Bootstrap tokens in kube-system. Turn it off if all groups are on CCE, BKE or EKS.
  joinTokens: true
  controlPlane: false
  approveServingCertificates: false

# Changes nodes in place, with privileged Jobs in the namespace managednode-agent; see docs/reference/security.md.
# That makes the operator root on every node. So by default it is on only with features.joinTokens, which grants as much.
agent: {}
#  enabled: true

# Refuses the deletion of a protected ManagedNode, if the cluster supports ValidatingAdmissionPolicies.
deletionProtectionPolicy: true

serviceAccount:
  # For IRSA on AWS: {eks.amazonaws.com/role-arn: ARN}. EKS Pod Identity needs none.
  annotations: {}

# Asks CCE to inject Pod Identity. Associate the ServiceAccount managednode-manager with an agency first.
podIdentity: false

proxy:
  http: ""
  https: ""
  # The API server and cluster-local names are added.
  noProxy: []

# Additional CA certificates to trust: as PEM, or in an existing ConfigMap.
extraCA:
  pem: ""
  configMap: ""

metrics:
  enabled: true
  # ServiceAccounts that may read the metrics, each with a name and a namespace.
  readers: []
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
# Default: with karpenter.enabled, avoid the nodes that Karpenter manages.
affinity: {}
# Default: spread across hosts and zones where possible.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}

# The autoscalers' pods share the pull settings, nodeSelector, tolerations and priority above. Enable at most one autoscaler.
karpenter:
  # Apply Karpenter's CRDs first; see docs/guides/karpenter.md.
  enabled: false
  image: {repository: managednode-karpenter, tag: "", digest: ""}
  replicas: 2
  # Karpenter's own flags.
  extraArgs: []
  resources:
    requests: {cpu: 200m, memory: 256Mi}
    limits: {memory: 1Gi}

# The service that the stock cluster-autoscaler calls; see docs/guides/cluster-autoscaler.md.
clusterAutoscaler:
  enabled: false
  image: {repository: managednode-cluster-autoscaler, tag: "", digest: ""}
  # A Secret with tls.crt, tls.key, and the ca.crt that signed cluster-autoscaler's certificate.
  tlsSecret: ""
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 256Mi}
