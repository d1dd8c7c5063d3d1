apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodevet
  namespace: {{ .Release.Namespace }}
  labels: {{- include "nodevet.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodevet
  labels: {{- include "nodevet.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  {{- if include "nodevet.onOpenShift" . }}
  # No narrower stock constraint admits the host's namespaces together with a hostPath.
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [privileged], verbs: [use]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodevet
  labels: {{- include "nodevet.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodevet}
subjects:
  - {kind: ServiceAccount, name: nodevet, namespace: {{ .Release.Namespace }}}
---
# Events about Nodes live in the default namespace. A patch raises the count of one that repeats.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodevet
  namespace: default
  labels: {{- include "nodevet.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodevet
  namespace: default
  labels: {{- include "nodevet.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodevet}
subjects:
  - {kind: ServiceAccount, name: nodevet, namespace: {{ .Release.Namespace }}}
