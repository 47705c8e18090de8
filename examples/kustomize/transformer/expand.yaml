apiVersion: jenkube.io/v1
kind: Expand
metadata:
  name: jenkins
  annotations:
    config.kubernetes.io/function: |
      exec: {path: jenkube, args: [krm]}
