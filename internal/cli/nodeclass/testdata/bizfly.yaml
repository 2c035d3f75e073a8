apiVersion: karpenter.bizflycloud.com/v1
kind: BizflyCloudNodeClass
metadata:
  name: general
spec:
  region: HN
  zones: [HN2, HN1]
  template: Ubuntu 24.04 LTS
  imageMapping:
    v1.29.1: worker-v1-33-2
    v1.34.1: worker-v1-34-5
  nodeCategories: [premium, enterprise]
  cpuVendors: [AMD4]
  diskTypes: [HDD]
  rootDiskSize: 50
  networkPlans: [free_datatransfer, free_bandwidth]
  vpcNetworkIds: [VM Network]
  tags: [karpenter-managed=true, team=search]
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
      nodeClassRef: {group: karpenter.bizflycloud.com, kind: BizflyCloudNodeClass, name: general}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [saving-plan]}
        - {key: karpenter.bizflycloud.com/node-category, operator: In, values: [premium]}
        - {key: karpenter.bizflycloud.com/network-plan, operator: In, values: [free_bandwidth]}
        - {key: karpenter.bizflycloud.com/os-type, operator: In, values: [ubuntu]}
      startupTaints:
        - {key: karpenter.sh/disrupted, effect: NoSchedule}
  disruption: {consolidateAfter: 5m}
