#!/bin/sh
# Both packages run this. The users, the certificates and the history stay.
set -e

# For a removal, and not an upgrade, dpkg passes "remove" and rpm the count of copies that will be left.
if [ "$1" = remove ] || [ "$1" = 0 ]; then
  units="muster-agent.service muster-serve.service muster-textfile.timer"
  for unit in $units; do
    if [ -d /run/systemd/system ]; then systemctl stop "$unit" || true; fi
    if command -v systemctl >/dev/null; then systemctl --quiet disable "$unit" || true; fi
  done
fi
