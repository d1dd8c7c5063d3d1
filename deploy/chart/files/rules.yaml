# Alerts for nodevet. Its targets must have the labels job="nodevet" and node, and may have cluster and pool.
# Load inhibit.yaml into Alertmanager as well, so that one fault pages once.
#
# The cause is looked up for the summary instead of being a label: a label that changes
# would restart the alert's clock, or page again. keep_firing_for (Prometheus 2.42 and
# later) carries an alert across a restart of the agent. A rule that reads ALERTS comes after
# the rules that it reads, in the same group, so that both fire in one evaluation.
groups:
  - name: nodevet-host
    rules:
      # BEGIN generated from the table of conditions
      - alert: NodevetHostMemoryProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostMemoryProblem",status="true"}) == 1
        for: 2m
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            Node {{ $labels.node }} is short of memory
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostMemoryProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostmemoryproblem

      - alert: NodevetHostDiskProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostDiskProblem",status="true"}) == 1
        for: 2m
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            Node {{ $labels.node }} has a disk problem
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostDiskProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostdiskproblem

      - alert: NodevetHostPIDProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostPIDProblem",status="true"}) == 1
        for: 2m
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            Node {{ $labels.node }} is short of PIDs
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostPIDProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostpidproblem

      - alert: NodevetHostRuntimeProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostRuntimeProblem",status="true"}) == 1
        for: 3m
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            Node {{ $labels.node }} has a container runtime problem
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostRuntimeProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostruntimeproblem

      - alert: NodevetHostKubeletProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostKubeletProblem",status="true"}) == 1
        for: 3m
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            Node {{ $labels.node }} has a kubelet problem
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostKubeletProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostkubeletproblem

      - alert: NodevetHostPreconditionProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostPreconditionProblem",status="true"}) == 1
        for: 15m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} has a wrong setting
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostPreconditionProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostpreconditionproblem

      - alert: NodevetHostKernelProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostKernelProblem",status="true"}) == 1
        for: 5m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} has a kernel problem
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostKernelProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostkernelproblem

      - alert: NodevetHostStarvationProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostStarvationProblem",status="true"}) == 1
        for: 3m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} starves its daemons
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostStarvationProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethoststarvationproblem

      - alert: NodevetHostControlPlaneProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostControlPlaneProblem",status="true"}) == 1
        for: 3m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} has a control plane problem
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostControlPlaneProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostcontrolplaneproblem

      - alert: NodevetHostHardwareProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostHardwareProblem",status="true"}) == 1
        for: 1m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} has a hardware problem
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostHardwareProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethosthardwareproblem

      - alert: NodevetHostNetworkProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostNetworkProblem",status="true"}) == 1
        for: 3m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} has a network problem
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostNetworkProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostnetworkproblem

      - alert: NodevetHostPodNetworkProblem
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostPodNetworkProblem",status="true"}) == 1
        for: 2m
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            Node {{ $labels.node }} has a pod network problem
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostPodNetworkProblem"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostpodnetworkproblem

      - alert: NodevetHostRebootUnsafe
        expr: max by (cluster, pool, node) (nodevet_condition{type="HostRebootUnsafe",status="true"}) == 1
        for: 15m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} would not come back from a reboot
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostRebootUnsafe"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostrebootunsafe
      # END generated

      # In an eviction loop no spell lasts long enough for the alerts above. Five changes are three failures.
      - alert: NodevetRecurringProblem
        expr: |-
          sum by (cluster, pool, node, type) (changes(nodevet_condition{type=~"Host(Memory|Disk|PID|Runtime|Kubelet|PodNetwork)Problem",status="true"}[1h])) >= 5
          and on (cluster, node, type) max_over_time(nodevet_condition{status="true"}[30m]) == 1
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            Node {{ $labels.node }} keeps failing: {{ $labels.type }} has come back at least twice within an hour
            {{- range printf `topk(1, sum by (check, reason) (count_over_time(nodevet_condition_reason{cluster=%q,node=%q,type=%q}[1h])))` $labels.cluster $labels.node $labels.type | query }};
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevetrecurringproblem

      - alert: NodevetHostUnfit
        expr: |-
          max by (cluster, pool, node) (nodevet_condition{type="HostUnfit",status="true"}) == 1
          unless on (cluster, node) max_over_time(nodevet_condition{type=~"Host(Memory|Disk|PID|Runtime|Kubelet|PodNetwork)Problem",status="true"}[2m]) == 1
        for: 5m
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            Node {{ $labels.node }} is unfit for pods
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type="HostUnfit"})` $labels.cluster $labels.node | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevethostunfit

      - alert: NodevetCustomCondition
        expr: max by (cluster, pool, node, type) (nodevet_condition{type!~"SystemTainted|HostUnfit|HostMemoryProblem|HostDiskProblem|HostPIDProblem|HostRuntimeProblem|HostKubeletProblem|HostPreconditionProblem|HostKernelProblem|HostStarvationProblem|HostControlPlaneProblem|HostHardwareProblem|HostNetworkProblem|HostPodNetworkProblem|HostRebootUnsafe",status="true"}) == 1
        for: 5m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} has the condition {{ $labels.type }}
            {{- range printf `topk(1, nodevet_condition_reason{cluster=%q,node=%q,type=%q})` $labels.cluster $labels.node $labels.type | query }}:
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevetcustomcondition

      # Three nodes and 1% of the cluster share a cause, and the first of them is about to page. This keeps
      # firing for longer than their own alerts, which would otherwise page as they end.
      - alert: NodevetWidespreadProblem
        expr: |-
          count by (cluster, type, check, reason) (
            max by (cluster, node, type, check, reason) (
              nodevet_condition_reason{type=~"Host(Memory|Disk|PID|Runtime|Kubelet|PodNetwork)Problem"}
              or max_over_time(nodevet_condition_reason[30m]) and on (cluster, node, type) ALERTS{alertname="NodevetRecurringProblem"}
            )
          ) >= 3
          and on (cluster, type, check, reason) (
            max_over_time(nodevet_condition_reason[30m])
            and on (cluster, node, type) label_replace(
              ALERTS{alertname=~"Nodevet(Host.+|Recurring)Problem",alertstate="firing"}, "type", "$1", "alertname", "Nodevet(Host.+)"
            )
          )
          unless on (cluster, type, check, reason) (
            count by (cluster, type, check, reason) (max by (cluster, node, type, check, reason) (max_over_time(nodevet_condition_reason[30m])))
            < on (cluster) group_left 0.01 * count by (cluster) (up{job="nodevet"})
          )
        keep_firing_for: 4m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $value }} nodes have {{ $labels.type }} for one reason: {{ $labels.check }} is {{ $labels.reason }}
          runbook: docs/runbooks.md#nodevetwidespreadproblem

      # No node is blamed for a test that fails on the others too. A zone that is cut off shows here as well.
      - alert: NodevetClusterNetworkProblem
        expr: |-
          count by (cluster) (
            max by (cluster, node) (
              nodevet_check_reason{check="network.pods",reason=~"Cluster.+Failing|NetworkFaultUnattributed|SomeNodesUnreachable"}
              unless on (cluster, node, check) nodevet_check_silenced
            )
          ) >= on (cluster) 0.25 * count by (cluster) (up{job="nodevet"})
        for: 2m
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            The pod network, Services or DNS fail on {{ $value }} nodes, and no single node is at fault
            {{- range printf `topk(1, count by (reason) (nodevet_check_reason{cluster=%q,check="network.pods"}))` $labels.cluster | query }}:
            {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevetclusternetworkproblem

      # This and the next notify nobody. They tell inhibit.yaml exactly which alerts are consequences.
      - alert: NodevetPartOfWidespreadProblem
        expr: |-
          max by (cluster, pool, node, type, check, reason) (max_over_time(nodevet_condition_reason[30m]))
          and on (cluster, type, check, reason) ALERTS{alertname="NodevetWidespreadProblem",alertstate="firing"}
        labels: {severity: none}
        annotations:
          summary: >-
            Node {{ $labels.node }} is one of those on which {{ $labels.check }} is {{ $labels.reason }}
          runbook: docs/runbooks.md#nodevetpartofwidespreadproblem

      - alert: NodevetNotReadyExplained
        expr: |-
          max by (cluster, pool, node) (
            nodevet_taint{key=~"node.kubernetes.io/(not-ready|unreachable)"}
            and on (cluster, node, reason) nodevet_check_reason{status="fail"}
          )
          and on (cluster, node) ALERTS{alertname=~"NodevetHost(Memory|Disk|PID|Runtime|Kubelet|PodNetwork)Problem",alertstate="firing"}
        labels: {severity: none}
        annotations:
          summary: >-
            Node {{ $labels.node }} is not ready because of a fault that has its own alert
          runbook: docs/runbooks.md#nodevetnotreadyexplained

  # These keep firing for less time than the alerts that inhibit them, and so never outlive them.
  - name: nodevet-early-warning
    rules:
      - alert: NodevetLowHeadroom
        expr: |-
          min by (cluster, pool, node, signal) (
            (nodevet_signal_available - (nodevet_signal_threshold > 0)) / nodevet_signal_capacity
          ) < 0.03
          unless on (cluster, node, signal) label_replace(nodevet_check_silenced, "signal", "$1", "check", "(.+)")
        for: 15m
        keep_firing_for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} is close to eviction: {{ $labels.signal }} is
            {{ $value | humanizePercentage }} of capacity from the kubelet's threshold
          runbook: docs/runbooks.md#nodevetlowheadroom

      - alert: NodevetEvictionForecast
        expr: |-
          min by (cluster, pool, node, signal) (nodevet_signal_time_to_threshold_seconds) < 3600
          unless on (cluster, node, signal) label_replace(nodevet_check_silenced, "signal", "$1", "check", "(.+)")
        for: 5m
        keep_firing_for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            At this rate {{ $labels.signal }} on node {{ $labels.node }} reaches its limit in about
            {{ $value | printf "%.0f" | humanizeDuration }}
          runbook: docs/runbooks.md#nodevetevictionforecast

      # The agent knows each certificate's lifetime, so a short-lived one that is rotating on time stays quiet.
      - alert: NodevetKubeletCertificateExpiring
        expr: |-
          min by (cluster, pool, node) (nodevet_kubelet_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
          and on (cluster, node) nodevet_check_status{check="kubelet.certificate",status="warn"} == 1
          unless on (cluster, node) nodevet_check_silenced{check="kubelet.certificate"}
        for: 15m
        keep_firing_for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            The kubelet's client certificate on node {{ $labels.node }} has not been renewed, and expires in
            {{ $value | printf "%.0f" | humanizeDuration }}
          runbook: docs/runbooks.md#nodevetkubeletcertificateexpiring

      - alert: NodevetUncleanReboot
        expr: |-
          sum by (cluster, pool, node) (increase(nodevet_occurrences_total{reason="UncleanReboot"}[1h])) > 0
          unless on (cluster, node) nodevet_silence{name="UncleanReboot"}
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} restarted without shutting down in the last hour
          runbook: docs/runbooks.md#nodevetuncleanreboot

      - alert: NodevetKubeletWillNotRestart
        expr: |-
          max by (cluster, pool, node) (nodevet_check_reason{status="warn",reason="KubeletConfigInvalid"})
          unless on (cluster, node) nodevet_check_silenced{check="kubelet.health"}
        for: 5m
        keep_firing_for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            The kubelet on node {{ $labels.node }} runs, but its config file has an error that will stop it at its next restart
          runbook: docs/runbooks.md#nodevetkubeletwillnotrestart

  - name: nodevet-taints
    rules:
      # A pressure taint outlives its cause by 5 minutes. The clock starts once the host is well, so that
      # the tail of a fault that has already paged does not page again.
      - alert: NodevetSystemTainted
        expr: |-
          max by (cluster, pool, node) (nodevet_condition{type="SystemTainted",status="true"}) == 1
          unless on (cluster, node) nodevet_condition{type=~"Host(Memory|Disk|PID|Runtime|Kubelet|PodNetwork)Problem",status="true"} == 1
          unless on (cluster, node) (nodevet_condition_reason{type="SystemTainted"} and on (cluster, node, check) nodevet_check_silenced)
          or max by (cluster, pool, node) (nodevet_taint{class="fault",reason="NoHostCause"})
        for: 10m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} is tainted although its host shows no fault
            {{- range printf `max by (key, reason) (nodevet_taint{cluster=%q,node=%q,class="fault"})` $labels.cluster $labels.node | query | sortByLabel "key" }};
            {{ .Labels.key }} ({{ .Labels.reason }}){{ end }}
          runbook: docs/runbooks.md#nodevetsystemtainted

      # The clock runs through short spells of a fault. Only a steady one, which has paged, sets it back.
      - alert: NodevetFaultTaintStays
        expr: |-
          max by (cluster, pool, node, key) (
            nodevet_taint{class="fault",reason=~"NoHostCause|HostUnreadable|Overdue"}
            or nodevet_taint{class="fault"}
            unless on (cluster, node) min_over_time(nodevet_condition{type=~"Host(Memory|Disk|PID|Runtime|Kubelet|PodNetwork)Problem",status="true"}[10m]) == 1
            unless on (cluster, node) (nodevet_condition_reason{type="SystemTainted"} and on (cluster, node, check) nodevet_check_silenced)
          )
        for: 30m
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            Node {{ $labels.node }} has kept the taint {{ $labels.key }} for 30 minutes
            {{- if not (printf `max_over_time(nodevet_condition{cluster=%q,node=%q,type=~"Host(Memory|Disk|PID|Runtime|Kubelet|PodNetwork)Problem",status="true"}[30m]) == 1` $labels.cluster $labels.node | query) }}
            with no host fault{{ end }}
            {{- range printf `topk(1, nodevet_taint{cluster=%q,node=%q,key=%q})` $labels.cluster $labels.node $labels.key | query }}
            ({{ .Labels.reason }}){{ end }}
          runbook: docs/runbooks.md#nodevetfaulttaintstays

      - alert: NodevetStartupTaintStuck
        expr: max by (cluster, pool, node, key) (nodevet_taint{class="startup",reason="Overdue"}) == 1
        for: 5m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} has not finished starting: the owner of the taint {{ $labels.key }} has not removed it
          runbook: docs/runbooks.md#nodevetstartuptaintstuck

      - alert: NodevetScaleDownStuck
        expr: max by (cluster, pool, node, key) (nodevet_taint{class="lifecycle",reason="Overdue"})
        for: 5m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} should have been removed or put back in service by now, but still has the taint {{ $labels.key }}
          runbook: docs/runbooks.md#nodevetscaledownstuck

      # The range carries the clock across a restart of the agent.
      - alert: NodevetCordonForgotten
        expr: max by (cluster, pool, node) (max_over_time(nodevet_taint{key="node.kubernetes.io/unschedulable"}[5m]))
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: >-
            Node {{ $labels.node }} has been cordoned for more than a day
          runbook: docs/runbooks.md#nodevetcordonforgotten

      - alert: NodevetTaintReverted
        expr: max by (cluster, pool, node) (increase(nodevet_taint_reverts_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            Something undid a change to the taints of node {{ $labels.node }} in the last hour
          runbook: docs/runbooks.md#nodevettaintreverted

  - name: nodevet-agent
    rules:
      - alert: NodevetAgentsMissing
        expr: |-
          absent(up{job="nodevet"})
          or max by (cluster, job) (present_over_time(up{job="nodevet",cluster!=""}[6h])) unless on (cluster) up{job="nodevet"}
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: >-
            Prometheus has no target with job="nodevet", so no node is watched
          runbook: docs/runbooks.md#nodevetagentsmissing

      - alert: NodevetAllAgentsDown
        expr: |-
          count by (cluster) (max by (cluster, node) (up{job="nodevet"})) >= 2
          unless on (cluster) up{job="nodevet"} == 1
        for: 4m
        labels: {severity: critical}
        annotations:
          summary: >-
            None of the {{ $value }} nodevet agents answers, so no node is watched
          runbook: docs/runbooks.md#nodevetallagentsdown

      # A cloud deletes the Nodes of lost machines, so this remembers an hour. A scale-down taints a node first.
      - alert: NodevetPoolLost
        expr: |-
          count by (cluster, pool) (
            max by (cluster, pool, node) (present_over_time(up{job="nodevet",pool!=""}[1h]))
            unless on (cluster, node) (up{job="nodevet"} == 1 or present_over_time(nodevet_taint{class="lifecycle",effect!="PreferNoSchedule"}[1h]))
            unless on (cluster, node) (kube_node_status_condition{condition="Ready",status=~"true|false"} == 1 or up{job="kubelet"} == 1)
          ) >= 2
          and on (cluster) up{job="nodevet"} == 1
          unless on (cluster, pool) up{job="nodevet"} == 1
        for: 4m
        labels: {severity: critical}
        annotations:
          summary: >-
            Pool {{ $labels.pool }} is lost: {{ $value }} nodes have gone without being drained, and none is left
          runbook: docs/runbooks.md#nodevetpoollost

      # A second witness tells a dead machine from a dead agent: kube-state-metrics, the kubelet's own target, or
      # the scrape itself, since a live machine refuses a connection at once. A drained node gets 15 minutes more.
      - alert: NodevetNodeDown
        expr: |-
          max by (cluster, pool, node) (up{job="nodevet"}) == 0
          and on (cluster, node) (
            kube_node_status_condition{condition="Ready",status="unknown"} == 1
            or up{job="kubelet"} == 0
            or max_over_time(scrape_duration_seconds{job="nodevet"}[2m]) > 1
          )
          unless on (cluster, node) (kube_node_status_condition{condition="Ready",status=~"true|false"} == 1 or up{job="kubelet"} == 1)
          unless on (cluster, node) present_over_time(nodevet_taint{class="lifecycle",effect!="PreferNoSchedule"}[15m])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            Node {{ $labels.node }} is switched off or cut off: neither its agent nor anything else on it answers
          runbook: docs/runbooks.md#nodevetnodedown

      - alert: NodevetManyNodesDown
        expr: |-
          count by (cluster) (
            ALERTS{alertname="NodevetNodeDown"}
            unless on (cluster, pool) ALERTS{alertname="NodevetPoolLost"}
            unless on (cluster) ALERTS{alertname="NodevetAllAgentsDown"}
          ) >= 3 >= on (cluster) 0.01 * count by (cluster) (up{job="nodevet"})
          and on (cluster) ALERTS{alertname="NodevetNodeDown",alertstate="firing"}
        keep_firing_for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $value }} nodes are switched off or cut off
          runbook: docs/runbooks.md#nodevetmanynodesdown

      - alert: NodevetAgentDown
        expr: |-
          max by (cluster, pool, node) (up{job="nodevet"}) == 0
          unless on (cluster, node) ALERTS{alertname="NodevetNodeDown"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The nodevet agent on node {{ $labels.node }} does not answer, so the Node's conditions may be stale
          runbook: docs/runbooks.md#nodevetagentdown

      # A fault that has its own alert also evicts the witness, or keeps it from starting.
      - alert: NodevetAgentBlind
        expr: |-
          max by (cluster, pool, node) (
            nodevet_check_status{status="unknown"} == 1
            unless on (cluster, node, check) (nodevet_check_caused_by or nodevet_check_silenced)
            unless on (cluster, node, check) (
              nodevet_check_reason{reason="NetworkFaultUnattributed"} and on (cluster) ALERTS{alertname="NodevetClusterNetworkProblem"}
              or nodevet_check_reason{reason="WitnessMissing"} and on (cluster, node) present_over_time(nodevet_condition_reason[6h])
            )
          )
        for: 15m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            The nodevet agent on node {{ $labels.node }} cannot see all of its host
            {{- range printf `max by (check, reason) (nodevet_check_reason{cluster=%q,node=%q,status="unknown"})` $labels.cluster $labels.node | query | sortByLabel "check" }};
            {{ .Labels.check }} is {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevetagentblind

      - alert: NodevetAgentCannotPublish
        expr: max by (cluster, pool, node) (nodevet_publish_failing) == 1
        for: 10m
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            The nodevet agent on node {{ $labels.node }} cannot update its Node
            {{- range printf `topk(1, increase(nodevet_publish_errors_total{cluster=%q,node=%q}[10m]) > 0)` $labels.cluster $labels.node | query }}:
            {{ .Labels.reason }}{{ end }}
          runbook: docs/runbooks.md#nodevetagentcannotpublish
