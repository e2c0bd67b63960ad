image:
  # Required: where the site keeps the image of deploy/container/Dockerfile.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Each role's secret holds a folder of `muster certs`: ca.crt, tls.crt and tls.key. Either name one that exists, or
# give all three files with --set-file, and the chart makes it.
tls:
  agent: {existingSecret: "", ca: "", cert: "", key: ""}
  server: {existingSecret: "", ca: "", cert: "", key: ""}

agent:
  # On the node's own network, so it must be free on every node.
  port: 7341
  # The label of NVIDIA's GPU Operator. Set it to null to run on every node.
  nodeSelector:
    nvidia.com/gpu.present: "true"
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  affinity: {}
  # `nvidia`, unless NVIDIA's runtime is the nodes' default.
  runtimeClassName: ""
  # A GPU that the agent cannot see is an ERROR. Turn it off where the driver excludes one on purpose.
  seesAllGpus: true
  # A limit on CPU would slow the measurements, and a healthy node would fail. GPUs may not be asked for.
  resources:
    requests: {cpu: 100m, memory: 64Mi}
  # basic: no root and no capabilities.
  # rdma: root with CAP_IPC_LOCK alone, to pin memory. Ask for a shared RDMA device in `resources`.
  # privileged: every device, so also the kernel log with its Xid events.
  access: basic
  env: []

coordinator:
  # The keys of `muster serve`. The chart sets listen, http, tls-dir, history, discover, policy and topology.
  settings:
    scheduler: kubernetes
    every: 1h
  # The text of a policy file, and of Slurm's topology.conf.
  policy: ""
  topology: ""
  storage:
    size: 10Gi
    className: ""
  # The page and /metrics ask for no login. These NetworkPolicy peers may read them; by default, this namespace's pods.
  httpFrom:
    - podSelector: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
