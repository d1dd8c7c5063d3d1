{{/*
What the Linux and Windows DaemonSets share. Each takes the chart's context plus `os`, and
the caller goes on writing where it ends: in the pod's annotations, its spec or its container.
*/}}
{{- define "nodevet.daemonSet" -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "nodevet.daemonSetName" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "nodevet.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "nodevet.agentLabels" . | nindent 6 }}
      nodevet.io/os: {{ .os }}
  minReadySeconds: 10
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: {{ include "nodevet.maxUnavailable" . }}
  template:
    metadata:
      labels: {{- include "nodevet.agentLabels" . | nindent 8 }}
        nodevet.io/os: {{ .os }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/config: {{ print (include "nodevet.config" .) (include "nodevet.files" .) | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}

{{- define "nodevet.pod" -}}
{{- $platform := get .Values .os -}}
serviceAccountName: nodevet
{{- with .Values.priorityClassName }}
priorityClassName: {{ . }}
{{- end }}
hostNetwork: true
enableServiceLinks: false
terminationGracePeriodSeconds: 10
nodeSelector: {{- merge (dict "kubernetes.io/os" .os) $platform.nodeSelector | toYaml | nindent 2 }}
affinity: {{- include "nodevet.affinity" . | fromJson | toYaml | nindent 2 }}
tolerations: {{- toYaml .Values.tolerations | nindent 2 }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "nodevet.container" -}}
{{- $listen := .Values.listen -}}
name: nodevet
imagePullPolicy: {{ .Values.image.pullPolicy }}
env: {{- include "nodevet.env" . | nindent 2 }}
  - {name: STATE_DIRECTORY, value: /var/lib/nodevet}
ports:
  - {name: metrics, containerPort: {{ $listen.port }}, protocol: TCP}
{{- range $probe, $path := dict "livenessProbe" "/healthz" "readinessProbe" "/readyz" }}
{{ $probe }}:
  httpGet:
    {{- if has $listen.address (list "127.0.0.1" "::1") }}
    host: {{ quote $listen.address }}
    {{- end }}
    path: {{ $path }}
    port: metrics
  periodSeconds: 10
  timeoutSeconds: 10
  failureThreshold: 6
{{- end }}
resources: {{- toYaml .Values.resources | nindent 2 }}
args:
  - agent
  {{- include "nodevet.flags" . | nindent 2 }}
{{- end }}

{{/* The upgrade check is given the same variables and flags as the agent. */}}
{{- define "nodevet.env" -}}
- name: NODE_NAME
  valueFrom:
    fieldRef: {fieldPath: spec.nodeName}
- name: NODE_IP
  valueFrom:
    fieldRef: {fieldPath: status.hostIP}
{{- with .Values.env }}{{ toYaml . | nindent 0 }}{{ end }}
{{- end }}

{{- define "nodevet.flags" -}}
{{- $listen := .Values.listen -}}
- --listen={{ contains ":" $listen.address | ternary (printf "[%s]" $listen.address) $listen.address }}:{{ $listen.port }}
{{- if $listen.exposeStatus }}
- --expose-status
{{- end }}
{{- with .Values.apiServer }}
- --api-server={{ . }}
{{- end }}
{{- with .Values.extraArgs }}{{ toYaml . | nindent 0 }}{{ end }}
{{- end }}
