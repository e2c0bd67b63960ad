#!/bin/sh
# Both packages run this after an install or upgrade. No service is enabled: each needs certificates first.
set -e

if command -v systemd-sysusers >/dev/null; then systemd-sysusers /usr/lib/sysusers.d/muster.conf; fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
  # An old agent would start the new release's workers.
  systemctl try-restart muster-agent.service muster-serve.service || true
fi
