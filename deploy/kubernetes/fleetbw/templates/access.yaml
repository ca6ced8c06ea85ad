{{- $name := include "fleetbw.name" . -}}
{{- /* The agent asks what is on its node; the console asks where the agents are. */ -}}
{{- range $component, $resource := dict "agent" "pods" "console" "nodes" }}
{{- $clusterWide := printf "%s-%s-%s" $.Release.Namespace $name $component }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "fleetbw.metadata" (list $ $component) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterWide }}
  labels: {{- include "fleetbw.selector" (list $ $component) | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [{{ $resource }}], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterWide }}
  labels: {{- include "fleetbw.selector" (list $ $component) | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterWide }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-{{ $component }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "fleetbw.metadata" (list $ "console") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "fleetbw.metadata" (list $ "console") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-console}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-console, namespace: {{ quote .Release.Namespace }}}
