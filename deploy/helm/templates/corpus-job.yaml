{{- define "alignd.corpus" -}}
{{- $corpus := .Values.corpus -}}
{{- $labels := merge (dict "app.kubernetes.io/component" "corpus") (include "alignd.release" . | fromYaml) -}}
completionMode: Indexed
completions: {{ $corpus.shards }}
# A shard resumes where it stopped, and one that fails does not end the others.
backoffLimitPerIndex: {{ $corpus.retriesPerShard }}
podFailurePolicy:
  rules:
    - { action: Ignore, onPodConditions: [{ type: DisruptionTarget, status: "True" }] }
    # Flags that cannot be parsed.
    - { action: FailJob, onExitCodes: { operator: In, values: [2] } }
template:
  metadata:
    labels:
      {{- merge $labels .Values.podLabels | toYaml | nindent 6 }}
    annotations: {{ toJson .Values.podAnnotations }}
  spec:
    {{- include "alignd.pod" . | nindent 4 }}
      - name: data
        {{- required "Set corpus.volume, which holds corpus.source." $corpus.volume | toYaml | nindent 8 }}
    restartPolicy: Never
    containers:
      - name: alignd
        {{- include "alignd.container" . | nindent 8 }}
          - { name: data, mountPath: /data }
        env:
          {{- include "alignd.env" . | trim | nindent 10 }}
        workingDir: /data
        # Kubernetes counts from 0, and --shard from 1.
        command:
          - tini
          - --
          - sh
          - -c
          - exec alignd corpus --shard $((JOB_COMPLETION_INDEX + 1))/{{ $corpus.shards }} "$@"
          - sh
        args: {{ concat (list $corpus.source "--output" $corpus.output) $corpus.args | toStrings | toJson }}
{{- end }}

{{- if .Values.corpus.source }}
{{- $spec := include "alignd.corpus" . -}}
apiVersion: batch/v1
kind: Job
metadata:
  # A Job cannot be changed, so another one gets another name.
  name: {{ include "alignd.name" . }}-corpus-{{ sha256sum $spec | trunc 6 }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "alignd.release" . | nindent 4 }}
    app.kubernetes.io/component: corpus
spec:
  parallelism: {{ .Values.corpus.parallelism | default .Values.corpus.shards }}
  {{- $spec | nindent 2 }}
{{- end }}
