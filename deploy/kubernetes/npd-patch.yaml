# Gives node-problem-detector's pods the program, the monitor's file and a reader's certificate. Set the image.
spec:
  template:
    spec:
      # On the host's network it would not resolve the coordinator's name otherwise.
      dnsPolicy: ClusterFirstWithHostNet
      initContainers:
        - name: muster
          image: muster:0.4.0
          workingDir: /opt/muster
          command: [cp, -R, --parents, bin, lib/muster, /muster]
          # A CUDA image would ask for the GPUs, and then could not start where the driver is broken.
          env: [{name: NVIDIA_VISIBLE_DEVICES, value: void}]
          volumeMounts:
            - {name: muster, mountPath: /muster}
      containers:
        - name: node-problem-detector
          # node-problem-detector's own manifest has its other flags in `command`. Where yours has `args`, add this one there.
          args: [--config.custom-plugin-monitor=/etc/muster/monitor/npd-monitor.json]
          # Under that manifest's 10m, the program could not start within the monitor's timeout.
          resources:
            limits: {cpu: 200m, memory: 200Mi}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          volumeMounts:
            - {name: muster, mountPath: /muster, readOnly: true}
            - {name: muster-monitor, mountPath: /etc/muster/monitor, readOnly: true}
            - {name: muster-reader, mountPath: /etc/muster/reader, readOnly: true}
      volumes:
        - {name: muster, emptyDir: {}}
        - {name: muster-monitor, configMap: {name: muster-monitor}}
        - {name: muster-reader, secret: {secretName: muster-reader-tls, defaultMode: 0400}}
