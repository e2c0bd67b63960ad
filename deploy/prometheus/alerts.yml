# Alert rules for Muster's metrics, from `muster serve` or from a textfile. docs/reports.md describes both.
groups:
  - name: muster
    rules:
      - alert: MusterHardwareFault
        expr: muster_node_finding{action="drain"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Drain {{ $labels.node }}: {{ $labels.finding }} {{ $labels.component }}"

      - alert: MusterSharedFault
        expr: muster_shared_finding{severity="fail"} == 1
        labels: {severity: critical}
        annotations:
          summary: "A fault lies between the nodes: {{ $labels.finding }} {{ $labels.component }}"

      # A slow uplink is one, until the policy says what the fabric was built for.
      - alert: MusterSharedWarning
        expr: muster_shared_finding{severity="warn"} == 1
        labels: {severity: warning}
        annotations:
          summary: "Something between the nodes needs a look: {{ $labels.finding }} {{ $labels.component }}"

      - alert: MusterNodeNotReady
        expr: muster_node_verdict{verdict="not_ready"} == 1 unless on (node) muster_node_finding{action="drain"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is not ready, and needs a fix or a retest"

      - alert: MusterLastingWarning
        expr: muster_node_finding{severity="warn"} == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has warned for 6 hours: {{ $labels.finding }} {{ $labels.component }}"

      # A node that a long job holds is inconclusive too, once its verdict expires.
      - alert: MusterNodeCannotBeChecked
        expr: muster_node_verdict{verdict="inconclusive"} == 1 unless on (node) muster_node_untested
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: "No check of {{ $labels.node }} has reached a verdict for 3 hours"

      - alert: MusterAgentSilent
        expr: muster_serve_agent_silent == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The agent of {{ $labels.node }} has not answered for an hour"

      # The wait is for a new node, whose last check counts as that of 1970.
      - alert: MusterNodeLongUnchecked
        expr: time() - muster_node_last_check_timestamp_seconds > 7 * 86400
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has not been checked for a week"

      - alert: MusterRunsStopped
        expr: time() - muster_run_start_timestamp_seconds > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "Muster has made no run for two days, so its verdicts are old"

      - alert: MusterMetricsMissing
        expr: absent(muster_run_verdict) and absent(muster_node_verdict)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Prometheus has had no metrics from Muster for 30 minutes"
