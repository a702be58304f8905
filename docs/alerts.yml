# Prometheus alert rules for Hooklog. They expect its nodes in a scrape job named "hooklog",
# and one cluster in that job. What each metric means is in operating.md.
groups:
  - name: hooklog
    rules:
      - alert: HooklogNodeDown
        expr: up{job="hooklog"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Other nodes take over its endpoints."

      - alert: HooklogCannotTakeEvents
        expr: absent(hooklog_ready == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No node is ready. GET /readyz on any node says why.

      - alert: HooklogNodeNotReady
        expr: hooklog_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot take events. Its /readyz says why."

      - alert: HooklogPublishesFail
        expr: |
          sum(rate(hooklog_publish_requests_total{outcome=~"failed|overloaded"}[5m]))
            / sum(rate(hooklog_publish_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than 1% of publishes get a 5xx or a 429. Run hooklog doctor; for 429s, add nodes.

      - alert: HooklogPublishesAreSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(hooklog_publish_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 1% of publishes take over a second. Look at the database's disk and its synchronous standby.

      - alert: HooklogNobodySends
        expr: max(hooklog_dispatchers) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Events are recorded but not sent. Start a node with dispatch in HOOKLOG_ROLES.

      - alert: HooklogDeliveriesAreLate
        expr: max(hooklog_backlog_oldest_seconds{state="ready"}) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An endpoint that works is over 5 minutes behind. hooklog_report.backlog shows which.

      - alert: HooklogMostAttemptsFail
        expr: |
          sum(rate(hooklog_attempts_total{outcome!="succeeded"}[10m])) / sum(rate(hooklog_attempts_total[10m])) > 0.9
            and sum(rate(hooklog_attempts_total[10m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Nearly every request to a receiver fails. Check the nodes' DNS, proxy, firewall and clock.

      - alert: HooklogIntakeIsStuck
        expr: max(hooklog_intake_oldest_seconds) > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Emitted events are not reaching the log. The nodes' logs say why.

      - alert: HooklogIntakeRejectedRows
        expr: max(hooklog_intake_events{state="rejected"}) > 0
        labels: {severity: warning}
        annotations:
          summary: Rows of hooklog.intake cannot be logged. hooklog doctor says what to do.

      - alert: HooklogListenerDown
        expr: hooklog_listener_up == 0 and hooklog_ready == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets no NOTIFY and polls. Behind a pooler, set HOOKLOG_DIRECT_DATABASE_URL."

      - alert: HooklogBacklogUnknown
        expr: hooklog_ready == 1 unless hooklog_counted_timestamp_seconds
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot count the backlog, so alerts on it are blind. Its log says why."
