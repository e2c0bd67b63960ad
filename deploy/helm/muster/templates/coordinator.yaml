# One replica, since the history is one SQLite file. Its volume outlives the release.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "muster.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "muster.labels" (list . "coordinator") | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ include "muster.name" . }}
  # Otherwise a pod that wrong settings keep from starting would block the upgrade that mends them.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "muster.selector" (list . "coordinator") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "muster.labels" (list . "coordinator") | nindent 8 }}
      annotations:
        checksum/settings: {{ include (print .Template.BasePath "/settings.yaml") . | sha256sum }}
        checksum/tls: {{ toJson .Values.tls.server | sha256sum }}
    spec:
      {{- include "muster.pod" (list . .Values.coordinator) | nindent 6 }}
      serviceAccountName: {{ include "muster.name" . }}
      automountServiceAccountToken: {{ eq (get .Values.coordinator.settings "scheduler") "kubernetes" }}
      containers:
        - name: coordinator
          {{- include "muster.image" . | nindent 10 }}
          args: [serve, --config=/etc/muster/settings/muster.yaml]
          env:
            # An image built on a CUDA base asks for every GPU.
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          ports:
            - {name: grpc, containerPort: 7340}
            - {name: http, containerPort: 7339}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 12
          resources: {{ toJson .Values.coordinator.resources }}
          securityContext: {{- include "muster.unprivileged" . | nindent 12 }}
          volumeMounts:
            - {name: settings, mountPath: /etc/muster/settings, readOnly: true}
            - {name: tls, mountPath: /etc/muster/server, readOnly: true}
            - {name: history, mountPath: /var/lib/muster}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: {{ include "muster.name" . }}}
        - name: tls
          secret: {secretName: {{ include "muster.secret" (list . "server") }}, defaultMode: 0440}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: history}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.coordinator.storage.className }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.coordinator.storage.size }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "muster.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "muster.labels" (list . "coordinator") | nindent 4 }}
spec:
  selector: {{- include "muster.selector" (list . "coordinator") | nindent 4 }}
  ports:
    - {name: grpc, port: 7340}
    - {name: http, port: 7339}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "muster.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "muster.labels" (list . "coordinator") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "muster.selector" (list . "coordinator") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # The API asks for a certificate.
    - ports: [{port: 7340}]
    {{- /* An empty list of peers would let everyone in. */}}
    {{- with .Values.coordinator.httpFrom }}
    - ports: [{port: 7339}]
      from: {{ toJson . }}
    {{- end }}
