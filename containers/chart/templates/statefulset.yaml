{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- if .Values.gpu.count }}
{{- $_ := merge $resources (dict "limits" (dict .Values.gpu.resource .Values.gpu.count)) }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "gpud.labels" . | nindent 4 }}
spec:
  serviceName: {{ quote .Release.Name }}
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "gpud.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "gpud.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 10 }}
      {{- range tuple "imagePullSecrets" "runtimeClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if get $.Values . }}
      {{ . }}: {{ get $.Values . | toJson }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        supplementalGroups: {{ toJson .Values.supplementalGroups }}
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gpud
          image: {{ required "set image to where you pushed gpud's image" .Values.image | quote }}
          args:
            - --key-file=/run/secrets/gpud/keys
            - --drain-time={{ .Values.drainSeconds }}
            - --log-format=json
            {{- if .Values.gpu.count }}
            - --require=gpu
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: gpud, containerPort: 4783}
            - {name: metrics, containerPort: 9783}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{ toJson $resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: keys, mountPath: /run/secrets/gpud, readOnly: true}
            - {name: state, mountPath: /var/lib/gpud}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: keys
          secret: {secretName: {{ include "gpud.secret" . | quote }}, defaultMode: 288} # 0440
        - {name: tmp, emptyDir: {}}
        {{- if not .Values.persistence.enabled }}
        - {name: state, emptyDir: {}}
        {{- end }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.persistence.size }}}
  {{- end }}
