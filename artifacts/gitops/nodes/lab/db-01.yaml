apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: ManagedNode
metadata:
  name: db-01
spec:
  nodegroup: lab
  vcpus: 4
  memorySizeInMb: 8192
  labels: [tier=db]
  # Keeps the machine if this file is deleted by mistake.
  deletionProtection: true
