{{- if not .Values.console.tokenSecret -}}
{{- $old := (lookup "v1" "Secret" .Release.Namespace (include "fleetbw.tokenSecret" .)).data | default dict -}}
apiVersion: v1
kind: Secret
metadata: {{- include "fleetbw.metadata" (list $ "tokens") | nindent 2 }}
data:
  {{- $lines := "" }}
  {{- range $holder, $role := dict "operator" "operate" "viewer" "view" "schedule" "operate" "prometheus" "view" }}
  {{- $token := get $old $holder | b64dec | default (randAlphaNum 40) }}
  {{- $lines = printf "%s%s %s %s\n" $lines $holder $role $token }}
  {{ $holder }}: {{ b64enc $token }}
  {{- end }}
  tokens: {{ b64enc $lines }}
{{- end }}
