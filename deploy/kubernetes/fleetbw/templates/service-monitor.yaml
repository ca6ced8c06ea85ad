{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "fleetbw.metadata" (list $ "console") | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "fleetbw.selector" (list $ "console") | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      interval: {{ .Values.serviceMonitor.interval }}
      scrapeTimeout: 30s
      authorization:
        credentials: {name: {{ include "fleetbw.tokenSecret" . }}, key: prometheus}
      tlsConfig:
        serverName: {{ include "fleetbw.consoleHost" . }}
        ca:
          secret: {name: {{ include "fleetbw.tlsSecret" (list $ "console") }}, key: {{ include "fleetbw.caKey" . }}}
      # The alert rules know the job by this name, and a new pod must not start new series.
      relabelings:
        - {targetLabel: job, replacement: fleetbw}
        - {targetLabel: instance, replacement: {{ include "fleetbw.consoleHost" . }}}
        - {action: labeldrop, regex: pod}
{{- end }}
