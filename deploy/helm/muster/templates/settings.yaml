{{- $own := dict "listen" "0.0.0.0:7340" "http" "0.0.0.0:7339" "tls-dir" "/etc/muster/server" "history" "/var/lib/muster/history.db" }}
{{- $_ := set $own "discover" (printf "%s-agent.%s.svc:%v" (include "muster.name" .) .Release.Namespace .Values.agent.port) }}
{{- range $key := concat (keys $own) (list "policy" "topology" "hosts" "hostfile" "insecure") }}
{{- if hasKey $.Values.coordinator.settings $key }}
{{- fail (printf "coordinator.settings.%s is for the chart to set" $key) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "muster.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "muster.labels" (list . "coordinator") | nindent 4 }}
data:
  {{- range $key := list "policy" "topology" }}
  {{- with get $.Values.coordinator $key }}
  {{- $_ := set $own $key (print "/etc/muster/settings/" $key) }}
  {{ $key }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  muster.yaml: |
    {{- dict "serve" (merge $own .Values.coordinator.settings) | toYaml | nindent 4 }}
