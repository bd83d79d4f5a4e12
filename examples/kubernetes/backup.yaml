# Give this account, and not the service's, access to the bucket.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: orders-backup
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: orders-backup
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 21600 # the next job goes on from what has been uploaded
      template:
        spec:
          serviceAccountName: orders-backup
          restartPolicy: OnFailure
          # The store's socket can be reached only on its own node, and only by its user.
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels: {statefulset.kubernetes.io/pod-name: orders-0}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          initContainers:
            - name: backup
              image: registry.example/orders:1
              command: [sluice, backup, /data/orders, "s3://my-bucket/orders?region=eu-west-1", --live]
              resources:
                requests: {cpu: 250m, memory: 512Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: data, mountPath: /data}
          containers:
            - name: prune
              image: registry.example/orders:1
              command: [sluice, backups, prune, "s3://my-bucket/orders?region=eu-west-1", --keep=24, --older-than=7d]
              resources:
                requests: {cpu: 250m, memory: 512Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: data-orders-0}
