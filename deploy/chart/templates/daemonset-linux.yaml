{{- if .Values.linux.enabled }}
{{- $agent := dict "os" "linux" "Values" .Values "Release" .Release "Chart" .Chart "Files" .Files }}
{{- $linux := .Values.linux }}
{{- $hasSeccompField := include "nodevet.since" (list . "1.19") }}
{{- $hasAppArmorField := include "nodevet.since" (list . "1.30") -}}
{{ include "nodevet.daemonSet" $agent }}
        {{- if and $linux.seccompProfile (not $hasSeccompField) }}
        seccomp.security.alpha.kubernetes.io/pod: {{ include "nodevet.profileAnnotation" $linux.seccompProfile }}
        {{- end }}
        {{- if and $linux.appArmorProfile (not $hasAppArmorField) }}
        container.apparmor.security.beta.kubernetes.io/nodevet: {{ include "nodevet.profileAnnotation" $linux.appArmorProfile }}
        {{- end }}
    spec:
      {{- include "nodevet.pod" $agent | nindent 6 }}
      hostPID: true
      containers:
        - {{ include "nodevet.container" $agent | indent 10 | trim }}
            - --config=/etc/nodevet/config.yaml
            - --host-root=/host
            {{- if .Values.witness.enabled }}
            - --witness-namespace={{ .Release.Namespace }}
            {{- end }}
          image: {{ .Values.image.repository }}:{{ include "nodevet.tag" . }}
          securityContext:
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: {{ concat $linux.capabilities (.Values.hostPrograms | default false | ternary (list "SYS_CHROOT") list) | uniq | toJson }}
            {{- if and $linux.seccompProfile $hasSeccompField }}
            seccompProfile: {{- toYaml $linux.seccompProfile | nindent 14 }}
            {{- end }}
            {{- if and $linux.appArmorProfile $hasAppArmorField }}
            appArmorProfile: {{- toYaml $linux.appArmorProfile | nindent 14 }}
            {{- end }}
            {{- with $linux.seLinuxOptions }}
            seLinuxOptions: {{- toYaml . | nindent 14 }}
            {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/nodevet, readOnly: true}
            - {name: state, mountPath: /var/lib/nodevet}
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: {{ $linux.mountPropagation }}}
      volumes:
        - name: state
          emptyDir: {}
        - name: config
          {{- if .Values.scripts }}
          configMap: {name: nodevet, defaultMode: 0555}
          {{- else }}
          configMap: {name: nodevet}
          {{- end }}
        - name: host
          hostPath: {path: /, type: Directory}
{{- end }}
