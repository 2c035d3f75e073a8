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
      template: node-template
  bootstrap:
    kubeadm: {}
  networks:
    - network: VM Network
      gateway: 10.0.0.1
      pools: [{from: 10.0.0.100, to: 10.0.0.150, prefixLength: 24}]
  dns:
    nameservers: [10.0.0.1]
  updatePolicy: InPlace
  rollout:
    windows: [{schedule: "0 22 * * 6", duration: 4h, timeZone: Europe/Paris}]
