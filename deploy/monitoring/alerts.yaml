# Each rule takes the maximum, so that an alert outlasts a restart of the controller.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: jenkube
spec:
  groups:
    - name: jenkube
      rules:
        - alert: JenkubeControllerDown
          expr: absent(jenkube_leader == 1)
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: "No jenkube controller is leading, so no Jenkins is watched."
            description: "Read the log of the controller's Deployment."
        - alert: JenkinsNotReady
          expr: max by (namespace, name) (jenkube_ready) == 0 unless max by (namespace, name) (jenkube_stopped) == 1
          for: 15m
          labels: {severity: critical}
          annotations:
            summary: "Jenkins {{ $labels.namespace }}/{{ $labels.name }} is not ready."
            description: "Run `jenkube status {{ $labels.name }} -n {{ $labels.namespace }}`."
        - alert: JenkinsUrgentProblem
          expr: max by (namespace, name, code) (jenkube_problem{code=~"jenkins-open|disk-full|claim-deleted|home-lost|agents-refused|agents-offline"})
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: "Jenkins {{ $labels.namespace }}/{{ $labels.name }} has the problem {{ $labels.code }}."
            description: "Run `jenkube status {{ $labels.name }} -n {{ $labels.namespace }}`."
        - alert: JenkinsProblem
          expr: max by (namespace, name, code) (jenkube_problem{code!~"jenkins-open|disk-full|claim-deleted|home-lost|agents-refused|agents-offline"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "Jenkins {{ $labels.namespace }}/{{ $labels.name }} has the problem {{ $labels.code }}."
            description: "Run `jenkube status {{ $labels.name }} -n {{ $labels.namespace }}`."
        - alert: JenkinsRestartPending
          expr: max by (namespace, name) (jenkube_restart_pending) == 1
          for: 8d
          labels: {severity: warning}
          annotations:
            summary: "A restart of Jenkins {{ $labels.namespace }}/{{ $labels.name }} has been pending for over a week."
            description: "Run `jenkube status {{ $labels.name }} -n {{ $labels.namespace }}`."
        - alert: JenkinsBackupOld
          expr: time() - max by (namespace, name) (jenkube_last_backup_timestamp_seconds) > 2 * 24 * 3600
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "The last backup of Jenkins {{ $labels.namespace }}/{{ $labels.name }} is over two days old."
            description: "Run `jenkube status {{ $labels.name }} -n {{ $labels.namespace }}`."
