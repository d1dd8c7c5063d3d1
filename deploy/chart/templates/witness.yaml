{{- define "nodevet.witnessLabels" -}}
app.kubernetes.io/name: nodevet
app.kubernetes.io/component: witness
{{- end }}

{{- define "nodevet.witnessMetadata" -}}
name: nodevet-witness
labels: {{- include "nodevet.labels" . | nindent 2 }}
{{- end }}

{{- /* One system's DaemonSet. It takes the chart's context plus `os`, `name` and `image`. */}}
{{- define "nodevet.witness" -}}
{{- $platform := get .Values .os }}
{{- $linux := eq .os "linux" -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "nodevet.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "nodevet.witnessLabels" . | nindent 6 }}
      nodevet.io/witness-os: {{ .os }}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      # A witness may wait for ever on a full node, so this is generous.
      maxUnavailable: 50%
  template:
    metadata:
      labels: {{- include "nodevet.witnessLabels" . | nindent 8 }}
        nodevet.io/witness-os: {{ .os }}
        # A service mesh would answer in the network's place.
        sidecar.istio.io/inject: "false"
        istio.io/dataplane-mode: none
        kuma.io/sidecar-injection: disabled
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        linkerd.io/inject: disabled
        consul.hashicorp.com/connect-inject: "false"
        {{- with .Values.witness.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      priorityClassName: nodevet-witness
      terminationGracePeriodSeconds: 5
      nodeSelector: {{- merge (dict "kubernetes.io/os" .os) $platform.nodeSelector | toYaml | nindent 8 }}
      affinity: {{- include "nodevet.affinity" . | fromJson | toYaml | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if not $linux }}
      os: {name: windows}
      {{- end }}
      containers:
        - name: witness
          image: {{ .image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [{{ $linux | ternary "/nodevet-witness" "/nodevet-witness.exe" }}]
          env:
            {{- range $name, $field := dict "POD_UID" "metadata.uid" "POD_NAMESPACE" "metadata.namespace" "POD_IPS" "status.podIPs" }}
            - {name: {{ $name }}, valueFrom: {fieldRef: {fieldPath: {{ $field }}}}}
            {{- end }}
            # One huge page would double its memory.
            - {name: GODEBUG, value: disablethp=1}
          resources: {{- toYaml (get .Values.witness ($linux | ternary "resources" "windowsResources")) | nindent 12 }}
          securityContext:
            {{- if $linux }}
            {{- include "nodevet.nonRoot" . | nindent 12 }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            {{- if include "nodevet.since" (list . "1.19") }}
            seccompProfile: {type: RuntimeDefault}
            {{- end }}
            {{- else }}
            runAsNonRoot: true
            windowsOptions: {runAsUserName: ContainerUser}
            {{- end }}
          volumeMounts:
            - {name: run, mountPath: /run}
      volumes:
        # It holds the socket by which the node's agent asks for tests.
        - {name: run, emptyDir: {}}
{{- end }}

{{- if .Values.witness.enabled }}
{{- $context := dict "Values" .Values "Release" .Release "Chart" .Chart "Capabilities" .Capabilities -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {{- include "nodevet.witnessMetadata" . | nindent 2 }}
description: On a full node nodevet's witness waits, and takes no other pod's place.
{{- /* Before 1.19 the API server drops preemptionPolicy, and only the lowest priority preempts nothing. */}}
{{- if include "nodevet.since" (list . "1.19") }}
value: 1000000
preemptionPolicy: Never
{{- else }}
value: -2147483648
{{- end }}
---
# Agents tell a node here that they cannot reach it.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nodevet.witnessMetadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
---
# For the agents. The witnesses have no token.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "nodevet.witnessMetadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [nodevet-witness], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "nodevet.witnessMetadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodevet-witness}
subjects:
  - {kind: ServiceAccount, name: nodevet, namespace: {{ .Release.Namespace }}}
{{- if .Values.witness.networkPolicy }}
---
# It selects no peers, since every node would then have to track every witness. A witness answers only signed packets.
# Policies see a Service's endpoints, whose ports differ between clusters, so all egress is allowed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "nodevet.witnessMetadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
spec:
  podSelector:
    matchLabels: {{- include "nodevet.witnessLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{protocol: UDP, port: 20261}]
  egress:
    - {}
{{- end }}
{{- if .Values.linux.enabled }}
---
{{ include "nodevet.witness" (merge (dict "os" "linux" "name" "nodevet-witness" "image" (print .Values.image.repository ":" (include "nodevet.tag" .))) $context) }}
{{- end }}
{{- if include "nodevet.hasWindowsWitness" . }}
---
{{ include "nodevet.witness" (merge (dict "os" "windows" "name" "nodevet-witness-windows" "image" .Values.witness.windowsImage) $context) }}
{{- end }}
{{- end }}

{{- define "nodevet.hasWindowsWitness" -}}
{{ if and .Values.witness.enabled .Values.witness.windowsImage .Values.windows.enabled (include "nodevet.since" (list . "1.23")) }}true{{ end }}
{{- end }}
