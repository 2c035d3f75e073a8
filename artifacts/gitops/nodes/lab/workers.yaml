# Makes worker-0, worker-1 and worker-2.
apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: ManagedNodeSet
metadata:
  name: worker
spec:
  replicas: 3
  template:
    spec:
      nodegroup: lab
      vcpus: 4
      memorySizeInMb: 16384
      labels: [tier=web]
