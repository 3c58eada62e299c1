# For `promtool test rules`. In each test one replica or worker has the fault, and another is just
# short of it. ALERTS holds every alert, so a test also shows that no other cause is blamed.
rule_files: [../../deploy/alerts.yaml]
evaluation_interval: 30s

tests:
  - name: late and refused calls add up, and other failures do not count
    interval: 30s
    input_series:
      - series: actorpool_calls_total{instance="a", worker="FindPath", outcome="OK"}
        values: 0+988x30
      - series: actorpool_calls_total{instance="a", worker="FindPath", outcome="OVERLOADED"}
        values: 0+6x30
      - series: actorpool_calls_total{instance="a", worker="FindPath", outcome="DEADLINE_PASSED"}
        values: 0+6x30
      - series: actorpool_calls_total{instance="a", worker="Loot", outcome="OK"}
        values: 0+800x30
      - series: actorpool_calls_total{instance="a", worker="Loot", outcome="SUPERSEDED"}
        values: 0+192x30
      - series: actorpool_calls_total{instance="a", worker="Loot", outcome="DEADLINE_PASSED"}
        values: 0+8x30
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolTicksLate", alertstate="firing", severity="critical", worker="FindPath"}
            value: 1

  - name: a worker is not blamed for bad input
    interval: 30s
    input_series:
      - series: actorpool_calls_total{instance="a", worker="FindPath", outcome="OK"}
        values: 0+980x30
      - series: actorpool_calls_total{instance="a", worker="FindPath", outcome="WORKER_PANICKED"}
        values: 0+20x30
      - series: actorpool_calls_total{instance="a", worker="Loot", outcome="BAD_INPUT"}
        values: 0+992x30
      - series: actorpool_calls_total{instance="a", worker="Loot", outcome="WORKER_FAILED"}
        values: 0+8x30
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolWorkerFailing", alertstate="firing", severity="critical", worker="FindPath"}
            value: 1

  - name: the workers' time is set against the parallelism
    interval: 30s
    input_series:
      - series: actorpool_pool_busy_seconds_total{instance="a", worker="FindPath"}
        values: 0+28x30
      - series: actorpool_pool_busy_seconds_total{instance="a", worker="Loot"}
        values: 0+28x30
      - series: actorpool_parallelism{instance="a"}
        values: 2+0x30
      - series: actorpool_pool_busy_seconds_total{instance="b", worker="Loot"}
        values: 0+100x30
      - series: actorpool_parallelism{instance="b"}
        values: 4+0x30
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolCoresBusy", alertstate="firing", severity="warning", instance="a"}
            value: 1

  - name: throttling counts while it goes on
    interval: 30s
    input_series:
      - series: actorpool_throttled_seconds_total{instance="a"}
        values: 0+0.6x30
      - series: actorpool_throttled_seconds_total{instance="b"}
        values: 500+0.2x30
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolCpuThrottled", alertstate="firing", severity="warning", instance="a"}
            value: 1

  - name: one busy I/O thread is enough
    interval: 30s
    input_series:
      - series: actorpool_io_busy_seconds_total{instance="a", thread="0"}
        values: 0+27x30
      - series: actorpool_io_busy_seconds_total{instance="a", thread="1"}
        values: 0+1x30
      - series: actorpool_io_busy_seconds_total{instance="b", thread="0"}
        values: 0+22x30
      - series: actorpool_io_busy_seconds_total{instance="b", thread="1"}
        values: 0+22x30
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolIoBusy", alertstate="firing", severity="warning", instance="a"}
            value: 1

  - name: a thread that returns is forgiven
    interval: 30s
    input_series:
      - series: actorpool_stuck{instance="a"}
        values: 1+0x30
      - series: actorpool_stuck{instance="b"}
        values: 0+0x26 1 1 0
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolThreadsStuck", alertstate="firing", severity="warning", instance="a"}
            value: 1

  - name: call memory warns before queued work is refused
    interval: 30s
    input_series:
      - series: actorpool_call_memory_bytes{instance="a"}
        values: 48+0x30
      - series: actorpool_call_budget_bytes{instance="a"}
        values: 100+0x30
      - series: actorpool_call_memory_bytes{instance="b"}
        values: 40+0x30
      - series: actorpool_call_budget_bytes{instance="b"}
        values: 100+0x30
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolCallMemoryShort", alertstate="firing", severity="warning", instance="a"}
            value: 1

  - name: thrashing takes both misses and evictions
    interval: 30s
    input_series:
      - series: actorpool_context_misses_total{instance="a"}
        values: 0+5x30
      - series: actorpool_context_evictions_total{instance="a"}
        values: 0+5x30
      - series: actorpool_context_misses_total{instance="b"}
        values: 0+5x30
      - series: actorpool_context_evictions_total{instance="b"}
        values: 0+0x30
      - series: actorpool_context_misses_total{instance="c"}
        values: 0+0x30
      - series: actorpool_context_evictions_total{instance="c"}
        values: 0+5x30
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolContextsThrashing", alertstate="firing", severity="warning", instance="a"}
            value: 1

  - name: actor memory warns before Spawn is refused
    interval: 30s
    input_series:
      - series: actorpool_actor_memory_bytes{instance="a"}
        values: 72+0x30
      - series: actorpool_actor_budget_bytes{instance="a"}
        values: 100+0x30
      - series: actorpool_actor_memory_bytes{instance="b"}
        values: 68+0x30
      - series: actorpool_actor_budget_bytes{instance="b"}
        values: 100+0x30
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolActorMemoryShort", alertstate="firing", severity="warning", instance="a"}
            value: 1

  - name: a drain is not a failed start
    interval: 30s
    input_series:
      - series: actorpool_ready{instance="a"}
        values: 0+0x30
      - series: actorpool_ready{instance="b"}
        values: 1+0x26 0 0 0 0
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolReplicaNotReady", alertstate="firing", severity="warning", instance="a"}
            value: 1

  - name: other programs that are down are not ours
    interval: 30s
    input_series:
      - series: actorpool_ready{instance="a"}
        values: 1 1 stale
      - series: up{instance="a"}
        values: 1 1 0+0x28
      - series: actorpool_ready{instance="b"}
        values: 1+0x30
      - series: up{instance="b"}
        values: 1+0x30
      - series: up{instance="database"}
        values: 0+0x30
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolReplicaDown", alertstate="firing", severity="warning", instance="a"}
            value: 1

  - name: refused callers are reported, and a stray one is not
    interval: 30s
    input_series:
      - series: actorpool_calls_total{job="rotated", worker="(none)", outcome="UNAUTHENTICATED"}
        values: 0+30x30
      - series: actorpool_calls_total{job="calm", worker="(none)", outcome="UNAUTHENTICATED"}
        values: 0+1x30
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
        exp_samples:
          - labels: ALERTS{alertname="ActorpoolCallersRefused", alertstate="firing", severity="warning", job="rotated"}
            value: 1
