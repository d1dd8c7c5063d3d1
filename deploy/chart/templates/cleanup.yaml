{{- define "nodevet.cleanupMetadata" -}}
name: nodevet-cleanup
labels: {{- include "nodevet.labels" . | nindent 2 }}
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- /* Helm has deleted the agents and their account by now, so none can write a condition back. */}}
{{- if .Values.cleanup.enabled -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "nodevet.cleanupMetadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "nodevet.cleanupMetadata" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "nodevet.cleanupMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodevet-cleanup}
subjects:
  - {kind: ServiceAccount, name: nodevet-cleanup, namespace: {{ .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "nodevet.cleanupMetadata" . | nindent 2 }}
    helm.sh/hook-weight: "1"
  namespace: {{ .Release.Namespace }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodevet
        app.kubernetes.io/component: cleanup
    spec:
      serviceAccountName: nodevet-cleanup
      restartPolicy: Never
      nodeSelector:
        kubernetes.io/os: linux
      tolerations: {{- toYaml .Values.cleanup.tolerations | nindent 8 }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: cleanup
          image: {{ .Values.image.repository }}:{{ include "nodevet.tag" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [cleanup, --all]
          resources:
            requests: {cpu: 10m, memory: 48Mi}
          securityContext:
            {{- include "nodevet.nonRoot" . | nindent 12 }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            {{- if include "nodevet.since" (list . "1.19") }}
            seccompProfile: {type: RuntimeDefault}
            {{- end }}
{{- end }}
