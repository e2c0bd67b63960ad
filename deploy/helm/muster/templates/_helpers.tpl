{{/* Short enough for a suffix, and for the label that a StatefulSet makes of it. */}}
{{- define "muster.name" -}}
{{- contains "muster" .Release.Name | ternary .Release.Name (print .Release.Name "-muster") | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{/* These two take the root and a component. */}}
{{- define "muster.selector" -}}
app.kubernetes.io/name: muster
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "muster.labels" -}}
{{ include "muster.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{- define "muster.image" -}}
image: "{{ required "set image.repository to the site's copy of the image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end -}}

{{/* It takes the root and a role. */}}
{{- define "muster.secret" -}}
{{- (get (first .).Values.tls (last .)).existingSecret | default (printf "%s-%s-tls" (include "muster.name" (first .)) (last .)) -}}
{{- end -}}

{{/* What both kinds of pod have. It takes the root and their values. */}}
{{- define "muster.pod" -}}
enableServiceLinks: false
securityContext:
  fsGroup: 7341
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson (first .).Values.image.pullSecrets }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" }}
{{- with get (last $) $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "muster.unprivileged" -}}
runAsNonRoot: true
runAsUser: 7341
runAsGroup: 7341
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end -}}
