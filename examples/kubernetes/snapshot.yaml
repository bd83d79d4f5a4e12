# Apply this to take a snapshot. It needs the cluster's snapshot controller.
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata:
  name: sluice-ebs
driver: ebs.csi.aws.com
deletionPolicy: Delete
---
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshot
metadata:
  name: orders-1
spec:
  volumeSnapshotClassName: sluice-ebs
  source:
    persistentVolumeClaimName: data-orders-0
