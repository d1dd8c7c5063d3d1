#!/bin/sh
# The service is not enabled here: on a node that runs the DaemonSet it would take the agent's port.
set -e
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart nodevet.service
fi
