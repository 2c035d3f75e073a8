apiVersion: karpenter.k8s.huawei/v1alpha1
kind: CCENodeClass
metadata:
  name: general
spec:
  subnetSelectorTerms:
    - id: 5b0e7a11-0000-4000-8000-000000000001
    - name: VM Fleet
  ecsGroupId: 9d1c0a55-0000-4000-8000-000000000007
  imsSelector: {imsFamily: Huawei Cloud EulerOS 2.0}
  blockDeviceMappings:
    root: {volumeSize: 60, volumeType: SSD}
    k8s: {volumeSize: 120, volumeType: SATA}
    users:
      - {volumeSize: 30, volumeType: SSD}
  runtimeConfiguration: {type: containerd}
  login: {sshKey: ops}
  kubelet:
    maxPods: 32
    kubeReserved: {memory: 700Mi}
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
      nodeClassRef: {group: karpenter.k8s.huawei, kind: CCENodeClass, name: general}
      requirements:
        - {key: topology.kubernetes.io/zone, operator: In, values: [xx-west-1b]}
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: karpenter.k8s.huawei/instance-category, operator: In, values: [c]}
        - {key: karpenter.k8s.huawei/instance-cpu, operator: Lt, values: ["9"]}
  disruption: {consolidateAfter: 5m}
