apiVersion: v1
kind: Service
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "gpud.labels" . | nindent 4 }}
spec:
  clusterIP: None # a client picks its daemon, and must resume with the same one
  selector: {{- include "gpud.labels" . | nindent 4 }}
  ports:
    - {name: gpud, port: 4783, targetPort: gpud}
    - {name: metrics, port: 9783, targetPort: metrics}
