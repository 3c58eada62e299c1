{{- /*
A hook, and only where the Secret is missing, so that Helm makes it once and never owns it. An
upgrade then keeps the tokens, and a rollback cannot bring back one that was revoked.
*/}}
{{- if and .Values.auth.tokens (not .Values.auth.existingSecret) }}
{{- if not (lookup "v1" "Secret" .Release.Namespace (include "actorpool.tokenSecret" .)) }}
apiVersion: v1
kind: Secret
{{ include "actorpool.metadata" (list . "-tokens") }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
data:
  {{ quote .Values.auth.secretKey }}: {{ randAlphaNum 43 | printf "%s\n" | b64enc }}
{{- end }}
{{- end }}
