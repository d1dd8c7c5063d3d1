{{- /* Helm renders the deepest folder first, so this speaks before another template can trip over a missing value. */}}
{{- if not (hasKey (.Values.defaultsOf | default dict) "0.3") }}
{{- fail (printf "--reuse-values would keep the older chart's defaults, which do not suit this one. Nothing was changed. Run: helm upgrade %s CHART --namespace %s --reset-then-reuse-values" .Release.Name .Release.Namespace) }}
{{- end }}
