# Muster's settings. The keys are flags: see `man muster`. `muster certs` makes the TLS folders.
agent:
  listen: 0.0.0.0
  tls-dir: /etc/muster/agent

serve:
  listen: 0.0.0.0
  tls-dir: /etc/muster/server
  history: /var/lib/muster/history.db
  # hosts: gpu[001-128]
  # scheduler: slurm
  # every: 1h
