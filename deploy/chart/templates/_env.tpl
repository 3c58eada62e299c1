{{- define "actorpool.env" -}}
- name: POD_NAME
  valueFrom:
    fieldRef:
      fieldPath: metadata.name
- name: ACTORPOOL_LISTEN
  value: 0.0.0.0:50051
- name: ACTORPOOL_ADMIN_LISTEN
  value: 0.0.0.0:9464
- name: ACTORPOOL_PARALLELISM
  valueFrom:
    resourceFieldRef:
      resource: requests.cpu
      divisor: "1"
- name: ACTORPOOL_DRAIN_DELAY
  value: {{ int .Values.drain.delaySeconds }}s
- name: ACTORPOOL_DRAIN_TIMEOUT
  value: {{ int .Values.drain.timeoutSeconds }}s
- name: ACTORPOOL_ACTORS
  value: {{ eq .Values.mode "actors" | quote }}
{{- if eq .Values.mode "actors" }}
- name: ACTORPOOL_ACTOR_DRAIN_TIME
  value: {{ int .Values.drain.actorSeconds }}s
- name: ACTORPOOL_ADVERTISE
  value: $(POD_NAME).{{ include "actorpool.name" . }}-pods.{{ include "actorpool.domain" . }}:50051
{{- end }}

{{- if .Values.auth.tokens }}
- name: ACTORPOOL_TOKENS_FILE
  value: /etc/actorpool/tokens/tokens
{{- else if .Values.auth.allowAnonymous }}
- name: ACTORPOOL_ALLOW_ANONYMOUS
  value: "true"
{{- end }}
{{- if .Values.tls.secretName }}
- name: ACTORPOOL_TLS_CERT
  value: /etc/actorpool/tls/tls.crt
- name: ACTORPOOL_TLS_KEY
  value: /etc/actorpool/tls/tls.key
{{- end }}
{{- if .Values.tls.clientCaSecretName }}
- name: ACTORPOOL_TLS_CLIENT_CA
  value: /etc/actorpool/client-ca/ca.crt
{{- end }}

{{- range $worker, $files := .Values.preload.contexts }}
- name: ACTORPOOL_PRELOAD__{{ upper $worker }}
  value: {{ print "/etc/actorpool/contexts/" (join ",/etc/actorpool/contexts/" $files) | quote }}
{{- end }}

{{- if ne .Values.logFormat "text" }}
- name: ACTORPOOL_LOG_FORMAT
  value: {{ .Values.logFormat }}
{{- end }}
{{- if .Values.otlp.endpoint }}
- name: OTEL_EXPORTER_OTLP_ENDPOINT
  value: {{ quote .Values.otlp.endpoint }}
- name: OTEL_EXPORTER_OTLP_PROTOCOL
  value: {{ .Values.otlp.protocol }}
- name: OTEL_SERVICE_NAME
  value: {{ include "actorpool.name" . }}
- name: OTEL_RESOURCE_ATTRIBUTES
  value: service.instance.id=$(POD_NAME),k8s.pod.name=$(POD_NAME),k8s.namespace.name={{ .Release.Namespace }}
{{- with .Values.otlp.headersSecretName }}
- name: OTEL_EXPORTER_OTLP_HEADERS
  valueFrom:
    secretKeyRef:
      name: {{ quote . }}
      key: headers
{{- end }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
