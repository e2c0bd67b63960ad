{{- range $amounts := values (.Values.agent.resources | default dict) }}
{{- range $resource, $_ := $amounts }}
{{- if or (hasPrefix "nvidia.com/" $resource) (hasSuffix "/gpu" $resource) }}
{{- fail (printf "agent.resources asks for %s, which no job could then have; the agent sees the GPUs without it" $resource) }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "muster.name" . }}-agent
  namespace: {{ .Release.Namespace }}
  labels: {{- include "muster.labels" (list . "agent") | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "muster.selector" (list . "agent") | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels: {{- include "muster.labels" (list . "agent") | nindent 8 }}
      annotations:
        checksum/tls: {{ toJson .Values.tls.agent | sha256sum }}
    spec:
      {{- include "muster.pod" (list . .Values.agent) | nindent 6 }}
      automountServiceAccountToken: false
      # The links under test are the node's.
      hostNetwork: true
      {{- with .Values.agent.runtimeClassName }}
      runtimeClassName: {{ . }}
      {{- end }}
      containers:
        - name: agent
          {{- include "muster.image" . | nindent 10 }}
          args: [agent, "--listen=[$(NODE_ADDRESS)]:{{ .Values.agent.port }}", --name=$(NODE_NAME), --tls-dir=/etc/muster/agent]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: NODE_ADDRESS
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
            # The runtime shows it every GPU, and the scheduler still counts them all as free.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
            # Where the runtime does not, the node must not pass with its GPUs unchecked.
            - {name: MUSTER_SEES_ALL_GPUS, value: "{{ if .Values.agent.seesAllGpus }}1{{ else }}0{{ end }}"}
            {{- range .Values.agent.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: {{ .Values.agent.port }}}
          # The kubelet's gRPC probe has no TLS.
          readinessProbe:
            tcpSocket: {port: grpc}
          resources: {{ toJson .Values.agent.resources }}
          securityContext:
            {{- if eq .Values.agent.access "basic" }}
            {{- include "muster.unprivileged" . | nindent 12 }}
            {{- else }}
            # Kubernetes gives capabilities to root alone.
            runAsUser: 0
            readOnlyRootFilesystem: true
            {{- if eq .Values.agent.access "rdma" }}
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: [IPC_LOCK]}
            {{- else }}
            privileged: true
            {{- end }}
            {{- end }}
          volumeMounts:
            - {name: tls, mountPath: /etc/muster/agent, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: tls
          secret: {secretName: {{ include "muster.secret" (list . "agent") }}, defaultMode: 0440}
        - {name: tmp, emptyDir: {}}
        # NCCL needs more than a container's usual 64 MiB.
        - {name: shm, emptyDir: {medium: Memory}}
---
# Its name resolves to every agent's address.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "muster.name" . }}-agent
  namespace: {{ .Release.Namespace }}
  labels: {{- include "muster.labels" (list . "agent") | nindent 4 }}
spec:
  clusterIP: None
  # A node whose agent is down must be reported, and not drop out of the list.
  publishNotReadyAddresses: true
  selector: {{- include "muster.selector" (list . "agent") | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.agent.port }}}
