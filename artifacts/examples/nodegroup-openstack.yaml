# The nodes of example.yaml on OpenStack. It needs a Secret:
#   kubectl -n managednode-system create secret generic openstack --from-file=clouds.yaml
apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: NodeGroup
metadata:
  name: lab
spec:
  provider:
    openstack:
      credentialsSecret: openstack
      image: ubuntu-24.04-k8s
      zones: [az1, az2]
      bootFromVolume: true
      volumeTypes: [ssd, hdd]
      securityGroups: [nodes]
      allowedAddressPairs: [10.244.0.0/16] # the pods, for a CNI without an overlay
  bootstrap:
    kubeadm: {}
  networks:
    - network: VM Network # a Neutron network, by name or ID
      dhcp: true
  machineTypes:
    - {name: small, vcpus: 2, memorySizeInMb: 4096, diskSizeInMb: 20480}
    - {name: large, vcpus: 8, memorySizeInMb: 32768, diskSizeInMb: 81920}
  limits:
    max: {vcpus: 16, memorySizeInMb: 65536}
