{{- $actors := eq .Values.mode "actors" -}}
apiVersion: apps/v1
kind: {{ $actors | ternary "StatefulSet" "Deployment" }}
{{ include "actorpool.metadata" (list . "") }}
spec:
  {{- if not (include "actorpool.autoscaled" .) }}
  replicas: {{ int .Values.replicas }}
  {{- end }}
  {{- if $actors }}
  serviceName: {{ include "actorpool.name" . }}-pods
  podManagementPolicy: Parallel
  {{- else }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  {{- end }}
  {{- /* Callers find a new pod through DNS before the next old one goes. */}}
  minReadySeconds: 10
  selector:
    matchLabels:
      {{- include "actorpool.selector" . | nindent 6 }}
  template:
    {{- include "actorpool.pod" . | nindent 4 }}
