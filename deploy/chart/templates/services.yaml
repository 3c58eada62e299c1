{{- define "actorpool.backends" -}}
selector:
  {{- include "actorpool.selector" . | nindent 2 }}
ports:
  {{- /* A mesh that took the port for gRPC would break HTTP/1.1 and TLS on it. */}}
  - {name: grpc, port: 50051, targetPort: grpc, appProtocol: tcp}
{{- end -}}

# One address, which balances connections.
apiVersion: v1
kind: Service
{{ include "actorpool.metadata" (list . "") }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  {{- include "actorpool.backends" . | nindent 2 }}
---
# The address of every ready pod, for clients that balance calls.
apiVersion: v1
kind: Service
{{ include "actorpool.metadata" (list . "-headless") }}
    app.kubernetes.io/component: headless
spec:
  clusterIP: None
  {{- include "actorpool.backends" . | nindent 2 }}
    - {name: admin, port: 9464, targetPort: admin}
{{- if eq .Values.mode "actors" }}
---
# Gives each pod its stable name, which has to resolve while the pod drains and is not ready.
apiVersion: v1
kind: Service
{{ include "actorpool.metadata" (list . "-pods") }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  {{- include "actorpool.backends" . | nindent 2 }}
{{- end }}
