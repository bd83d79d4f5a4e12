apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: sluice-gp3
provisioner: ebs.csi.aws.com
parameters:
  type: gp3
  iops: "3000" # with throughput, this is the -budget in statefulset.yaml
  throughput: "125" # MiB/s
  encrypted: "true"
  csi.storage.k8s.io/fstype: ext4
allowVolumeExpansion: true
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
---
# A claim can move to this class while its volume is in use.
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata:
  name: sluice-gp3-6000
driverName: ebs.csi.aws.com
parameters:
  iops: "6000"
  throughput: "250"
