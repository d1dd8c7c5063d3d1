{{- /* Refuses a misspelt check in config.only or config.skip. The schema could only answer with a list of them all. */}}
{{- $config := .Values.config | default dict }}
{{- if not (or $config.checks $config.overrides) }}
  {{- $known := compact (.Files.Lines "files/checks.txt") }}
  {{- range $key := list "only" "skip" }}
    {{- range $name := get $config $key | default list }}
      {{- if not (or (has (trimSuffix "." $name) $known) (regexMatch "^npd(\\.|$)" $name)) }}
        {{- fail (printf "config.%s: unknown check %q; did you mean %q?" $key $name (include "nodevet.nearest" (list $name $known))) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Takes (list NAME CANDIDATES), and gives the candidate that shares the largest part of its pairs of letters. */}}
{{- define "nodevet.nearest" }}
  {{- $name := printf "^%s$" (first . | lower | trunc 100) }}
  {{- $best := dict "score" -1 }}
  {{- range $candidate := last . }}
    {{- $shared := 0 }}
    {{- range $i := until (sub (len $name) 1 | int) }}
      {{- if contains (substr $i (add $i 2 | int) $name) (printf "^%s$" (lower $candidate)) }}{{ $shared = add1 $shared }}{{ end }}
    {{- end }}
    {{- $score := div (mul 1000 $shared) (add (len $name) (len $candidate)) }}
    {{- if gt $score $best.score }}{{ $best = dict "score" $score "name" $candidate }}{{ end }}
  {{- end }}
  {{- $best.name }}
{{- end }}
