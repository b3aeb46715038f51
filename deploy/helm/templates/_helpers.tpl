{{/* Short enough for what is put after it: a Job's hash, and its pods' indices. */}}
{{- define "alignd.name" -}}
{{- $name := contains "alignd" .Release.Name | ternary .Release.Name (printf "%s-alignd" .Release.Name) -}}
{{- if gt (len $name) 40 -}}
{{- $name = printf "%s-%s" (trunc 33 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "alignd.release" -}}
app.kubernetes.io/name: alignd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "alignd.selector" -}}
{{ include "alignd.release" . }}
app.kubernetes.io/component: server
{{- end }}

{{/* The servers' name, place and labels. More labels may follow it. */}}
{{- define "alignd.metadata" -}}
name: {{ include "alignd.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "alignd.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* The labels that the ServiceMonitor gives this release's series. */}}
{{- define "alignd.series" -}}
namespace="{{ .Release.Namespace }}", job="{{ include "alignd.name" . }}"
{{- end }}
