# Values for kured's Helm chart. kured reboots no node while any would not come back, since it cannot tell whose alert it is.
# It needs nodevet's alert rules, and counts the alert while that is still pending.
configuration:
  prometheusUrl: http://prometheus-operated.monitoring:9090 # Your Prometheus.
  alertFilterRegexp: ^NodevetHostRebootUnsafe$
  alertFilterMatchOnly: true

  # Where nodevet is installed on the hosts, this holds back only the node at fault, in place of the three lines above:
  # useRebootSentinelHostPath: false
  # rebootSentinelCommand: sh -c "test -f /var/run/reboot-required && nodevet preflight --for reboot"
