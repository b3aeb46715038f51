{{- if .Values.httpRoute.enabled }}
{{- $route := .Values.httpRoute }}
{{- if not (or .Values.apiKey.secret $route.allowWithoutKey) }}
{{- fail "An HTTPRoute with no key is open to all. Set apiKey.secret, or else httpRoute.allowWithoutKey." }}
{{- end }}
{{- if not $route.parentRefs }}
{{- fail "Set httpRoute.parentRefs to the Gateway that is to serve the route, such as [{name: public}]." }}
{{- end -}}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "alignd.metadata" . | nindent 2 }}
  annotations: {{ toJson $route.annotations }}
spec:
  parentRefs: {{ toJson $route.parentRefs }}
  {{- with $route.hostnames }}
  hostnames: {{ toJson . }}
  {{- end }}
  rules:
    - matches:
        - path: { type: PathPrefix, value: / }
      backendRefs:
        - { name: {{ include "alignd.name" . }}, port: {{ .Values.service.port }} }
      {{- with $route.timeout }}
      timeouts: { request: {{ quote . }} }
      {{- end }}
{{- end }}
