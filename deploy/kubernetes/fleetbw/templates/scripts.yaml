apiVersion: v1
kind: ConfigMap
metadata: {{- include "fleetbw.metadata" (list $ "scripts") | nindent 2 }}
data: {{- (.Files.Glob "scripts/*").AsConfig | nindent 2 }}
