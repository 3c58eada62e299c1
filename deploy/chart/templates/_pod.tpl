{{/*
The server waits for drain_delay and for its actors at the same time, and then for drain_timeout.
The five seconds beyond that are for its last replies and its telemetry.
*/}}
{{- define "actorpool.gracePeriod" -}}
{{- $actors := eq .Values.mode "actors" | ternary .Values.drain.actorSeconds 0 -}}
{{- add (max .Values.drain.delaySeconds $actors) .Values.drain.timeoutSeconds 5 -}}
{{- end }}

{{/*
Volume sources by name. Each is mounted whole at /etc/actorpool/<name>, because the kubelet never
updates a subPath, and the server reloads tokens and certificates when they change.
*/}}
{{- define "actorpool.volumes" -}}
settings:
  configMap:
    name: {{ include "actorpool.name" . }}
{{- if .Values.auth.tokens }}
tokens:
  secret:
    secretName: {{ include "actorpool.tokenSecret" . | quote }}
    defaultMode: 0440
    items: [{key: {{ quote .Values.auth.secretKey }}, path: tokens}]
{{- end }}
{{- with .Values.tls.secretName }}
tls:
  secret:
    secretName: {{ quote . }}
    defaultMode: 0440
{{- end }}
{{- with .Values.tls.clientCaSecretName }}
client-ca:
  secret:
    secretName: {{ quote . }}
    items: [{key: ca.crt, path: ca.crt}]
{{- end }}
{{- with .Values.preload.volume }}
contexts:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "actorpool.pod" -}}
{{- $volumes := include "actorpool.volumes" . | fromYaml -}}
metadata:
  labels:
    {{- merge (include "actorpool.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 4 }}
  annotations:
    {{- /* Settings are read once, so a change has to replace the pods. */}}
    checksum/settings: {{ toJson .Values.settings | sha256sum | quote }}
    {{- with .Values.podAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- /* A Service named actorpool would inject variables that look like settings. */}}
  enableServiceLinks: false
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: {{ include "actorpool.gracePeriod" . }}
  securityContext:
    {{- toYaml .Values.podSecurityContext | nindent 4 }}
  {{- with .Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range list "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
  {{- if get $.Values . }}
  {{- pick $.Values . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  containers:
    - name: actorpool
      {{- with .Values.image }}
      image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
      imagePullPolicy: {{ .pullPolicy }}
      {{- end }}
      args: [--config, /etc/actorpool/settings/actorpool.toml]
      env:
        {{- include "actorpool.env" . | nindent 8 }}
      ports:
        - {name: grpc, containerPort: 50051}
        - {name: admin, containerPort: 9464}
      {{- /* The kubelet's gRPC probe cannot use TLS, and the admin port is always plain. */}}
      startupProbe:
        httpGet: {path: /livez, port: admin}
        periodSeconds: 1
        failureThreshold: 120
      readinessProbe:
        httpGet: {path: /readyz, port: admin}
        periodSeconds: 2
        timeoutSeconds: 2
      livenessProbe:
        httpGet: {path: /livez, port: admin}
        periodSeconds: 10
        timeoutSeconds: 5
      terminationMessagePolicy: FallbackToLogsOnError
      resources:
        {{- toYaml .Values.resources | nindent 8 }}
      securityContext:
        {{- toYaml .Values.securityContext | nindent 8 }}
      volumeMounts:
        {{- range $name, $_ := $volumes }}
        - {name: {{ $name }}, mountPath: /etc/actorpool/{{ $name }}, readOnly: true}
        {{- end }}
        {{- with .Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    {{- range $name, $source := $volumes }}
    - name: {{ $name }}
      {{- toYaml $source | nindent 6 }}
    {{- end }}
    {{- with .Values.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
