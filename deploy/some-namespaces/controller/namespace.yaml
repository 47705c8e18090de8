apiVersion: v1
kind: Namespace
metadata:
  name: jenkube-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
