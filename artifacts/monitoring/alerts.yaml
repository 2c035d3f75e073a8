groups:
  - name: managednode
    rules:
      - alert: ManagedNodeOperatorDown
        expr: >-
          absent(leader_election_master_status{name="managednode-operator"} == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The ManagedNode operator has no leader."
          description: "No node can be created or deleted. Check the pods of the Deployment managednode-operator."
      - alert: ManagedNodeStalled
        expr: >-
          max by (name, reason) (managednode_stalled) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "ManagedNode {{ $labels.name }} is stalled: {{ $labels.reason }}."
          description: "Run kubectl managednode status {{ $labels.name }}."
      - alert: ManagedNodeStuck
        expr: >-
          time() - max by (name, phase) (managednode_phase_start_time_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "ManagedNode {{ $labels.name }} has been {{ $labels.phase }} for over an hour."
          description: "Run kubectl managednode status {{ $labels.name }}."
      - alert: ManagedNodeUpdateFailed
        expr: >-
          max by (nodegroup) (managednode_updates{state="failed"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An update has failed in NodeGroup {{ $labels.nodegroup }}."
          description: "Run kubectl managednode status."
      - alert: NodeGroupRolloutHalted
        expr: >-
          max by (nodegroup) (managednode_updates{state="pending"}) > 0
          and max by (nodegroup) (managednode_updates{state="failed"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The rollout of NodeGroup {{ $labels.nodegroup }} is halted. Nodes that wait for an update: {{ $value }}."
          description: "Run kubectl managednode rollout status {{ $labels.nodegroup }}."
      - alert: NodeGroupNotReady
        expr: >-
          max by (nodegroup) (managednode_nodegroup_ready) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "NodeGroup {{ $labels.nodegroup }} cannot create machines."
          description: "Run kubectl get nodegroup {{ $labels.nodegroup }} -o wide."
      - alert: ManagedNodeOrphans
        expr: >-
          max by (nodegroup) (managednode_orphans) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "NodeGroup {{ $labels.nodegroup }} has machines without a ManagedNode."
          description: "The operator does not delete them. Find their names in the group's status.orphans."
      - alert: ManagedNodeRetainedDisks
        expr: >-
          max by (nodegroup) (managednode_retained_disks) > 0
        for: 24h
        labels: {severity: info}
        annotations:
          summary: "NodeGroup {{ $labels.nodegroup }} has had unused data disks for a day."
          description: "They cost money, and the operator does not delete them. Run kubectl managednode disks."
      - alert: ManagedNodeCloudFailing
        expr: >-
          sum by (provider) (rate(managednode_cloud_calls_total{outcome=~"failed|throttled|unanswered"}[10m]))
          / sum by (provider) (rate(managednode_cloud_calls_total[10m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Most calls to {{ $labels.provider }} fail."
          description: "Run kubectl get nodegroups -o wide."
