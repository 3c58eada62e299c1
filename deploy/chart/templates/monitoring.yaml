{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "actorpool.metadata" (list . "") }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "actorpool.selector" . | nindent 6 }}
      app.kubernetes.io/component: headless
  jobLabel: app.kubernetes.io/instance
  endpoints:
    - port: admin
      interval: {{ .Values.monitoring.interval }}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "actorpool.metadata" (list . "") }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    {{- (fromYaml .Values.monitoring.alerts).groups | required "monitoring.alerts is not a file of rules; give it with --set-file" | toYaml | nindent 4 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
{{- $_ := (fromJson .Values.monitoring.dashboard).panels | required "monitoring.dashboard is not a dashboard; give it with --set-file" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "actorpool.metadata" (list . "-dashboard") }}
    grafana_dashboard: "1"
data:
  actorpool.json: {{ quote .Values.monitoring.dashboard }}
{{- end }}
