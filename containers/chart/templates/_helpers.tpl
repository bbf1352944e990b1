{{- define "gpud.labels" -}}
app.kubernetes.io/name: gpud
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "gpud.secret" -}}
{{ .Values.existingSecret | default (printf "%s-keys" .Release.Name) }}
{{- end }}
