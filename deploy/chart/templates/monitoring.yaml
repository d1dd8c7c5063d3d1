{{- define "nodevet.monitoringMetadata" -}}
namespace: {{ (first .).Release.Namespace }}
labels: {{- include "nodevet.labels" (first .) | fromYaml | merge (dict) (last .).labels | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.podMonitor.enabled }}
---
# A Service's endpoints follow readiness. A PodMonitor keeps the pods of a NotReady node.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: nodevet
  {{- include "nodevet.monitoringMetadata" (list . .Values.podMonitor) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "nodevet.agentLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
        - {action: replace, replacement: nodevet, targetLabel: job}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: nodevet
  {{- include "nodevet.monitoringMetadata" (list . .Values.prometheusRule) | nindent 2 }}
spec: {{- .Files.Get "files/rules.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: nodevet-dashboard
  {{- include "nodevet.monitoringMetadata" (list . .Values.dashboard) | nindent 2 }}
data:
  nodevet.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
