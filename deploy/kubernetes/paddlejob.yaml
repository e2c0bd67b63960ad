# A PaddleJob of Kubeflow's Training Operator, whose nodes are checked together before it trains. Set both images, and:
#
#   kubectl create secret generic muster-meeting --from-literal=secret="$(openssl rand -hex 32)"
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: train
spec:
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      # A restart would only check the same broken node again.
      restartPolicy: Never
      template:
        spec:
          # It only copies. The operator gives its PADDLE_* variables to main containers alone.
          initContainers:
            - name: muster
              image: muster:0.4.0
              workingDir: /opt/muster
              command: [cp, -R, --parents, bin, libexec, lib/muster, /muster]
              env: [{name: NVIDIA_VISIBLE_DEVICES, value: void}]
              volumeMounts:
                - {name: muster, mountPath: /muster}
          containers:
            # The operator requires this name.
            - name: paddle
              image: your-training-image
              command: [/muster/bin/muster, run, --, python, -m, paddle.distributed.launch, train.py]
              env:
                # So that findings blame the node, and not the pod.
                - name: MUSTER_NAME
                  valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
                - {name: MUSTER_SECRET_FILE, value: /etc/muster-meeting/secret}
              ports:
                - {name: master, containerPort: 36543}
              # On nodes with InfiniBand or RoCE, also ask for their device plugin's resource and add the capability
              # IPC_LOCK, or else set NCCL_IB_DISABLE=1.
              resources:
                limits: {nvidia.com/gpu: 8}
              # After a refusal, `kubectl describe pod` shows the end of the report.
              terminationMessagePolicy: FallbackToLogsOnError
              volumeMounts:
                - {name: muster, mountPath: /muster, readOnly: true}
                - {name: meeting, mountPath: /etc/muster-meeting, readOnly: true}
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - {name: muster, emptyDir: {}}
            - {name: meeting, secret: {secretName: muster-meeting}}
            - {name: shm, emptyDir: {medium: Memory}}
