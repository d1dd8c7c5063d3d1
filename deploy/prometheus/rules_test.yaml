# Run with `promtool test rules deploy/prometheus/rules_test.yaml`. In each case w1 must alert and w2 must not.
rule_files: [rules.yaml]
tests:
  - name: lasting memory shortage pages and then resolves, and a blip does not
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostMemoryProblem",status="true"}', values: 1x5 0x10}
      - {series: 'nodevet_condition_reason{node="w1",type="HostMemoryProblem",check="memory.available",reason="BelowEvictionThreshold"}', values: 1x5 stale}
      - {series: 'nodevet_condition{node="w2",type="HostMemoryProblem",status="true"}', values: 0 0 1 1 0x10}
    alert_rule_test:
      - {alertname: NodevetHostMemoryProblem, eval_time: 1m, exp_alerts: []}
      - alertname: NodevetHostMemoryProblem
        eval_time: 4m
        exp_alerts:
          - exp_labels: {node: w1, severity: critical}
            exp_annotations:
              summary: "Node w1 is short of memory: memory.available is BelowEvictionThreshold"
              runbook: docs/runbooks.md#nodevethostmemoryproblem
      - {alertname: NodevetHostMemoryProblem, eval_time: 10m, exp_alerts: []}

  - name: PID shortage pages even where the kubelet has no threshold
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostPIDProblem",status="true"}', values: 1x5 0x10}
      - {series: 'nodevet_condition_reason{node="w1",type="HostPIDProblem",check="pid.available",reason="BelowFloor"}', values: 1x5 stale}
      - {series: 'nodevet_condition{node="w2",type="HostPIDProblem",status="true"}', values: 0 0 1 1 0x10}
    alert_rule_test:
      - {alertname: NodevetHostPIDProblem, eval_time: 1m, exp_alerts: []}
      - alertname: NodevetHostPIDProblem
        eval_time: 4m
        exp_alerts:
          - exp_labels: {node: w1, severity: critical}
            exp_annotations:
              summary: "Node w1 is short of PIDs: pid.available is BelowFloor"
              runbook: docs/runbooks.md#nodevethostpidproblem
      - {alertname: NodevetHostPIDProblem, eval_time: 10m, exp_alerts: []}

  - name: a runtime that stays unready pages, and a restart does not
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostRuntimeProblem",status="true"}', values: 1x5 0x10}
      - {series: 'nodevet_condition_reason{node="w1",type="HostRuntimeProblem",check="runtime.health",reason="NetworkNotReady"}', values: 1x5 stale}
      - {series: 'nodevet_condition{node="w2",type="HostRuntimeProblem",status="true"}', values: 0 0 1 1 0x10}
    alert_rule_test:
      - {alertname: NodevetHostRuntimeProblem, eval_time: 1m, exp_alerts: []}
      - alertname: NodevetHostRuntimeProblem
        eval_time: 4m
        exp_alerts:
          - exp_labels: {node: w1, severity: critical}
            exp_annotations:
              summary: "Node w1 has a container runtime problem: runtime.health is NetworkNotReady"
              runbook: docs/runbooks.md#nodevethostruntimeproblem
      - {alertname: NodevetHostRuntimeProblem, eval_time: 10m, exp_alerts: []}

  - name: a disk alert lasts while its agent is replaced
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostDiskProblem",status="true",pod="old"}', values: 1x3 stale}
      - {series: 'nodevet_condition{node="w1",type="HostDiskProblem",status="true",pod="new"}', values: _x5 1x5}
      - {series: 'nodevet_condition_reason{node="w1",type="HostDiskProblem",check="nodefs.available",reason="BelowEvictionThreshold"}', values: 1x3 stale 1x5}
      - {series: 'nodevet_condition{node="w2",type="HostDiskProblem",status="true"}', values: 0x10}
    alert_rule_test:
      - {alertname: NodevetHostDiskProblem, eval_time: 1m, exp_alerts: []}
      - alertname: NodevetHostDiskProblem
        eval_time: 5m
        exp_alerts:
          - exp_labels: {node: w1, severity: critical}
            exp_annotations:
              summary: "Node w1 has a disk problem: nodefs.available is BelowEvictionThreshold"
              runbook: docs/runbooks.md#nodevethostdiskproblem

  - name: a kubelet whose reason keeps changing still pages
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostKubeletProblem",status="true"}', values: 1x5}
      - {series: 'nodevet_condition_reason{node="w1",type="HostKubeletProblem",check="kubelet.health",reason="KubeletNotRunning"}', values: 1 stale 1 stale}
      - {series: 'nodevet_condition_reason{node="w1",type="HostKubeletProblem",check="kubelet.health",reason="KubeletRestarting"}', values: _ 1 stale 1}
      - {series: 'nodevet_condition{node="w2",type="HostKubeletProblem",status="true"}', values: 0x5}
    alert_rule_test:
      - {alertname: NodevetHostKubeletProblem, eval_time: 2m, exp_alerts: []}
      - alertname: NodevetHostKubeletProblem
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: w1, severity: critical}
            exp_annotations:
              summary: "Node w1 has a kubelet problem: kubelet.health is KubeletRestarting"
              runbook: docs/runbooks.md#nodevethostkubeletproblem

  - name: a wrong setting warns
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostPreconditionProblem",status="true"}', values: 1x20}
      - {series: 'nodevet_condition_reason{node="w1",type="HostPreconditionProblem",check="docker.edition",reason="EditionNotAllowed"}', values: 1x20}
      - {series: 'nodevet_condition{node="w2",type="HostPreconditionProblem",status="true"}', values: 0x20}
    alert_rule_test:
      - {alertname: NodevetHostPreconditionProblem, eval_time: 14m, exp_alerts: []}
      - alertname: NodevetHostPreconditionProblem
        eval_time: 15m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "Node w1 has a wrong setting: docker.edition is EditionNotAllowed"
              runbook: docs/runbooks.md#nodevethostpreconditionproblem

  - name: a task that stays blocked warns, and one that runs again does not
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostKernelProblem",status="true"}', values: 1x10}
      - {series: 'nodevet_condition_reason{node="w1",type="HostKernelProblem",check="kernel.tasks",reason="TaskHung"}', values: 1x10}
      - {series: 'nodevet_condition{node="w2",type="HostKernelProblem",status="true"}', values: 1 1 1 0x8}
    alert_rule_test:
      - {alertname: NodevetHostKernelProblem, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetHostKernelProblem
        eval_time: 5m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "Node w1 has a kernel problem: kernel.tasks is TaskHung"
              runbook: docs/runbooks.md#nodevethostkernelproblem

  - name: an uncorrected error warns
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostHardwareProblem",status="true"}', values: 1x10}
      - {series: 'nodevet_condition_reason{node="w1",type="HostHardwareProblem",check="hardware.errors",reason="MemoryError"}', values: 1x10}
      - {series: 'nodevet_condition{node="w2",type="HostHardwareProblem",status="true"}', values: 0x10}
    alert_rule_test:
      - {alertname: NodevetHostHardwareProblem, eval_time: 0m, exp_alerts: []}
      - alertname: NodevetHostHardwareProblem
        eval_time: 1m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "Node w1 has a hardware problem: hardware.errors is MemoryError"
              runbook: docs/runbooks.md#nodevethosthardwareproblem

  - name: a table that stays full warns, and one burst does not
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostNetworkProblem",status="true"}', values: 1x10}
      - {series: 'nodevet_condition_reason{node="w1",type="HostNetworkProblem",check="network.tables",reason="ConntrackTableFull"}', values: 1x10}
      - {series: 'nodevet_condition{node="w2",type="HostNetworkProblem",status="true"}', values: 1 1 1 0x8}
    alert_rule_test:
      - {alertname: NodevetHostNetworkProblem, eval_time: 2m, exp_alerts: []}
      - alertname: NodevetHostNetworkProblem
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "Node w1 has a network problem: network.tables is ConntrackTableFull"
              runbook: docs/runbooks.md#nodevethostnetworkproblem

  - name: one node's pod network pages for that node, and everyone's once for the cluster
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{cluster="a",node="w1",type="HostPodNetworkProblem",status="true"}', values: 1x20}
      - {series: 'nodevet_condition_reason{cluster="a",node="w1",type="HostPodNetworkProblem",check="network.pods",reason="PodsUnreachable"}', values: 1x20}
      - {series: 'nodevet_check_reason{cluster="a",node="w1",check="network.pods",status="fail",reason="PodsUnreachable"}', values: 1x20}
      - {series: 'up{cluster="a",node="w1",job="nodevet"}', values: 1x20}
      - {series: 'up{cluster="b",node="w1",job="nodevet"}', values: 1x20}
      - {series: 'up{cluster="b",node="w2",job="nodevet"}', values: 1x20}
      - {series: 'nodevet_check_reason{cluster="b",node="w1",check="network.pods",status="unknown",reason="NetworkFaultUnattributed"}', values: 1x20}
      - {series: 'nodevet_check_reason{cluster="b",node="w2",check="network.pods",status="unknown",reason="NetworkFaultUnattributed"}', values: 1x20}
      - {series: 'nodevet_check_status{cluster="b",node="w2",check="network.pods",status="unknown"}', values: 1x20}
    alert_rule_test:
      - {alertname: NodevetHostPodNetworkProblem, eval_time: 1m, exp_alerts: []}
      - {alertname: NodevetClusterNetworkProblem, eval_time: 1m, exp_alerts: []}
      - {alertname: NodevetAgentBlind, eval_time: 19m, exp_alerts: []}
      - alertname: NodevetHostPodNetworkProblem
        eval_time: 2m
        exp_alerts:
          - exp_labels: {cluster: a, node: w1, severity: critical}
            exp_annotations:
              summary: "Node w1 has a pod network problem: network.pods is PodsUnreachable"
              runbook: docs/runbooks.md#nodevethostpodnetworkproblem
      - alertname: NodevetClusterNetworkProblem
        eval_time: 2m
        exp_alerts:
          - exp_labels: {cluster: b, severity: critical}
            exp_annotations:
              summary: "The pod network, Services or DNS fail on 2 nodes, and no single node is at fault: NetworkFaultUnattributed"
              runbook: docs/runbooks.md#nodevetclusternetworkproblem

  - name: a node that would not come back warns, and is no condition of the user's
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostRebootUnsafe",status="true"}', values: 1x20}
      - {series: 'nodevet_condition_reason{node="w1",type="HostRebootUnsafe",check="reboot.fstab",reason="MountWouldFail"}', values: 1x20}
    alert_rule_test:
      - {alertname: NodevetCustomCondition, eval_time: 20m, exp_alerts: []}
      - {alertname: NodevetHostRebootUnsafe, eval_time: 14m, exp_alerts: []}
      - alertname: NodevetHostRebootUnsafe
        eval_time: 15m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "Node w1 would not come back from a reboot: reboot.fstab is MountWouldFail"
              runbook: docs/runbooks.md#nodevethostrebootunsafe

  - name: a starved node and a broken control plane warn, with their reasons
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostStarvationProblem",status="true"}', values: 1x10}
      - {series: 'nodevet_condition_reason{node="w1",type="HostStarvationProblem",check="starvation.daemons",reason="DiskThrottled"}', values: 1x10}
      - {series: 'nodevet_condition{node="w2",type="HostStarvationProblem",status="true"}', values: 1 1 0x9}
      - {series: 'nodevet_condition{node="cp1",type="HostControlPlaneProblem",status="true"}', values: 1x10}
      - {series: 'nodevet_condition_reason{node="cp1",type="HostControlPlaneProblem",check="controlplane.etcd",reason="EtcdDatabaseFull"}', values: 1x10}
    alert_rule_test:
      - {alertname: NodevetCustomCondition, eval_time: 10m, exp_alerts: []}
      - {alertname: NodevetHostStarvationProblem, eval_time: 2m, exp_alerts: []}
      - {alertname: NodevetHostControlPlaneProblem, eval_time: 2m, exp_alerts: []}
      - alertname: NodevetHostStarvationProblem
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "Node w1 starves its daemons: starvation.daemons is DiskThrottled"
              runbook: docs/runbooks.md#nodevethoststarvationproblem
      - alertname: NodevetHostControlPlaneProblem
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: cp1, severity: warning}
            exp_annotations:
              summary: "Node cp1 has a control plane problem: controlplane.etcd is EtcdDatabaseFull"
              runbook: docs/runbooks.md#nodevethostcontrolplaneproblem

  - name: headroom counts from the threshold, and only where there is one
    interval: 1m
    input_series:
      - {series: 'nodevet_signal_available{node="w1",signal="nodefs.available"}', values: 120x20}
      - {series: 'nodevet_signal_threshold{node="w1",signal="nodefs.available"}', values: 100x20}
      - {series: 'nodevet_signal_capacity{node="w1",signal="nodefs.available"}', values: 1000x20}
      - {series: 'nodevet_signal_available{node="w2",signal="nodefs.available"}', values: 120x20}
      - {series: 'nodevet_signal_threshold{node="w2",signal="nodefs.available"}', values: 50x20}
      - {series: 'nodevet_signal_capacity{node="w2",signal="nodefs.available"}', values: 1000x20}
      - {series: 'nodevet_signal_available{node="w2",signal="pid.available"}', values: 20x20}
      - {series: 'nodevet_signal_threshold{node="w2",signal="pid.available"}', values: 0x20}
      - {series: 'nodevet_signal_capacity{node="w2",signal="pid.available"}', values: 1000x20}
    alert_rule_test:
      - {alertname: NodevetLowHeadroom, eval_time: 14m, exp_alerts: []}
      - alertname: NodevetLowHeadroom
        eval_time: 15m
        exp_alerts:
          - exp_labels: {node: w1, signal: nodefs.available, severity: warning}
            exp_annotations:
              summary: "Node w1 is close to eviction: nodefs.available is 2% of capacity from the kubelet's threshold"
              runbook: docs/runbooks.md#nodevetlowheadroom

  - name: a near forecast warns, and a distant one does not
    interval: 1m
    input_series:
      - {series: 'nodevet_signal_time_to_threshold_seconds{node="w1",signal="nodefs.available"}', values: 2700-60x10}
      - {series: 'nodevet_signal_time_to_threshold_seconds{node="w2",signal="nodefs.available"}', values: 20000-60x10}
    alert_rule_test:
      - {alertname: NodevetEvictionForecast, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetEvictionForecast
        eval_time: 5m
        exp_alerts:
          - exp_labels: {node: w1, signal: nodefs.available, severity: warning}
            exp_annotations:
              summary: "At this rate nodefs.available on node w1 reaches its limit in about 40m 0s"
              runbook: docs/runbooks.md#nodevetevictionforecast

  - name: an overdue certificate warns, and a short-lived one does not
    interval: 1m
    input_series:
      - {series: 'nodevet_kubelet_certificate_expiry_timestamp_seconds{node="w1"}', values: 87300x20}
      - {series: 'nodevet_check_status{node="w1",check="kubelet.certificate",status="warn"}', values: 1x20}
      - {series: 'nodevet_kubelet_certificate_expiry_timestamp_seconds{node="w2"}', values: 87300x20}
      - {series: 'nodevet_check_status{node="w2",check="kubelet.certificate",status="warn"}', values: 0x20}
    alert_rule_test:
      - {alertname: NodevetKubeletCertificateExpiring, eval_time: 14m, exp_alerts: []}
      - alertname: NodevetKubeletCertificateExpiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "The kubelet's client certificate on node w1 has not been renewed, and expires in 1d 0h 0m 0s"
              runbook: docs/runbooks.md#nodevetkubeletcertificateexpiring

  - name: a taint with no host fault warns, and one that lingers after a fault does not
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="SystemTainted",status="true"}', values: 0x9 1x20}
      - {series: 'nodevet_taint{node="w1",key="node.kubernetes.io/network-unavailable",effect="NoSchedule",class="fault",reason="NoHostCause"}', values: _x10 1x20}
      - {series: 'nodevet_condition{node="w2",type="SystemTainted",status="true"}', values: 1x25}
      - {series: 'nodevet_condition{node="w2",type="HostDiskProblem",status="true"}', values: 1x15 0x10}
    alert_rule_test:
      - {alertname: NodevetSystemTainted, eval_time: 19m, exp_alerts: []}
      - alertname: NodevetSystemTainted
        eval_time: 20m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "Node w1 is tainted although its host shows no fault; node.kubernetes.io/network-unavailable (NoHostCause)"
              runbook: docs/runbooks.md#nodevetsystemtainted

  - name: a fault taint that stays pages, unless its cause already has
    interval: 1m
    input_series:
      - {series: 'nodevet_taint{node="w1",key="node.kubernetes.io/disk-pressure",effect="NoSchedule",class="fault",reason="NoHostCause"}', values: 1x40}
      - {series: 'nodevet_taint{node="w2",key="node.kubernetes.io/disk-pressure",effect="NoSchedule",class="fault",reason="BelowEvictionThreshold"}', values: 1x40}
      - {series: 'nodevet_condition{node="w2",type="HostDiskProblem",status="true"}', values: 1x40}
      - {series: 'nodevet_taint{node="w2",key="nvidia.com/gpu",effect="NoSchedule",class="dedicated",reason="Reserved"}', values: 1x40}
    alert_rule_test:
      - {alertname: NodevetFaultTaintStays, eval_time: 29m, exp_alerts: []}
      - alertname: NodevetFaultTaintStays
        eval_time: 30m
        exp_alerts:
          - exp_labels: {node: w1, key: node.kubernetes.io/disk-pressure, severity: critical}
            exp_annotations:
              summary: "Node w1 has kept the taint node.kubernetes.io/disk-pressure for 30 minutes with no host fault (NoHostCause)"
              runbook: docs/runbooks.md#nodevetfaulttaintstays

  - name: an overdue start-up taint warns, and a young one does not
    interval: 1m
    input_series:
      - {series: 'nodevet_taint{node="w1",key="node.cilium.io/agent-not-ready",effect="NoSchedule",class="startup",reason="Overdue"}', values: 1x10}
      - {series: 'nodevet_taint{node="w2",key="node.cilium.io/agent-not-ready",effect="NoSchedule",class="startup",reason="Starting"}', values: 1x10}
    alert_rule_test:
      - {alertname: NodevetStartupTaintStuck, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetStartupTaintStuck
        eval_time: 5m
        exp_alerts:
          - exp_labels: {node: w1, key: node.cilium.io/agent-not-ready, severity: warning}
            exp_annotations:
              summary: "Node w1 has not finished starting: the owner of the taint node.cilium.io/agent-not-ready has not removed it"
              runbook: docs/runbooks.md#nodevetstartuptaintstuck

  - name: a revert warns for an hour, and a restarted counter does not
    interval: 1m
    input_series:
      - {series: 'nodevet_taint_reverts_total{node="w1"}', values: 0x4 1x70}
      - {series: 'nodevet_taint_reverts_total{node="w2"}', values: 3x2 0x70}
    alert_rule_test:
      - {alertname: NodevetTaintReverted, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetTaintReverted
        eval_time: 5m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "Something undid a change to the taints of node w1 in the last hour"
              runbook: docs/runbooks.md#nodevettaintreverted
      - {alertname: NodevetTaintReverted, eval_time: 70m, exp_alerts: []}

  - name: a silent agent warns, and one that was replaced does not
    interval: 1m
    input_series:
      - {series: 'up{job="nodevet",node="w1"}', values: 0x10}
      - {series: 'up{job="nodevet",node="w2",pod="old"}', values: 0x10}
      - {series: 'up{job="nodevet",node="w2",pod="new"}', values: 1x10}
    alert_rule_test:
      - {alertname: NodevetAgentDown, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetAgentDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "The nodevet agent on node w1 does not answer, so the Node's conditions may be stale"
              runbook: docs/runbooks.md#nodevetagentdown

  - name: losing every target pages
    interval: 1m
    input_series:
      - {series: 'up{job="nodevet",node="w1"}', values: 1x20 stale}
    alert_rule_test:
      - {alertname: NodevetAgentsMissing, eval_time: 20m, exp_alerts: []}
      - alertname: NodevetAgentsMissing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: nodevet, severity: critical}
            exp_annotations:
              summary: "Prometheus has no target with job=\"nodevet\", so no node is watched"
              runbook: docs/runbooks.md#nodevetagentsmissing

  - name: a check that stays unknown warns
    interval: 1m
    input_series:
      - {series: 'nodevet_check_status{node="w1",check="runtime.health",status="unknown"}', values: 1x20}
      - {series: 'nodevet_check_reason{node="w1",check="runtime.health",status="unknown",reason="AccessDenied"}', values: 1x20}
      - {series: 'nodevet_check_status{node="w2",check="runtime.health",status="unknown"}', values: 1x5 0x15}
    alert_rule_test:
      - {alertname: NodevetAgentBlind, eval_time: 14m, exp_alerts: []}
      - alertname: NodevetAgentBlind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "The nodevet agent on node w1 cannot see all of its host; runtime.health is AccessDenied"
              runbook: docs/runbooks.md#nodevetagentblind

  - name: writes that keep failing warn, and a short outage does not
    interval: 1m
    input_series:
      - {series: 'nodevet_publish_failing{node="w1"}', values: 1x15}
      - {series: 'nodevet_publish_errors_total{node="w1",reason="denied"}', values: 0+2x15}
      - {series: 'nodevet_publish_errors_total{node="w1",reason="unreachable"}', values: 50x15}
      - {series: 'nodevet_publish_failing{node="w2"}', values: 1x4 0x10}
    alert_rule_test:
      - {alertname: NodevetAgentCannotPublish, eval_time: 9m, exp_alerts: []}
      - alertname: NodevetAgentCannotPublish
        eval_time: 10m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "The nodevet agent on node w1 cannot update its Node: denied"
              runbook: docs/runbooks.md#nodevetagentcannotpublish

  - name: an eviction loop pages although no spell lasts, and two failures do not
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostDiskProblem",status="true"}', values: 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 0x40}
      - {series: 'nodevet_condition_reason{node="w1",type="HostDiskProblem",check="nodefs.available",reason="BelowEvictionThreshold"}', values: _ 1 stale _ 1 stale _ 1 stale _ 1 stale _ 1 stale _ 1 stale _ 1 stale _ 1 stale _ 1 stale _ 1 stale _ 1 stale}
      - {series: 'nodevet_taint{node="w1",key="node.kubernetes.io/disk-pressure",effect="NoSchedule",class="fault",reason="Relapsing"}', values: _ 1x36 stale}
      - {series: 'nodevet_condition{node="w2",type="HostDiskProblem",status="true"}', values: 0 1 0 0 1 0x70}
    alert_rule_test:
      - {alertname: NodevetHostDiskProblem, eval_time: 16m, exp_alerts: []}
      - {alertname: NodevetRecurringProblem, eval_time: 6m, exp_alerts: []}
      - alertname: NodevetRecurringProblem
        eval_time: 7m
        exp_alerts:
          - exp_labels: {node: w1, type: HostDiskProblem, severity: critical}
            exp_annotations:
              summary: "Node w1 keeps failing: HostDiskProblem has come back at least twice within an hour; nodefs.available is BelowEvictionThreshold"
              runbook: docs/runbooks.md#nodevetrecurringproblem
      - {alertname: NodevetFaultTaintStays, eval_time: 30m, exp_alerts: []}
      - alertname: NodevetFaultTaintStays
        eval_time: 31m
        exp_alerts:
          - exp_labels: {node: w1, key: node.kubernetes.io/disk-pressure, severity: critical}
            exp_annotations:
              summary: "Node w1 has kept the taint node.kubernetes.io/disk-pressure for 30 minutes (Relapsing)"
              runbook: docs/runbooks.md#nodevetfaulttaintstays
      - {alertname: NodevetRecurringProblem, eval_time: 66m, exp_alerts: []}

  - name: a steady disk fault does not excuse a taint with another cause
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostDiskProblem",status="true"}', values: 1x40}
      - {series: 'nodevet_taint{node="w1",key="node.kubernetes.io/network-unavailable",effect="NoSchedule",class="fault",reason="NoHostCause"}', values: 1x40}
      - {series: 'nodevet_taint{node="w1",key="node.kubernetes.io/disk-pressure",effect="NoSchedule",class="fault",reason="BelowEvictionThreshold"}', values: 1x40}
    alert_rule_test:
      - alertname: NodevetFaultTaintStays
        eval_time: 30m
        exp_alerts:
          - exp_labels: {node: w1, key: node.kubernetes.io/network-unavailable, severity: critical}
            exp_annotations:
              summary: "Node w1 has kept the taint node.kubernetes.io/network-unavailable for 30 minutes (NoHostCause)"
              runbook: docs/runbooks.md#nodevetfaulttaintstays

  - name: alerts keep the cluster and the pool, and nodes of one name stay apart
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",cluster="eu",pool="gpu",type="HostDiskProblem",status="true"}', values: 1x5}
      - {series: 'nodevet_condition_reason{node="w1",cluster="eu",pool="gpu",type="HostDiskProblem",check="nodefs.available",reason="BelowEvictionThreshold"}', values: 1x5}
      - {series: 'nodevet_condition{node="w1",cluster="us",type="HostDiskProblem",status="true"}', values: 1x5}
      - {series: 'nodevet_condition_reason{node="w1",cluster="us",type="HostDiskProblem",check="imagefs.inodesFree",reason="BelowFloor"}', values: 1x5}
    alert_rule_test:
      - alertname: NodevetHostDiskProblem
        eval_time: 3m
        exp_alerts:
          - exp_labels: {cluster: eu, pool: gpu, node: w1, severity: critical}
            exp_annotations:
              summary: "Node w1 has a disk problem: nodefs.available is BelowEvictionThreshold"
              runbook: docs/runbooks.md#nodevethostdiskproblem
          - exp_labels: {cluster: us, node: w1, severity: critical}
            exp_annotations:
              summary: "Node w1 has a disk problem: imagefs.inodesFree is BelowFloor"
              runbook: docs/runbooks.md#nodevethostdiskproblem

  - name: a user's own condition warns, and pages if it alone makes the node unfit
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="NTPProblem",status="true"}', values: 1x10}
      - {series: 'nodevet_condition_reason{node="w1",type="NTPProblem",check="ntp",reason="NTPIsDown"}', values: 1x10}
      - {series: 'nodevet_condition{node="w1",type="HostUnfit",status="true"}', values: 1x10}
      - {series: 'nodevet_condition_reason{node="w1",type="HostUnfit",check="ntp",reason="NTPIsDown"}', values: 1x10}
      - {series: 'nodevet_condition{node="w2",type="HostDiskProblem",status="true"}', values: 1x10}
      - {series: 'nodevet_condition{node="w2",type="HostUnfit",status="true"}', values: 1x10}
    alert_rule_test:
      - {alertname: NodevetCustomCondition, eval_time: 4m, exp_alerts: []}
      - {alertname: NodevetHostUnfit, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetCustomCondition
        eval_time: 5m
        exp_alerts:
          - exp_labels: {node: w1, type: NTPProblem, severity: warning}
            exp_annotations:
              summary: "Node w1 has the condition NTPProblem: ntp is NTPIsDown"
              runbook: docs/runbooks.md#nodevetcustomcondition
      - alertname: NodevetHostUnfit
        eval_time: 5m
        exp_alerts:
          - exp_labels: {node: w1, severity: critical}
            exp_annotations:
              summary: "Node w1 is unfit for pods: ntp is NTPIsDown"
              runbook: docs/runbooks.md#nodevethostunfit

  - name: one cause on three nodes is one page, which leaves out a node with another cause
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostRuntimeProblem",status="true"}', values: 1x5 0x10}
      - {series: 'nodevet_condition_reason{node="w1",type="HostRuntimeProblem",check="runtime.health",reason="NetworkNotReady"}', values: 1x5 stale}
      - {series: 'nodevet_condition{node="w3",type="HostRuntimeProblem",status="true"}', values: 1x5 0x10}
      - {series: 'nodevet_condition_reason{node="w3",type="HostRuntimeProblem",check="runtime.health",reason="NetworkNotReady"}', values: 1x5 stale}
      - {series: 'nodevet_condition{node="w4",type="HostRuntimeProblem",status="true"}', values: 1x5 0x10}
      - {series: 'nodevet_condition_reason{node="w4",type="HostRuntimeProblem",check="runtime.health",reason="NetworkNotReady"}', values: 1x5 stale}
      - {series: 'nodevet_condition{node="w2",type="HostRuntimeProblem",status="true"}', values: 1x15}
      - {series: 'nodevet_condition_reason{node="w2",type="HostRuntimeProblem",check="runtime.health",reason="RuntimeHung"}', values: 1x15}
    alert_rule_test:
      - {alertname: NodevetWidespreadProblem, eval_time: 2m, exp_alerts: []}
      - {alertname: NodevetPartOfWidespreadProblem, eval_time: 2m, exp_alerts: []}
      - alertname: NodevetWidespreadProblem
        eval_time: 3m
        exp_alerts:
          - exp_labels: {type: HostRuntimeProblem, check: runtime.health, reason: NetworkNotReady, severity: critical}
            exp_annotations:
              summary: "3 nodes have HostRuntimeProblem for one reason: runtime.health is NetworkNotReady"
              runbook: docs/runbooks.md#nodevetwidespreadproblem
      - alertname: NodevetPartOfWidespreadProblem
        eval_time: 8m
        exp_alerts:
          - exp_labels: {node: w1, type: HostRuntimeProblem, check: runtime.health, reason: NetworkNotReady, severity: none}
            exp_annotations:
              summary: "Node w1 is one of those on which runtime.health is NetworkNotReady"
              runbook: docs/runbooks.md#nodevetpartofwidespreadproblem
          - exp_labels: {node: w3, type: HostRuntimeProblem, check: runtime.health, reason: NetworkNotReady, severity: none}
            exp_annotations:
              summary: "Node w3 is one of those on which runtime.health is NetworkNotReady"
              runbook: docs/runbooks.md#nodevetpartofwidespreadproblem
          - exp_labels: {node: w4, type: HostRuntimeProblem, check: runtime.health, reason: NetworkNotReady, severity: none}
            exp_annotations:
              summary: "Node w4 is one of those on which runtime.health is NetworkNotReady"
              runbook: docs/runbooks.md#nodevetpartofwidespreadproblem
      - {alertname: NodevetWidespreadProblem, eval_time: 11m, exp_alerts: []}
      - {alertname: NodevetPartOfWidespreadProblem, eval_time: 11m, exp_alerts: []}

  - name: NotReady is explained only by the check that the agent blames for it
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w1",type="HostRuntimeProblem",status="true"}', values: 1x5}
      - {series: 'nodevet_check_reason{node="w1",check="runtime.health",status="fail",reason="RuntimeHung"}', values: 1x5}
      - {series: 'nodevet_taint{node="w1",key="node.kubernetes.io/not-ready",effect="NoSchedule",class="fault",reason="RuntimeHung"}', values: 1x5}
      - {series: 'nodevet_condition{node="w2",type="HostDiskProblem",status="true"}', values: 1x5}
      - {series: 'nodevet_check_reason{node="w2",check="nodefs.available",status="fail",reason="BelowEvictionThreshold"}', values: 1x5}
      - {series: 'nodevet_taint{node="w2",key="node.kubernetes.io/not-ready",effect="NoSchedule",class="fault",reason="NoHostCause"}', values: 1x5}
    alert_rule_test:
      - {alertname: NodevetNotReadyExplained, eval_time: 2m, exp_alerts: []}
      - alertname: NodevetNotReadyExplained
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: w1, severity: none}
            exp_annotations:
              summary: "Node w1 is not ready because of a fault that has its own alert"
              runbook: docs/runbooks.md#nodevetnotreadyexplained

  - name: a node that is off pages, a broken agent warns, and a drained node gets longer
    interval: 1m
    input_series:
      - {series: 'up{job="nodevet",node="w1"}', values: 1 0x30}
      - {series: 'kube_node_status_condition{node="w1",condition="Ready",status="unknown"}', values: 0 0 1x30}
      - {series: 'up{job="nodevet",node="w2"}', values: 1 0x30}
      - {series: 'kube_node_status_condition{node="w2",condition="Ready",status="true"}', values: 1x30}
      - {series: 'scrape_duration_seconds{job="nodevet",node="w2"}', values: 10x30}
      - {series: 'up{job="nodevet",node="w3"}', values: 1 0x30}
      - {series: 'kube_node_status_condition{node="w3",condition="Ready",status="unknown"}', values: 0 0 1x30}
      - {series: 'nodevet_taint{node="w3",key="node.kubernetes.io/unschedulable",effect="NoSchedule",class="lifecycle",reason="Cordoned"}', values: 1 stale}
      - {series: 'up{job="nodevet",node="w4"}', values: 1x30}
    alert_rule_test:
      - {alertname: NodevetNodeDown, eval_time: 6m, exp_alerts: []}
      - alertname: NodevetNodeDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {node: w1, severity: critical}
            exp_annotations:
              summary: "Node w1 is switched off or cut off: neither its agent nor anything else on it answers"
              runbook: docs/runbooks.md#nodevetnodedown
      - alertname: NodevetAgentDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {node: w2, severity: warning}
            exp_annotations:
              summary: "The nodevet agent on node w2 does not answer, so the Node's conditions may be stale"
              runbook: docs/runbooks.md#nodevetagentdown
          - exp_labels: {node: w3, severity: warning}
            exp_annotations:
              summary: "The nodevet agent on node w3 does not answer, so the Node's conditions may be stale"
              runbook: docs/runbooks.md#nodevetagentdown
      - alertname: NodevetNodeDown
        eval_time: 22m
        exp_alerts:
          - exp_labels: {node: w1, severity: critical}
            exp_annotations:
              summary: "Node w1 is switched off or cut off: neither its agent nor anything else on it answers"
              runbook: docs/runbooks.md#nodevetnodedown
          - exp_labels: {node: w3, severity: critical}
            exp_annotations:
              summary: "Node w3 is switched off or cut off: neither its agent nor anything else on it answers"
              runbook: docs/runbooks.md#nodevetnodedown
      - {alertname: NodevetManyNodesDown, eval_time: 22m, exp_alerts: []}
      - {alertname: NodevetAllAgentsDown, eval_time: 22m, exp_alerts: []}

  - name: with no other witness, a scrape that times out means a dead machine and one that is refused a dead agent
    interval: 1m
    input_series:
      - {series: 'up{job="nodevet",node="w1"}', values: 0x10}
      - {series: 'scrape_duration_seconds{job="nodevet",node="w1"}', values: 10x10}
      - {series: 'up{job="nodevet",node="w2"}', values: 0x10}
      - {series: 'scrape_duration_seconds{job="nodevet",node="w2"}', values: 0.002x10}
      - {series: 'up{job="nodevet",node="w3"}', values: 0x10}
      - {series: 'scrape_duration_seconds{job="nodevet",node="w3"}', values: 3x10}
      - {series: 'up{job="nodevet",node="w4"}', values: 0x10}
      - {series: 'scrape_duration_seconds{job="nodevet",node="w4"}', values: 10x10}
      - {series: 'up{job="nodevet",node="w5"}', values: 1x10}
    alert_rule_test:
      - {alertname: NodevetManyNodesDown, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetManyNodesDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "3 nodes are switched off or cut off"
              runbook: docs/runbooks.md#nodevetmanynodesdown
      - alertname: NodevetAgentDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {node: w2, severity: warning}
            exp_annotations:
              summary: "The nodevet agent on node w2 does not answer, so the Node's conditions may be stale"
              runbook: docs/runbooks.md#nodevetagentdown

  - name: a pool that is lost pages whether or not its Nodes are deleted, and one that is scaled down does not
    interval: 1m
    input_series:
      - {series: 'up{job="nodevet",node="w1",pool="gpu"}', values: 1 0x10}
      - {series: 'up{job="nodevet",node="w3",pool="gpu"}', values: 1 stale}
      - {series: 'up{job="nodevet",node="w5",pool="web"}', values: 1x10}
      - {series: 'up{job="nodevet",node="w6",pool="web"}', values: 1 0x10}
      - {series: 'up{job="nodevet",node="w7",pool="web"}', values: 1 0x10}
      - {series: 'up{job="nodevet",node="w2",pool="batch"}', values: 1 stale}
      - {series: 'nodevet_taint{node="w2",key="ToBeDeletedByClusterAutoscaler",effect="NoSchedule",class="lifecycle",reason="ScalingDown"}', values: 1 stale}
      - {series: 'up{job="nodevet",node="w4",pool="batch"}', values: 1 stale}
      - {series: 'nodevet_taint{node="w4",key="ToBeDeletedByClusterAutoscaler",effect="NoSchedule",class="lifecycle",reason="ScalingDown"}', values: 1 stale}
    alert_rule_test:
      - {alertname: NodevetPoolLost, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetPoolLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: {pool: gpu, severity: critical}
            exp_annotations:
              summary: "Pool gpu is lost: 2 nodes have gone without being drained, and none is left"
              runbook: docs/runbooks.md#nodevetpoollost

  - name: losing every agent of one cluster pages, while another cluster's still answer
    interval: 1m
    input_series:
      - {series: 'up{job="nodevet",node="w1",cluster="eu",pool="a"}', values: 1 0x20}
      - {series: 'up{job="nodevet",node="w3",cluster="eu",pool="a"}', values: 1 0x20}
      - {series: 'up{job="nodevet",node="w2",cluster="us"}', values: 1x20}
      - {series: 'up{job="nodevet",node="w4",cluster="us"}', values: 0x20}
      - {series: 'up{job="nodevet",node="w5",cluster="ap"}', values: 1 stale}
    alert_rule_test:
      - {alertname: NodevetAllAgentsDown, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetAllAgentsDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: critical}
            exp_annotations:
              summary: "None of the 2 nodevet agents answers, so no node is watched"
              runbook: docs/runbooks.md#nodevetallagentsdown
      - {alertname: NodevetPoolLost, eval_time: 10m, exp_alerts: []}
      - alertname: NodevetAgentsMissing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {cluster: ap, job: nodevet, severity: critical}
            exp_annotations:
              summary: "Prometheus has no target with job=\"nodevet\", so no node is watched"
              runbook: docs/runbooks.md#nodevetagentsmissing

  - name: a kubelet config that will not survive a restart warns, unless the check is silenced
    interval: 1m
    input_series:
      - {series: 'nodevet_check_reason{node="w1",check="kubelet.health",status="warn",reason="KubeletConfigInvalid"}', values: 1x10}
      - {series: 'nodevet_check_reason{node="w2",check="kubelet.health",status="warn",reason="KubeletConfigInvalid"}', values: 1x10}
      - {series: 'nodevet_check_silenced{node="w2",check="kubelet.health"}', values: 1x10}
    alert_rule_test:
      - {alertname: NodevetKubeletWillNotRestart, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetKubeletWillNotRestart
        eval_time: 5m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "The kubelet on node w1 runs, but its config file has an error that will stop it at its next restart"
              runbook: docs/runbooks.md#nodevetkubeletwillnotrestart

  - name: a check that is unknown because of another fault, or is silenced, does not warn
    interval: 1m
    input_series:
      - {series: 'nodevet_check_status{node="w2",check="pods.start",status="unknown"}', values: 1x20}
      - {series: 'nodevet_check_caused_by{node="w2",check="pods.start",cause="runtime.health"}', values: 1x20}
      - {series: 'nodevet_signal_time_to_threshold_seconds{node="w2",signal="nodefs.available"}', values: 2700-60x20}
      - {series: 'nodevet_check_silenced{node="w2",check="nodefs.available"}', values: 1x20}
    alert_rule_test:
      - {alertname: NodevetAgentBlind, eval_time: 20m, exp_alerts: []}
      - {alertname: NodevetEvictionForecast, eval_time: 20m, exp_alerts: []}

  - name: an overdue scale-down warns, and one under way does not
    interval: 1m
    input_series:
      - {series: 'nodevet_taint{node="w1",key="ToBeDeletedByClusterAutoscaler",effect="NoSchedule",class="lifecycle",reason="Overdue"}', values: 1x10}
      - {series: 'nodevet_taint{node="w2",key="ToBeDeletedByClusterAutoscaler",effect="NoSchedule",class="lifecycle",reason="ScalingDown"}', values: 1x10}
    alert_rule_test:
      - {alertname: NodevetScaleDownStuck, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetScaleDownStuck
        eval_time: 5m
        exp_alerts:
          - exp_labels: {node: w1, key: ToBeDeletedByClusterAutoscaler, severity: warning}
            exp_annotations:
              summary: "Node w1 should have been removed or put back in service by now, but still has the taint ToBeDeletedByClusterAutoscaler"
              runbook: docs/runbooks.md#nodevetscaledownstuck

  - name: a cordon warns after a day, across a restart of the agent
    interval: 1m
    input_series:
      - {series: 'nodevet_taint{node="w1",key="node.kubernetes.io/unschedulable",effect="NoSchedule",class="lifecycle",reason="Cordoned"}', values: 1x600 stale _ 1x900}
      - {series: 'nodevet_taint{node="w2",key="node.kubernetes.io/unschedulable",effect="NoSchedule",class="lifecycle",reason="Cordoned"}', values: 1x600 stale _x60 1x840}
    alert_rule_test:
      - {alertname: NodevetCordonForgotten, eval_time: 23h, exp_alerts: []}
      - alertname: NodevetCordonForgotten
        eval_time: 24h
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "Node w1 has been cordoned for more than a day"
              runbook: docs/runbooks.md#nodevetcordonforgotten

  - name: a taint whose cause is silenced on the Node raises nothing
    interval: 1m
    input_series:
      - {series: 'nodevet_condition{node="w2",type="SystemTainted",status="true"}', values: 1x40}
      - {series: 'nodevet_condition_reason{node="w2",type="SystemTainted",check="nodefs.available",reason="BelowEvictionThreshold"}', values: 1x40}
      - {series: 'nodevet_taint{node="w2",key="node.kubernetes.io/disk-pressure",class="fault",reason="BelowEvictionThreshold"}', values: 1x40}
      - {series: 'nodevet_check_silenced{node="w2",check="nodefs.available"}', values: 1x40}
    alert_rule_test:
      - {alertname: NodevetSystemTainted, eval_time: 35m, exp_alerts: []}
      - {alertname: NodevetFaultTaintStays, eval_time: 35m, exp_alerts: []}

  - name: an unclean reboot warns, and an old one does not
    interval: 1m
    input_series:
      - {series: 'nodevet_occurrences_total{node="w1",reason="UncleanReboot"}', values: 0x4 stale _x4 1x10}
      - {series: 'nodevet_occurrences_total{node="w2",reason="UncleanReboot"}', values: 1x4 stale _x4 1x10}
    alert_rule_test:
      - {alertname: NodevetUncleanReboot, eval_time: 4m, exp_alerts: []}
      - alertname: NodevetUncleanReboot
        eval_time: 12m
        exp_alerts:
          - exp_labels: {node: w1, severity: warning}
            exp_annotations:
              summary: "Node w1 restarted without shutting down in the last hour"
              runbook: docs/runbooks.md#nodevetuncleanreboot
