{{- range $role, $files := .Values.tls }}
{{- if not $files.existingSecret }}
{{- if not (and $files.ca $files.cert $files.key) }}
{{- fail (printf "set tls.%s.existingSecret, or tls.%s.ca, .cert and .key to the files in %s/ of `muster certs`" $role $role $role) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "muster.secret" (list $ $role) }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "muster.labels" (list $ "tls") | nindent 4 }}
type: kubernetes.io/tls
data:
  ca.crt: {{ b64enc $files.ca }}
  tls.crt: {{ b64enc $files.cert }}
  tls.key: {{ b64enc $files.key }}
{{- end }}
{{- end }}
