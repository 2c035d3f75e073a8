# Lets Karpenter create nodes in the NodeGroup lab, on any provider. See docs/guides/karpenter.md.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: lab
spec:
  template:
    metadata:
      # The operator sets this label. Repeating it tells Karpenter which DaemonSets will run on the node.
      labels: {worker: "true"}
    spec:
      nodeClassRef: {group: nodemanager.aldunelabs.com, kind: NodeGroup, name: lab}
      requirements:
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
      # Karpenter's own default replaces every node after 30 days.
      expireAfter: Never
  limits:
    cpu: 64
  disruption:
    # Wait before removing a node, because a new VM takes minutes to start.
    consolidateAfter: 10m
