# The Linux image. A published chart names its own; in a checkout, build one with `make image`.
image:
  repository: nodevet
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The agent's configuration file, without apiVersion and kind. A change restarts the agents.
config: {}
# node-problem-detector's JSON files by name, as they are: --set-file npdConfigs.kernel-monitor=kernel-monitor.json
npdConfigs: {}
# Publish node-problem-detector's stock conditions, such as KernelDeadlock and ReadonlyFilesystem. Stop it first.
npdStockConditions: false
# Scripts by file name. They lie beside the config, so a check names one as ./NAME.
scripts: {}
# Lets a check run a program under the host's root, with the host's shell. It adds the capability SYS_CHROOT.
hostPrograms: false
# More variables for the agent and its scripts, as in a container's `env`.
env: []
# More flags for `nodevet agent`.
extraArgs: []
# The API server's URL. Empty means the one that the node's kubelet uses, and the `kubernetes` Service if that fails.
apiServer: ""

listen:
  # Empty means every address of the node.
  address: ""
  port: 20260
  # Serve /status, which names pods and paths, to other hosts too.
  exposeStatus: false

resources:
  requests: {cpu: 10m, memory: 48Mi}
  limits: {memory: 128Mi}
# The agent is needed most on tainted nodes.
tolerations:
  - operator: Exists
# Labels of Nodes that have no host of their own, where a pod of ours would stay Pending.
excludeNodes:
  eks.amazonaws.com/compute-type: [fargate]
  type: [virtual-kubelet]
priorityClassName: system-node-critical
# How many agents an upgrade replaces at once, and so how many a bad one can stop.
# `helm upgrade` adds the dead nodes, which Kubernetes would count against this limit for ever.
maxUnavailable: 25%
# The Job that tries the new image, config and flags before `helm upgrade` replaces any agent.
upgradeCheck:
  enabled: true
  # It includes the time to pull the image.
  deadlineSeconds: 120
podLabels: {}
podAnnotations: {}

linux:
  enabled: true
  nodeSelector: {}
  affinity: {}
  # DAC_READ_SEARCH reads other users' directories, NET_ADMIN the firewall, SYS_PTRACE other processes' open files,
  # and SYSLOG the kernel's log.
  capabilities: [DAC_READ_SEARCH, NET_ADMIN, SYS_PTRACE, SYSLOG]
  # None is for hosts whose / is a private mount, as without systemd. An agent then misses disks that are mounted after its start.
  mountPropagation: HostToContainer
  seccompProfile: {type: RuntimeDefault}
  # The runtimes' default profile denies reading a host process's files under /proc.
  appArmorProfile: {type: Unconfined}
  # The default container type may not read the host's files or open the runtime's socket.
  seLinuxOptions: {type: spc_t}

# HostProcess pods. Left out before Kubernetes 1.23.
windows:
  enabled: true
  image:
    # Empty means image.repository.
    repository: ""
    # Empty means the Linux tag followed by -windows.
    tag: ""
  nodeSelector: {}
  affinity: {}
  runAsUserName: NT AUTHORITY\SYSTEM

# An unprivileged pod on each node that tests the pod network. It goes where the agents go.
witness:
  enabled: true
  # Lets the witnesses work under a default deny.
  networkPolicy: true
  podAnnotations: {}
  resources:
    requests: {cpu: 5m, memory: 8Mi}
    limits: {memory: 32Mi}
  # An image on Nano Server, such as a release's tag VERSION-windows-witness. Without one, Windows nodes have no witness.
  windowsImage: ""
  windowsResources:
    requests: {cpu: 10m, memory: 64Mi}

namespace:
  # Include the Namespace, for `helm template`. `helm install` needs it to exist already.
  create: false
  # GKE admits critical pods outside kube-system only under a quota for their class.
  priorityQuota: true

# Confines each agent to its own conditions, annotation and Events. Left out before Kubernetes 1.30.
admissionPolicy:
  enabled: true
  # Conditions to admit beside those in config and npdConfigs.
  extraConditions: []

# The Job that removes the conditions and the annotation after `helm uninstall`.
cleanup:
  enabled: true
  # Taints that reserve a healthy node.
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
    - {key: node-role.kubernetes.io/master, operator: Exists}
    - {key: CriticalAddonsOnly, operator: Exists}
    - {key: cattle.io/os, operator: Exists}

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # The Node label that becomes `pool` on metrics and alerts, such as karpenter.sh/nodepool.
  # Prometheus must be allowed to list and watch Nodes.
  poolLabel: ""
prometheusRule:
  enabled: false
  labels: {}
  # Labels for every alert, such as {team: platform}.
  alertLabels: {}
  # Where you publish docs/runbooks.md. Each alert gets a runbook_url that leads to its section.
  runbookURL: ""
  # Changes to single alerts, by name. For example:
  #   NodevetHostDiskProblem: {severity: warning, for: 10m, labels: {team: storage}}
  #   NodevetCordonForgotten: {enabled: false}
  alerts: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# Not a setting. It is missing when `helm upgrade --reuse-values` has put an older chart's defaults in place of these.
defaultsOf: {"0.3": true}
