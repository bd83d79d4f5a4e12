# A Prometheus rule file. With the Prometheus operator, make it the spec of a PrometheusRule.
groups:
  - name: sluice
    rules:
      - alert: SluiceRefusesWrites
        expr: sluice_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.store }} refuses writes; sluice top says why"}
      - alert: SluiceVolumeHangs
        expr: sluice_io_oldest_request_seconds > 5
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.volume }} does not answer"}
      - alert: SluiceIsGone
        expr: absent(sluice_writable{store="orders"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "orders is down, or is not being scraped"}
      - alert: SluiceSpaceRunsOut
        expr: predict_linear(sluice_volume_free_bytes[1h], 4 * 3600) < 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.volume }} will be full within four hours; grow its claim"}
      - alert: SluiceMergesFallBehind
        expr: min_over_time(sluice_merge_debt_ratio[15m]) > 0.8
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.store }} is slowing its writers; buy bandwidth"}
      - alert: SluiceLacksIOPS
        expr: rate(sluice_io_wait_seconds_total{class="foreground",cause="iops"}[5m]) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Calls to {{ $labels.store }} queue for the volume; run sluice advise"}
      # These two series come from kube-state-metrics. The second is for a job that has never succeeded.
      - alert: SluiceBackupIsOld
        expr: |
          time() - (kube_cronjob_status_last_successful_time{cronjob="orders-backup"}
            or on (namespace, cronjob) kube_cronjob_created{cronjob="orders-backup"}) > 3 * 3600
        labels: {severity: warning}
        annotations: {summary: "orders has had no backup for three hours"}
