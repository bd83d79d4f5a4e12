# Apply this only to restore, while the StatefulSet has no pod and no claim. It adopts this claim by its name.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-orders-0
spec:
  storageClassName: sluice-gp3
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 100Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: orders-restore
spec:
  template:
    spec:
      serviceAccountName: orders-backup
      restartPolicy: OnFailure # a second try keeps the tables that have arrived
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: restore
          image: registry.example/orders:1
          command: [sluice, restore, /data/orders, "s3://my-bucket/orders?region=eu-west-1", --budget=gp3]
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: data-orders-0}
