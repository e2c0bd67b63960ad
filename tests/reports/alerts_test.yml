# For `promtool test rules`: each alert with a case that fires it, and a look-alike that must not.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 5m

tests:
  - name: a drain is told once, and a setting is no drain
    interval: 5m
    input_series:
      - {series: 'muster_node_verdict{node="n1",verdict="not_ready"}', values: 1 1 0}
      - {series: 'muster_node_verdict{node="n2",verdict="not_ready"}', values: 1 1 0}
      - {series: 'muster_node_verdict{node="n3",verdict="not_ready"}', values: 0 0 0}
      - series: muster_node_finding{node="n1",finding="net.slow_link",component="eth0",severity="fail",action="drain"}
        values: 1 1 stale
      - series: muster_node_finding{node="n2",finding="env.ranks_differ",severity="fail",action="fix"}
        values: 1 1 stale
    alert_rule_test:
      - eval_time: 5m
        alertname: MusterHardwareFault
        exp_alerts:
          - exp_labels: {node: n1, finding: net.slow_link, component: eth0, action: drain, severity: critical}
            exp_annotations: {summary: "Drain n1: net.slow_link eth0"}
      - eval_time: 5m
        alertname: MusterNodeNotReady
        exp_alerts:
          - exp_labels: {node: n2, verdict: not_ready, severity: warning}
            exp_annotations: {summary: "n2 is not ready, and needs a fix or a retest"}
      - {eval_time: 10m, alertname: MusterHardwareFault}
      - {eval_time: 10m, alertname: MusterNodeNotReady}

  - name: a switch's failure is critical, and a rail's warning is not
    interval: 5m
    input_series:
      - series: muster_shared_finding{finding="net.slow_uplink",component="eth0",severity="fail",action="fix"}
        values: 1 1
      - series: muster_shared_finding{finding="net.slow_rail",component="eth1",severity="warn",action="fix"}
        values: 1 1
    alert_rule_test:
      - eval_time: 5m
        alertname: MusterSharedFault
        exp_alerts:
          - exp_labels: {finding: net.slow_uplink, component: eth0, action: fix, severity: critical}
            exp_annotations: {summary: "A fault lies between the nodes: net.slow_uplink eth0"}
      - eval_time: 5m
        alertname: MusterSharedWarning
        exp_alerts:
          - exp_labels: {finding: net.slow_rail, component: eth1, action: fix, severity: warning}
            exp_annotations: {summary: "Something between the nodes needs a look: net.slow_rail eth1"}

  - name: only what lasts
    interval: 5m
    input_series:
      - series: muster_node_finding{node="n1",finding="env.differs",component="kernel",severity="warn",action="fix"}
        values: 1x80
      - series: muster_node_finding{node="n2",finding="env.differs",component="kernel",severity="warn",action="fix"}
        values: 1x30 stale 1x50
      - {series: 'muster_node_verdict{node="silent",verdict="inconclusive"}', values: 1x80}
      - {series: 'muster_node_verdict{node="busy",verdict="inconclusive"}', values: 1x80}
      - {series: 'muster_node_untested{node="busy"}', values: 1x80}
      - {series: 'muster_serve_agent_silent{node="dead"}', values: 1x80}
      - {series: 'muster_serve_agent_silent{node="rebooted"}', values: 1x3 stale}
    alert_rule_test:
      - eval_time: 1h
        alertname: MusterAgentSilent
        exp_alerts:
          - exp_labels: {node: dead, severity: warning}
            exp_annotations: {summary: "The agent of dead has not answered for an hour"}
      - {eval_time: 2h, alertname: MusterNodeCannotBeChecked}
      - eval_time: 3h
        alertname: MusterNodeCannotBeChecked
        exp_alerts:
          - exp_labels: {node: silent, verdict: inconclusive, severity: warning}
            exp_annotations: {summary: "No check of silent has reached a verdict for 3 hours"}
      - eval_time: 6h
        alertname: MusterLastingWarning
        exp_alerts:
          - exp_labels: {node: n1, finding: env.differs, component: kernel, action: fix, severity: warning}
            exp_annotations: {summary: "n1 has warned for 6 hours: env.differs kernel"}
      - {eval_time: 6h, alertname: MusterMetricsMissing}

  - name: old verdicts
    interval: 5m
    input_series:
      - {series: 'muster_node_last_check_timestamp_seconds{node="old"}', values: -700000x600}
      - {series: 'muster_node_last_check_timestamp_seconds{node="fresh"}', values: 0+300x600}
      - {series: 'muster_run_start_timestamp_seconds{job="stopped"}', values: 1x600}
      - {series: 'muster_run_start_timestamp_seconds{job="running"}', values: 0+300x600}
    alert_rule_test:
      - {eval_time: 11h, alertname: MusterNodeLongUnchecked}
      - eval_time: 12h
        alertname: MusterNodeLongUnchecked
        exp_alerts:
          - exp_labels: {node: old, severity: warning}
            exp_annotations: {summary: "old has not been checked for a week"}
      - {eval_time: 47h, alertname: MusterRunsStopped}
      - eval_time: 49h
        alertname: MusterRunsStopped
        exp_alerts:
          - exp_labels: {job: stopped, severity: warning}
            exp_annotations: {summary: "Muster has made no run for two days, so its verdicts are old"}

  - name: metrics that stop
    interval: 5m
    input_series:
      - {series: 'muster_run_verdict{verdict="ready"}', values: 1 1 stale}
    alert_rule_test:
      - {eval_time: 30m, alertname: MusterMetricsMissing}
      - eval_time: 45m
        alertname: MusterMetricsMissing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Prometheus has had no metrics from Muster for 30 minutes"}
