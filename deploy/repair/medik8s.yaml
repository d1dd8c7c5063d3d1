# Reboots a worker that has been unfit for 10 minutes, by Self Node Remediation, unless it would not come back.
apiVersion: remediation.medik8s.io/v1alpha1
kind: NodeHealthCheck
metadata:
  name: nodevet-unfit
spec:
  # The limit: no repair starts while fewer than this share of the selected nodes is healthy.
  minHealthy: 80%
  selector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
      - {key: nodevet.io/reboot-unsafe, operator: DoesNotExist}
  unhealthyConditions:
    - {type: HostUnfit, status: "True", duration: 10m}
    # A host that is off cannot report itself.
    - {type: Ready, status: Unknown, duration: 10m}
  remediationTemplate:
    apiVersion: self-node-remediation.medik8s.io/v1alpha1
    kind: SelfNodeRemediationTemplate
    name: self-node-remediation-automatic-strategy-template
    namespace: medik8s # Where that operator is installed.
---
# A NodeHealthCheck cannot make an exception for a condition, so this job keeps a label in step with HostRebootUnsafe.
apiVersion: batch/v1
kind: CronJob
metadata: {name: label-reboot-unsafe, namespace: medik8s}
spec:
  schedule: "*/2 * * * *"
  concurrencyPolicy: Replace
  jobTemplate:
    spec:
      template:
        spec:
          serviceAccountName: label-reboot-unsafe
          restartPolicy: Never
          containers:
            - name: label
              image: alpine/kubectl:1.34.1 # Any image with a shell and kubectl.
              securityContext:
                runAsNonRoot: true
                runAsUser: 65534
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
              command:
                - sh
                - -ec
                - |
                  label=nodevet.io/reboot-unsafe
                  status='{range .items[*]}{.metadata.name} {.status.conditions[?(@.type=="HostRebootUnsafe")].status}{"\n"}{end}'
                  kubectl get nodes -l "!$label" -o jsonpath="$status" | sed -n 's/ True$//p' | xargs -r -I{} kubectl label node {} $label=true
                  kubectl get nodes -l $label -o jsonpath="$status" | sed -n 's/ False$//p' | xargs -r -I{} kubectl label node {} $label-
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: label-reboot-unsafe, namespace: medik8s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: label-reboot-unsafe}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: label-reboot-unsafe}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: label-reboot-unsafe}
subjects:
  - {kind: ServiceAccount, name: label-reboot-unsafe, namespace: medik8s}
