{{/* Short enough that a CronJob's name, of 52 characters at most, can be made from it. */}}
{{- define "fleetbw.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}
{{- end }}

{{/* Takes (list $ COMPONENT), as do the next two. */}}
{{- define "fleetbw.selector" -}}
app.kubernetes.io/name: fleetbw
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "fleetbw.metadata" -}}
name: {{ include "fleetbw.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "fleetbw.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "fleetbw.tlsSecret" -}}
{{ get (first .).Values.certificates (print (last .) "Secret") | default (printf "%s-%s-tls" (include "fleetbw.name" (first .)) (last .)) }}
{{- end }}

{{/* The key under which a Secret holds the CA. */}}
{{- define "fleetbw.caKey" -}}
{{ ternary "ca.crt" "ca.pem" .Values.certificates.certManager.enabled }}
{{- end }}

{{/* Takes (list $ COMPONENT). It is mounted whole, since a subPath would never see a renewal. */}}
{{- define "fleetbw.tlsVolume" -}}
name: {{ last . }}-tls
secret:
  secretName: {{ include "fleetbw.tlsSecret" . }}
  defaultMode: 288 # 0440
  {{- if (first .).Values.certificates.certManager.enabled }}
  items:
    - {key: ca.crt, path: ca.pem}
    - {key: tls.crt, path: cert.pem}
    - {key: tls.key, path: key.pem}
  {{- end }}
{{- end }}

{{- define "fleetbw.scriptsVolume" -}}
name: scripts
configMap:
  name: {{ include "fleetbw.name" . }}-scripts
  defaultMode: 365 # 0555
{{- end }}

{{- define "fleetbw.tokenSecret" -}}
{{ .Values.console.tokenSecret | default (print (include "fleetbw.name" .) "-tokens") }}
{{- end }}

{{- define "fleetbw.consoleHost" -}}
{{ include "fleetbw.name" . }}-console.{{ .Release.Namespace }}.svc
{{- end }}

{{/* Helm merges maps, so a default in values.yaml would stay beside the user's own. */}}
{{- define "fleetbw.nodeSelector" -}}
{{ .Values.agent.nodeSelector | default (dict "nvidia.com/gpu.present" "true") | toYaml }}
{{- end }}

{{/* Labels in YAML, as the API's labelSelector. */}}
{{- define "fleetbw.query" -}}
{{- $pairs := list }}
{{- range $key, $value := fromYaml . }}
{{- $pairs = append $pairs (print $key "=" $value) }}
{{- end }}
{{- join "," $pairs | quote }}
{{- end }}

{{- define "fleetbw.image" -}}
image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "fleetbw.pullSecrets" -}}
imagePullSecrets:
  {{- range .Values.image.pullSecrets }}
  - name: {{ . | quote }}
  {{- else }} []
  {{- end }}
{{- end }}

{{/* For the pods that need no GPU. They meet the Pod Security Standard "restricted". */}}
{{- define "fleetbw.plainPod" -}}
{{ include "fleetbw.pullSecrets" . }}
nodeSelector: {{ toJson .Values.console.nodeSelector }}
tolerations: {{ toJson .Values.console.tolerations }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 7740
  runAsGroup: 7740
  fsGroup: 7740
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "fleetbw.plainContainer" -}}
{{ include "fleetbw.image" . }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
