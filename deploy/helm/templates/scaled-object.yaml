{{- if .Values.autoscaling.enabled }}
{{- $scaling := .Values.autoscaling }}
{{- if gt (int $scaling.minReplicas) (int $scaling.maxReplicas) }}
{{- fail (printf "autoscaling.minReplicas is %v, above maxReplicas of %v." $scaling.minReplicas $scaling.maxReplicas) }}
{{- end -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "alignd.metadata" . | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ include "alignd.name" . }} }
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: { stabilizationWindowSeconds: {{ $scaling.scaleDownAfterSeconds }} }
  # A request stays with its pod, so however much a pod holds, it asks for one more at most.
  triggers:
    {{- range $lane, $cells := $scaling.cellsPerPod }}
    {{- $series := printf `{%s, lane="%s"}[1m]` (include "alignd.series" $) $lane }}
    - type: prometheus
      name: {{ $lane }}
      metricType: AverageValue
      metadata:
        serverAddress: {{ required "Set autoscaling.prometheusUrl." $scaling.prometheusUrl | quote }}
        # Pods that cannot be scraped are not idle ones.
        ignoreNullValues: "false"
        threshold: "1"
        query: |
          sum(clamp_max(
            (avg_over_time(alignd_queued_cost{{ $series }})
              + avg_over_time(alignd_running_cost{{ $series }})) / {{ toJson $cells }},
            2
          ))
    {{- end }}
    {{- if .Values.jobs.secret }}
    # A stored job can go to any pod, and every pod reports the whole queue.
    - type: prometheus
      name: jobs
      metricType: AverageValue
      metadata:
        serverAddress: {{ quote $scaling.prometheusUrl }}
        ignoreNullValues: "false"
        threshold: {{ quote $scaling.jobsPerPod }}
        query: sum(max by (status) (alignd_jobs{{ printf "{%s}" (include "alignd.series" .) }}))
    {{- end }}
{{- end }}
