apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: general
spec:
  instanceProfile: managednode-node
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags: {network: VM Network}
    - tags: {Name: VM Fleet}
  securityGroupSelectorTerms:
    - tags: {Name: nodes}
  tags: {team: search}
  kubelet:
    maxPods: 40
    podsPerCore: 10
    systemReserved: {cpu: 100m, memory: 200Mi}
    evictionSoft: {memory.available: 300Mi}
    evictionSoftGracePeriod: {memory.available: 1m}
  blockDeviceMappings:
    - deviceName: /dev/xvda
      ebs: {volumeSize: 60Gi, volumeType: gp3, iops: 4000, encrypted: true, deleteOnTermination: true}
  metadataOptions: {httpEndpoint: enabled, httpProtocolIPv6: disabled, httpPutResponseHopLimit: 2, httpTokens: required}
  detailedMonitoring: true
  userData: |
    #!/bin/sh
    echo search > /etc/team
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: general
spec:
  template:
    metadata:
      labels: {team: search}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: general}
      requirements:
        - {key: kubernetes.io/arch, operator: In, values: [arm64]}
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [m, r]}
        - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
        - {key: karpenter.k8s.aws/instance-hypervisor, operator: In, values: [nitro]}
      expireAfter: 720h
  limits: {cpu: 100}
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 5m}
