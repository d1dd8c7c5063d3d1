{{/* Names are fixed: two releases would contend for one host port and one set of conditions. */}}
{{- define "nodevet.labels" -}}
app.kubernetes.io/name: nodevet
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "nodevet.agentLabels" -}}
app.kubernetes.io/name: nodevet
app.kubernetes.io/component: agent
{{- end }}

{{- define "nodevet.tag" -}}
{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "nodevet.config" -}}
{{ $fixed := dict "apiVersion" "nodevet/v1" "kind" "Config" -}}
{{ with include "nodevet.npdFiles" . | fromJson | keys | sortAlpha -}}
{{ $_ := set $fixed "npdConfigs" (concat . (($.Values.config | default dict).npdConfigs | default list)) -}}
{{ end -}}
{{ merge $fixed .Values.config | toYaml }}
{{- end }}

{{/* "true" if the cluster is at least the given release. Takes (list $ "1.30"). */}}
{{- define "nodevet.since" -}}
{{ if semverCompare (printf ">=%s.0-0" (last .)) (first .).Capabilities.KubeVersion.Version }}true{{ end }}
{{- end }}

{{/* A seccomp or AppArmor profile, in the spelling of the annotations that came before the fields. */}}
{{- define "nodevet.profileAnnotation" -}}
{{ get (dict "RuntimeDefault" "runtime/default" "Unconfined" "unconfined") .type | default (print "localhost/" .localhostProfile) }}
{{- end }}

{{- define "nodevet.onOpenShift" -}}
{{ if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}true{{ end }}
{{- end }}

{{/* Who an unprivileged container runs as. OpenShift picks the user from the namespace's range, and refuses any other. */}}
{{- define "nodevet.nonRoot" -}}
runAsNonRoot: true
{{- if not (include "nodevet.onOpenShift" .) }}
runAsUser: 65534
{{- end }}
{{- end }}

{{/* The affinity of one `os`: the user's, with each required term narrowed to the Nodes that can run a DaemonSet. */}}
{{- define "nodevet.affinity" -}}
{{- $affinity := deepCopy ((get .Values .os).affinity | default dict) }}
{{- $real := list }}
{{- range $label, $values := .Values.excludeNodes }}
  {{- if $values }}{{ $real = append $real (dict "key" $label "operator" "NotIn" "values" $values) }}{{ end }}
{{- end }}
{{- if $real }}
  {{- $nodes := $affinity.nodeAffinity | default dict }}
  {{- $terms := list }}
  {{- range ($nodes.requiredDuringSchedulingIgnoredDuringExecution | default dict).nodeSelectorTerms | default (list dict) }}
    {{- $terms = append $terms (set . "matchExpressions" (concat (.matchExpressions | default list) $real)) }}
  {{- end }}
  {{- $_ := set $affinity "nodeAffinity" (set $nodes "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" $terms)) }}
{{- end }}
{{- toJson $affinity }}
{{- end }}
