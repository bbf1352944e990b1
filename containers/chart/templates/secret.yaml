{{- if not .Values.existingSecret }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace (include "gpud.secret" .) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "gpud.secret" . }}
  labels: {{- include "gpud.labels" . | nindent 4 }}
data:
  keys: {{ dig "data" "keys" (randAlphaNum 40 | b64enc) $installed | quote }}
{{- end }}
