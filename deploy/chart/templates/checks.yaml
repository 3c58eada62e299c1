{{- /* The rules that span several values, which a schema could not explain. */}}
{{- with .Values }}
{{- if not (or .auth.tokens .tls.clientCaSecretName .auth.allowAnonymous) }}
{{- fail "without auth.tokens or tls.clientCaSecretName anyone could run jobs; set auth.allowAnonymous if that is what you want" }}
{{- end }}
{{- if and .auth.allowAnonymous (or .auth.tokens .tls.clientCaSecretName) }}
{{- fail "auth.allowAnonymous needs auth.tokens=false and no tls.clientCaSecretName" }}
{{- end }}
{{- if and .tls.clientCaSecretName (not .tls.secretName) }}
{{- fail "tls.clientCaSecretName needs tls.secretName" }}
{{- end }}
{{- if and .preload.contexts (not .preload.volume) }}
{{- fail "preload.contexts needs preload.volume" }}
{{- end }}
{{- if hasKey .resources.limits "cpu" }}
{{- fail "resources.limits.cpu is refused, because throttling freezes the process for several ticks" }}
{{- end }}
{{- if gt (int .autoscaling.minReplicas) (int .autoscaling.maxReplicas) }}
{{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas" }}
{{- end }}

{{- $owners := dict
  "listen" "service" "admin_listen" "service" "parallelism" "resources.requests.cpu"
  "actors" "mode" "advertise" "mode" "preload" "preload" "log_format" "logFormat"
  "drain_delay" "drain" "drain_timeout" "drain" "actor_drain_time" "drain"
  "tokens" "auth" "tokens_file" "auth" "allow_anonymous" "auth"
  "tls_cert" "tls" "tls_key" "tls" "tls_client_ca" "tls" }}
{{- range $key, $owner := $owners }}
{{- if hasKey $.Values.settings $key }}
{{- fail (printf "settings.%s is set by the chart; see the value `%s`" $key $owner) }}
{{- end }}
{{- end }}
{{- range .extraEnv }}
{{- if hasPrefix "ACTORPOOL_" .name }}
{{- fail (printf "extraEnv has %s; give it under `settings`, or tokens in `auth.existingSecret`" .name) }}
{{- end }}
{{- end }}
{{- end }}
