# The nodes of example.yaml on EKS. The operator uses its own IAM role, from IRSA or Pod Identity.
apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: NodeGroup
metadata:
  name: lab
spec:
  provider:
    aws:
      region: eu-west-1
      eks:
        cluster: lab
      instanceProfile: managednode-node
      instanceFamilies: [m7i, c7i, r7i]
      volumeTypes:
        - name: ssd # gp3, encrypted
        - {name: fast, type: io2, iops: 16000}
      tags:
        - {key: team, value: platform}
  networks:
    - network: VM Network # the subnets with this Name tag; or key=value, or an ID
      dhcp: true
  machineTypes:
    - {name: small, vcpus: 2, memorySizeInMb: 4096, diskSizeInMb: 20480}
    - {name: large, vcpus: 8, memorySizeInMb: 32768, diskSizeInMb: 81920}
  limits:
    max: {vcpus: 16, memorySizeInMb: 65536}
