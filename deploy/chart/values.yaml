# `jobs` is a Deployment with an autoscaler, and serves no actors. `actors` is a StatefulSet whose
# pods have stable addresses. It has no autoscaler, which would delete live actors.
mode: jobs

# Any image whose entry point is a binary made with `actorpool::run`.
image:
  repository: actorpool
  # The chart's appVersion if empty.
  tag: ""
  # As in sha256:…, in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # The names of Secrets.
  pullSecrets: []

# The number of pods, where no autoscaler sets it.
replicas: 2

# For the mode `jobs` only.
autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  # A share of the CPU request. The rest absorbs bursts while new pods start.
  targetCpuPercent: 60

# The parallelism is the CPU request, rounded up, and the memory budgets follow the memory limit.
# A CPU limit is refused, because throttling freezes the process for several ticks.
resources:
  requests:
    cpu: 2
  limits:
    memory: 2Gi

# The server's drain_delay, actor_drain_time and drain_timeout. The grace period follows from them.
drain:
  delaySeconds: 5
  actorSeconds: 30
  timeoutSeconds: 15

auth:
  # Whether calls need a bearer token.
  tokens: true
  # A Secret of yours with one token to a line. If empty, the chart makes one.
  existingSecret: ""
  secretKey: tokens
  # Lets the server run with neither tokens nor client certificates.
  allowAnonymous: false

tls:
  # A Secret with tls.crt and tls.key. If empty, the port is plain text.
  secretName: ""
  # A Secret with ca.crt. Callers must then show a certificate that it signed.
  clientCaSecretName: ""

# Contexts that a pod prepares before it turns ready.
preload:
  # A volume source, such as `persistentVolumeClaim: {claimName: maps, readOnly: true}`.
  volume: {}
  # Files or folders in that volume by worker, such as `FindPath: [arena.json]`.
  contexts: {}

otlp:
  # The collector of traces and metrics, as http://host:port. If empty, nothing is exported.
  endpoint: ""
  # Or `grpc`. Other OTEL_* variables go in extraEnv.
  protocol: http/protobuf
  # A Secret whose key `headers` is the value of OTEL_EXPORTER_OTLP_HEADERS.
  headersSecretName: ""

# `text` or `json`.
logFormat: text

# Further settings, as in the TOML file, such as `workers: {FindPath: {max_cores: 1}}`.
settings: {}

service:
  type: ClusterIP
  annotations: {}

# The end of a pod's stable name.
clusterDomain: cluster.local

# Each list holds the peers of a NetworkPolicy. An empty list admits nobody.
networkPolicy:
  enabled: true
  # The pods of this namespace.
  callers:
    - podSelector: {}
  # The pods of any namespace. This port has only metrics and probes.
  scrapers:
    - namespaceSelector: {}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

monitoring:
  # Needs the Prometheus Operator.
  serviceMonitor: false
  interval: 15s
  # --set-file monitoring.alerts=deploy/alerts.yaml makes a PrometheusRule.
  alerts: ""
  # --set-file monitoring.dashboard=deploy/dashboard.json makes a ConfigMap for Grafana's sidecar.
  dashboard: ""
  # Labels by which your Prometheus selects monitors and rules.
  labels: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# These go into the pod as they are.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
serviceAccountName: ""
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []

# Replaces the name of the objects, which is otherwise made from the release's.
fullnameOverride: ""
