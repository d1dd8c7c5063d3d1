#!/bin/sh
# An upgrade runs this too. For a removal, dpkg passes "remove" and rpm passes 0.
set -e
if [ -d /run/systemd/system ] && { [ "$1" = remove ] || [ "$1" = 0 ]; }; then
  systemctl disable --now nodevet.service
fi
