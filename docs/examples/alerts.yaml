# Prometheus alert rules for the service. `up` assumes that it is scraped as the job triage-bot.
groups:
  - name: triage-bot
    rules:
      - alert: TriageDown
        expr: up{job="triage-bot"} == 0 or triage_workers == 0
        for: 5m
        annotations:
          summary: The service, its database or every worker is down.
      - alert: TriageDeliveriesLost
        expr: increase(triage_deliveries_total{result="not-stored"}[15m]) > 0
        annotations:
          summary: Webhooks cannot be stored. Look for a full disk.
      - alert: TriageDeliveriesWait
        expr: triage_deliveries_waiting > 0
        for: 10m
        annotations:
          summary: No worker queues the stored deliveries.
      - alert: TriageJobStuck
        expr: triage_oldest_unfinished_job_seconds > 7200 # twice TRIAGE_JOB_SECONDS
        annotations:
          summary: A job has had no outcome for two hours. The workers may be too few.
      - alert: TriageErrors
        expr: triage_jobs{outcome="error"} > 2 # a deleted pull request can leave one or two
        for: 30m
        annotations:
          summary: Jobs keep failing. Run triage-bot doctor --github.
      - alert: TriageDegraded
        expr: sum(triage_degraded_jobs) > 0.1 * sum(triage_jobs) and sum(triage_degraded_jobs) > 3
        for: 30m
        annotations:
          summary: Over a tenth of the day's results lack something. The label `lacks` says what.
      - alert: TriageBugs
        expr: triage_degraded_jobs{lacks="error"} > 0
        annotations:
          summary: The bot failed on a part of some pull request. Its page says which.
