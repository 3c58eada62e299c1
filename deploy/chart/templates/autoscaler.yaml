{{- if include "actorpool.autoscaled" . }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "actorpool.metadata" (list . "") }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "actorpool.name" . }}
  minReplicas: {{ int .Values.autoscaling.minReplicas }}
  maxReplicas: {{ int .Values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: {{ int .Values.autoscaling.targetCpuPercent }}
{{- end }}
