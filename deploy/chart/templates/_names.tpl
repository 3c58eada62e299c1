{{/* At most 52 characters, since a StatefulSet adds 11 to make a label. */}}
{{- define "actorpool.name" -}}
{{- $name := contains "actorpool" .Release.Name | ternary .Release.Name (print .Release.Name "-actorpool") -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "actorpool.tokenSecret" -}}
{{- .Values.auth.existingSecret | default (print (include "actorpool.name" .) "-tokens") -}}
{{- end }}

{{- define "actorpool.domain" -}}
{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{- define "actorpool.selector" -}}
app.kubernetes.io/name: actorpool
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "actorpool.labels" -}}
{{ include "actorpool.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ print .Chart.Name "-" .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes the root and a suffix for the name. It ends with the labels, so that more can follow. */}}
{{- define "actorpool.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "actorpool.name" $root }}{{ last . }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "actorpool.labels" $root | nindent 4 }}
{{- end }}

{{- define "actorpool.autoscaled" -}}
{{- if and (eq .Values.mode "jobs") .Values.autoscaling.enabled }}true{{ end -}}
{{- end }}
