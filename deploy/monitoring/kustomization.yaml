# For the Prometheus Operator, and a Grafana that loads dashboards from ConfigMaps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: jenkube-system
resources: [pod-monitor.yaml, alerts.yaml]
configMapGenerator:
  - name: jenkube-dashboard
    files: [jenkube.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
