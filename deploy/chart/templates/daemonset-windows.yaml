{{- if and .Values.windows.enabled (include "nodevet.since" (list . "1.23")) }}
{{- $agent := dict "os" "windows" "Values" .Values "Release" .Release "Chart" .Chart "Files" .Files }}
{{- $image := .Values.windows.image -}}
{{ include "nodevet.daemonSet" $agent }}
    spec:
      {{- include "nodevet.pod" $agent | nindent 6 }}
      securityContext:
        windowsOptions:
          hostProcess: true
          runAsUserName: {{ squote .Values.windows.runAsUserName }}
      containers:
        - {{ include "nodevet.container" $agent | indent 10 | trim }}
            - --config=%CONTAINER_SANDBOX_MOUNT_POINT%/etc/nodevet/config.yaml
            {{- if include "nodevet.hasWindowsWitness" . }}
            - --witness-namespace={{ .Release.Namespace }}
            {{- end }}
          image: {{ $image.repository | default .Values.image.repository }}:{{ $image.tag | default (print (include "nodevet.tag" .) "-windows") }}
          volumeMounts:
            - {name: config, mountPath: /etc/nodevet, readOnly: true}
            - {name: state, mountPath: /var/lib/nodevet}
      volumes:
        - name: state
          emptyDir: {}
        - name: config
          configMap: {name: nodevet}
{{- end }}
