{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "actorpool.metadata" (list . "") }}
spec:
  podSelector:
    matchLabels:
      {{- include "actorpool.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port, $peers := dict "grpc" .Values.networkPolicy.callers "admin" .Values.networkPolicy.scrapers }}
    {{- /* A rule with no peers would admit everybody. */}}
    {{- if $peers }}
    - ports: [{port: {{ $port }}}]
      from:
        {{- toYaml $peers | nindent 8 }}
    {{- end }}
    {{- end }}
{{- end }}
