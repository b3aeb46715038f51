# Prometheus rules. The chart puts its release's labels in the place of job="alignd".
groups:
  - name: alignd
    rules:
      - alert: AligndDown
        expr: absent(up{job="alignd"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No server can be scraped. Either all are down, or Prometheus has the wrong key.

      - alert: AligndLaneHasNoWorker
        expr: alignd_workers_ready{job="alignd"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has no warm worker in its {{ $labels.lane }} lane. Its log has the cause."

      - alert: AligndWorkersRestart
        expr: increase(alignd_worker_restarts_total{job="alignd"}[15m]) > 2
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps losing {{ $labels.lane }} workers. Look at its memory and its GPU."

      - alert: AligndRequestsFail
        expr: |
          sum by (job) (rate(alignd_requests_total{job="alignd", status=~"5.."}[5m]))
            / sum by (job) (rate(alignd_requests_total{job="alignd"}[5m])) > 0.02
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests end in a server error or a missed deadline."

      - alert: AligndQueueIsFull
        expr: |
          sum by (job) (rate(alignd_requests_total{job="alignd", status="429"}[5m]))
            / sum by (job) (rate(alignd_requests_total{job="alignd"}[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests are refused for lack of room. Add servers."

      - alert: AligndRequestsWait
        expr: |
          histogram_quantile(0.9, sum by (job, route, le) (rate(alignd_queue_seconds_bucket{job="alignd"}[10m]))) > 120
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "A tenth of the requests to {{ $labels.route }} wait over two minutes for a worker. Add servers."
