{{- /* Runs the new image on the new config and flags, before any agent is replaced. */}}
{{- if and .Values.linux.enabled .Values.upgradeCheck.enabled }}
{{- /* A node whose agent is ready can run this too, whatever its taints. With no agent ready, there is none to protect. */}}
{{- $agents := (lookup "v1" "Pod" .Release.Namespace "").items | default list }}
{{- $nodes := list }}
{{- range $agents }}
  {{- if and (lt (len $nodes) 10) (eq (dig "metadata" "labels" "nodevet.io/os" "" .) "linux") (include "nodevet.isReady" .) }}
    {{- $nodes = append $nodes .spec.nodeName }}
  {{- end }}
{{- end }}
{{- $seesCluster := lookup "v1" "ServiceAccount" .Release.Namespace "nodevet" }}
{{- if or $nodes (not $seesCluster) -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: nodevet-upgrade-check
  namespace: {{ .Release.Namespace }}
  labels: {{- include "nodevet.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: {{ .Values.upgradeCheck.deadlineSeconds }}
  {{- if include "nodevet.since" (list . "1.21") }}
  ttlSecondsAfterFinished: 3600
  {{- end }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodevet
        app.kubernetes.io/component: upgrade-check
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        nodevet.io/config: {{ include "nodevet.config" . | quote }}
        {{- $npdFiles := include "nodevet.npdFiles" . | fromJson }}
        {{- range $i, $name := keys $npdFiles | sortAlpha }}
        nodevet.io/npd-{{ $i }}: {{ get $npdFiles $name | toJson }}
        {{- end }}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if $nodes }}
      # Like the agent, it must start on a node with no pod network or a full disk.
      serviceAccountName: nodevet
      hostNetwork: true
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      tolerations:
        - operator: Exists
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- range $nodes }}
              - matchFields: [{key: metadata.name, operator: In, values: [{{ quote . }}]}]
              {{- end }}
      {{- else }}
      # Argo CD runs this before its first sync too, so it can rest on no account or quota of the chart's.
      nodeSelector: {{- merge (dict "kubernetes.io/os" "linux") .Values.linux.nodeSelector | toYaml | nindent 8 }}
      tolerations: {{- toYaml .Values.cleanup.tolerations | nindent 8 }}
      affinity: {{ include "nodevet.affinity" (dict "os" "linux" "Values" .Values) }}
      {{- end }}
      containers:
        - name: check
          image: {{ .Values.image.repository }}:{{ include "nodevet.tag" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env: {{- include "nodevet.env" . | nindent 12 }}
          args:
            - config
            - check
            - /etc/nodevet/config.yaml
            - --skip-paths
            {{- include "nodevet.flags" . | nindent 12 }}
          securityContext:
            {{- if $nodes }}
            runAsNonRoot: true
            runAsUser: 65534
            {{- else }}
            {{- include "nodevet.nonRoot" . | nindent 12 }}
            {{- end }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            {{- if include "nodevet.since" (list . "1.19") }}
            seccompProfile: {type: RuntimeDefault}
            {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/nodevet, readOnly: true}
      volumes:
        - name: config
          downwardAPI:
            items:
              - path: config.yaml
                fieldRef: {fieldPath: "metadata.annotations['nodevet.io/config']"}
              {{- range $i, $name := keys $npdFiles | sortAlpha }}
              - path: {{ quote $name }}
                fieldRef: {fieldPath: "metadata.annotations['nodevet.io/npd-{{ $i }}']"}
              {{- end }}
{{- end }}
{{- end }}
