# A group that cluster-autoscaler grows from 0 to 10 nodes; see docs/guides/cluster-autoscaler.md.
# It needs the same Secret as nodegroup-vsphere.yaml.
apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: NodeGroup
metadata:
  name: batch
spec:
  provider:
    vsphere:
      server: vcenter.example.com
      credentialsSecret: vsphere
      datacenter: DC01
      resourcePool: cluster1/Resources
      datastore: datastore1
      folder: kubernetes
      template: node-template
  bootstrap:
    kubeadm: {}
  networks:
    - network: VM Network
      dhcp: true
  labels: [tier=batch]
  kubelet:
    kubeReserved: {cpu: 200m, memory: 512Mi}
  machineTypes:
    - {name: medium, vcpus: 4, memorySizeInMb: 8192, diskSizeInMb: 40960}
  autoscaling:
    minSize: 0
    maxSize: 10
    machineType: medium
