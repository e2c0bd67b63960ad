apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "muster.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "muster.labels" (list . "coordinator") | nindent 4 }}
{{- if eq (get .Values.coordinator.settings "scheduler") "kubernetes" }}
{{- $name := printf "%s-%s" (include "muster.name" .) .Release.Namespace }}
---
# To learn which nodes have no job.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "muster.labels" (list . "coordinator") | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "muster.labels" (list . "coordinator") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "muster.name" . }}, namespace: {{ .Release.Namespace }}}
{{- end }}
