{{- if .Values.namespace.create -}}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace }}
  labels: {{- include "nodevet.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
{{- end }}
{{- if and .Values.namespace.priorityQuota .Values.priorityClassName }}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: nodevet
  namespace: {{ .Release.Namespace }}
  labels: {{- include "nodevet.labels" . | nindent 4 }}
spec:
  hard:
    pods: 100k
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName }}]}
{{- end }}
