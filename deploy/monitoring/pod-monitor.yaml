apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: jenkube
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: jenkube}
  podMetricsEndpoints:
    # Otherwise `namespace` would be that of the controller, and not that of each Jenkins.
    - {port: metrics, honorLabels: true}
