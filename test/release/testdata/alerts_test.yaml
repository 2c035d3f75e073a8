# Each alert is quiet at first, and then fires. Run with: promtool test rules alerts_test.yaml
rule_files: [../../../artifacts/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{name="managednode-operator",pod="a"}', values: 1+0x20 0+0x40}
      - {series: 'leader_election_master_status{name="managednode-operator",pod="b"}', values: 0+0x60}
    alert_rule_test:
      - {alertname: ManagedNodeOperatorDown, eval_time: 25m, exp_alerts: []}
      - alertname: ManagedNodeOperatorDown
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "The ManagedNode operator has no leader."
              description: "No node can be created or deleted. Check the pods of the Deployment managednode-operator."
  - interval: 1m
    input_series:
      - {series: 'managednode_stalled{name="db-01",nodegroup="lab",reason="JoinFailed"}', values: 1+0x30}
    alert_rule_test:
      - {alertname: ManagedNodeStalled, eval_time: 10m, exp_alerts: []}
      - alertname: ManagedNodeStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, name: db-01, reason: JoinFailed}
            exp_annotations:
              summary: "ManagedNode db-01 is stalled: JoinFailed."
              description: "Run kubectl managednode status db-01."
  - interval: 1m
    input_series:
      - {series: 'managednode_phase_start_time_seconds{name="db-01",nodegroup="lab",phase="Draining"}', values: 0+0x90}
    alert_rule_test:
      - {alertname: ManagedNodeStuck, eval_time: 55m, exp_alerts: []}
      - alertname: ManagedNodeStuck
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, name: db-01, phase: Draining}
            exp_annotations:
              summary: "ManagedNode db-01 has been Draining for over an hour."
              description: "Run kubectl managednode status db-01."
  - interval: 1m
    input_series:
      - {series: 'managednode_updates{nodegroup="lab",state="pending"}', values: 3+0x30}
      - {series: 'managednode_updates{nodegroup="lab",state="failed"}', values: 0+0x10 1+0x20}
    alert_rule_test:
      - {alertname: ManagedNodeUpdateFailed, eval_time: 10m, exp_alerts: []}
      - alertname: ManagedNodeUpdateFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, nodegroup: lab}
            exp_annotations:
              summary: "An update has failed in NodeGroup lab."
              description: "Run kubectl managednode status."
  - interval: 1m
    input_series:
      - {series: 'managednode_nodegroup_ready{nodegroup="lab"}', values: 0+0x30}
      - {series: 'managednode_nodegroup_ready{nodegroup="good"}', values: 1+0x30}
    alert_rule_test:
      - {alertname: NodeGroupNotReady, eval_time: 10m, exp_alerts: []}
      - alertname: NodeGroupNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, nodegroup: lab}
            exp_annotations:
              summary: "NodeGroup lab cannot create machines."
              description: "Run kubectl get nodegroup lab -o wide."
  - interval: 1m
    input_series:
      - {series: 'managednode_orphans{nodegroup="lab"}', values: 2+0x90}
      - {series: 'managednode_orphans{nodegroup="good"}', values: 0+0x90}
    alert_rule_test:
      - {alertname: ManagedNodeOrphans, eval_time: 50m, exp_alerts: []}
      - alertname: ManagedNodeOrphans
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, nodegroup: lab}
            exp_annotations:
              summary: "NodeGroup lab has machines without a ManagedNode."
              description: "The operator does not delete them. Find their names in the group's status.orphans."
  - interval: 1m
    input_series:
      - {series: 'managednode_cloud_calls_total{provider="bizfly",outcome="ok"}', values: 0+1x60}
      - {series: 'managednode_cloud_calls_total{provider="bizfly",outcome="unanswered"}', values: 0+5x60}
      - {series: 'managednode_cloud_calls_total{provider="vsphere",outcome="ok"}', values: 0+9x60}
      - {series: 'managednode_cloud_calls_total{provider="vsphere",outcome="failed"}', values: 0+1x60}
    alert_rule_test:
      - {alertname: ManagedNodeCloudFailing, eval_time: 10m, exp_alerts: []}
      - alertname: ManagedNodeCloudFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, provider: bizfly}
            exp_annotations:
              summary: "Most calls to bizfly fail."
              description: "Run kubectl get nodegroups -o wide."
  - interval: 1m
    input_series:
      - {series: 'managednode_updates{nodegroup="lab",state="pending"}', values: 3+0x60}
      - {series: 'managednode_updates{nodegroup="lab",state="failed"}', values: 0+0x10 1+0x50}
      - {series: 'managednode_updates{nodegroup="unapproved",state="pending"}', values: 2+0x60}
      - {series: 'managednode_updates{nodegroup="unapproved",state="failed"}', values: 0+0x60}
      - {series: 'managednode_updates{nodegroup="last",state="pending"}', values: 0+0x60}
      - {series: 'managednode_updates{nodegroup="last",state="failed"}', values: 1+0x60}
    alert_rule_test:
      - {alertname: NodeGroupRolloutHalted, eval_time: 35m, exp_alerts: []}
      - alertname: NodeGroupRolloutHalted
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, nodegroup: lab}
            exp_annotations:
              summary: "The rollout of NodeGroup lab is halted. Nodes that wait for an update: 3."
              description: "Run kubectl managednode rollout status lab."
  - interval: 4m
    input_series:
      - {series: 'managednode_retained_disks{nodegroup="lab"}', values: 2+0x400}
      - {series: 'managednode_retained_disks{nodegroup="reattached"}', values: 1+0x100 0+0x300}
    alert_rule_test:
      - {alertname: ManagedNodeRetainedDisks, eval_time: 23h, exp_alerts: []}
      - alertname: ManagedNodeRetainedDisks
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: info, nodegroup: lab}
            exp_annotations:
              summary: "NodeGroup lab has had unused data disks for a day."
              description: "They cost money, and the operator does not delete them. Run kubectl managednode disks."
