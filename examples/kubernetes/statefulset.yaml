apiVersion: v1
kind: Service
metadata:
  name: orders
spec:
  clusterIP: None
  selector: {app: orders}
  ports:
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders
spec:
  serviceName: orders
  replicas: 1 # a second pod would have a store of its own, not a copy of this one
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: orders
          image: registry.example/orders:1
          args:
            - -dir=/data/orders
            - -listen=:8080
            - -budget=125MiB/s,3000iops
            - -memory-bytes=1073741824 # 1 GiB, half the limit
            - -cache-dir=/cache
            - -cache-bytes=42949672960 # 40 GiB, below the sizeLimit
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /ready, port: http}
          resources:
            requests: {cpu: "1", memory: 2Gi, ephemeral-storage: 50Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: cache, mountPath: /cache}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 50Gi}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        storageClassName: sluice-gp3
        accessModes: [ReadWriteOnce] # not ReadWriteOncePod: the backup job mounts it too
        resources:
          requests: {storage: 100Gi}
