{{/* node-problem-detector's files, as JSON of name to text. */}}
{{- define "nodevet.npdFiles" -}}
{{- $files := dict }}
{{- $stock := .Values.npdStockConditions | ternary (.Files.Get "files/npd-stock.yaml" | fromYaml) dict }}
{{- range $name, $content := merge dict (.Values.npdConfigs | default dict) $stock }}
  {{- $text := kindIs "string" $content | ternary $content (toPrettyJson $content) }}
  {{- $_ := set $files (print (trimSuffix ".json" $name) ".json") (trimPrefix "\ufeff" $text) }}
{{- end }}
{{- toJson $files }}
{{- end }}

{{/* All that lies beside the config file, as the rest of the ConfigMap's data. */}}
{{- define "nodevet.files" -}}
{{- range $name, $text := include "nodevet.npdFiles" . | fromJson }}
{{ quote $name }}: {{ toJson $text }}
{{- end }}
{{- /* The kernel takes a carriage return for part of the interpreter's name. PowerShell and cmd.exe want theirs. */}}
{{- range $name, $text := .Values.scripts | default dict }}
{{ quote $name }}: {{ trimPrefix "\ufeff" $text | hasPrefix "#!" | ternary (trimPrefix "\ufeff" $text | replace "\r\n" "\n") $text | toJson }}
{{- end }}
{{- end }}

{{/* The user's own conditions, separated by spaces. */}}
{{- define "nodevet.customConditions" -}}
{{- $config := .Values.config | default dict }}
{{- $checks := $config.checks | default list }}
{{- range $config.overrides }}
  {{- $checks = concat $checks ((.settings | default dict).checks | default list) }}
{{- end }}
{{- $types := .Values.admissionPolicy.extraConditions | default list }}
{{- range $checks }}
  {{- $types = append $types .condition }}
{{- end }}
{{- range $name, $text := include "nodevet.npdFiles" . | fromJson }}
  {{- $file := fromJson $text }}
  {{- if $file.Error }}{{ fail (printf "npdConfigs: %s is not a JSON object in UTF-8: %s" $name $file.Error) }}{{ end }}
  {{- range $file.conditions }}
    {{- $types = append $types .type }}
  {{- end }}
{{- end }}
{{- $owned := concat (.Files.Lines "files/conditions.txt") (list "Ready" "MemoryPressure" "DiskPressure" "PIDPressure" "NetworkUnavailable" "OutOfDisk") }}
{{- range compact $types }}
  {{- if not (regexMatch "^[A-Za-z0-9][-A-Za-z0-9_./]*$" .) }}
    {{- fail (printf "the condition %q must be one word, such as GPUProblem" .) }}
  {{- else if has (lower .) (join " " $owned | lower | splitList " ") }}
    {{- fail (printf "the condition %s belongs to Kubernetes or nodevet: choose another name" .) }}
  {{- end }}
{{- end }}
{{- compact $types | uniq | sortAlpha | join " " }}
{{- end }}
