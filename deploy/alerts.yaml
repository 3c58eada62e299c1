# ActorpoolTicksLate is the symptom that players feel. The warnings that fire with it are its causes.
groups:
  - name: actorpool-symptoms
    rules:
      - alert: ActorpoolTicksLate
        expr: |
          sum by (namespace, job, worker) (rate(actorpool_calls_total{outcome=~"DEADLINE_PASSED|OVERLOADED"}[5m]))
            / sum by (namespace, job, worker) (rate(actorpool_calls_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.worker }} are late or refused"
          description: >-
            The Actorpool warnings that fire with this one name the cause. If there is none, compare the
            worker's run time with its callers' deadline, and look at its max_cores.

      - alert: ActorpoolWorkerFailing
        expr: |
          sum by (namespace, job, worker) (rate(actorpool_calls_total{outcome=~"WORKER_.+"}[5m]))
            / sum by (namespace, job, worker) (rate(actorpool_calls_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.worker }} fail in the worker"
          description: It returns errors, panics or is unavailable. The log and the callers' errors say why.

      - alert: ActorpoolCallersRefused
        expr: sum by (namespace, job) (rate(actorpool_calls_total{outcome="UNAUTHENTICATED"}[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Callers are refused for their credentials
          description: A token or a certificate may have been replaced before its callers had moved on.

  - name: actorpool-causes
    rules:
      - alert: ActorpoolCoresBusy
        expr: sum without (worker) (rate(actorpool_pool_busy_seconds_total[2m])) / actorpool_parallelism > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The cores of {{ $labels.instance }} are {{ $value | humanizePercentage }} busy"
          description: >-
            If every replica is, add replicas or CPU. If only some are, have callers balance over the headless
            Service. `actorpoolctl status` names the busiest callers.

      - alert: ActorpoolCpuThrottled
        expr: rate(actorpool_throttled_seconds_total[2m]) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A CPU quota freezes {{ $labels.instance }}"
          description: Remove the container's CPU limit. A LimitRange in the namespace may have added it.

      - alert: ActorpoolIoBusy
        expr: max without (thread) (rate(actorpool_io_busy_seconds_total[2m])) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An I/O thread of {{ $labels.instance }} is {{ $value | humanizePercentage }} busy"
          description: Raise io_threads, or have callers send small jobs on a stream or in batches.

      - alert: ActorpoolThreadsStuck
        expr: actorpool_stuck > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has stuck threads"
          description: >-
            A job ignores its deadline. `actorpoolctl status` names the worker, which needs checkpoints.

      - alert: ActorpoolCallMemoryShort
        # Queued work is refused at half of the budget.
        expr: avg_over_time(actorpool_call_memory_bytes[2m]) / actorpool_call_budget_bytes > 0.45
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Calls hold {{ $value | humanizePercentage }} of their memory on {{ $labels.instance }}"
          description: Raise the memory limit or call_memory, or have callers send smaller batches.

      - alert: ActorpoolContextsThrashing
        expr: rate(actorpool_context_misses_total[5m]) > 0 and rate(actorpool_context_evictions_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} evicts contexts that are still in use"
          description: Jobs wait while they are prepared again. Raise the memory limit or context_memory.

      - alert: ActorpoolActorMemoryShort
        # Spawn is refused at three quarters of the budget.
        expr: actorpool_actor_memory_bytes / actorpool_actor_budget_bytes > 0.7
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Actors hold {{ $value | humanizePercentage }} of their memory on {{ $labels.instance }}"
          description: Add replicas or raise actor_memory. If actors are left behind, set actor_idle_timeout.

      - alert: ActorpoolReplicaNotReady
        expr: actorpool_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not ready"
          description: A start hook or a preloaded context has failed or hangs. The log says which.

      - alert: ActorpoolReplicaDown
        # The job may have any name, so a replica is known by what it has reported.
        expr: up == 0 and last_over_time(actorpool_ready[6h])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"
          description: Look for restarts and OOM kills, and check that the NetworkPolicy admits Prometheus.
