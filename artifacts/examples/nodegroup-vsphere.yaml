# Where and how the nodes of example.yaml are created. It needs a Secret:
#   kubectl -n managednode-system create secret generic vsphere \
#     --from-literal=username=operator@vsphere.local --from-literal=password=...
apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: NodeGroup
metadata:
  name: lab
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
  dns:
    nameservers: [10.0.0.1]
  machineTypes:
    - {name: small, vcpus: 2, memorySizeInMb: 4096, diskSizeInMb: 20480}
    - {name: large, vcpus: 8, memorySizeInMb: 32768, diskSizeInMb: 81920}
  limits:
    max: {vcpus: 16, memorySizeInMb: 65536}
