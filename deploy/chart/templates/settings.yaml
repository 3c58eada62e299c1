apiVersion: v1
kind: ConfigMap
{{ include "actorpool.metadata" (list . "") }}
data:
  actorpool.toml: {{ toToml .Values.settings | quote }}
