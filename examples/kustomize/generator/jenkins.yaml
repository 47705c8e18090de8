apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata:
  name: ci
  annotations:
    config.kubernetes.io/function: |
      exec: {path: jenkube, args: [krm]}
spec:
  workload: StatefulSet
  master:
    plugins:
      - {name: timestamper, version: "1.30"}
