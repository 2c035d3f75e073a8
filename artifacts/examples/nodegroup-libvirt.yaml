# Creates nodes on two libvirt hosts, over SSH. It needs a Secret:
#   kubectl -n managednode-system create secret generic libvirt --from-file=ssh-privatekey=id_ed25519
apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: NodeGroup
metadata:
  name: lab
spec:
  provider:
    libvirt:
      credentialsSecret: libvirt
      hosts:
        - name: kvm-1
          uri: qemu+ssh://managednode@kvm-1.example.com/system
          hostKey: ssh-ed25519 AAAA... # from /etc/ssh/ssh_host_ed25519_key.pub
        - name: kvm-2
          uri: qemu+ssh://managednode@kvm-2.example.com/system
          hostKey: ssh-ed25519 AAAA...
      storagePool: default
      baseVolume: node-1.34.3.qcow2
  bootstrap:
    kubeadm: {}
  networks:
    - network: bridge:br0
      dhcp: true
  machineTypes:
    - {name: small, vcpus: 2, memorySizeInMb: 4096, diskSizeInMb: 20480}
    - {name: large, vcpus: 8, memorySizeInMb: 32768, diskSizeInMb: 81920}
