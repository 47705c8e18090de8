apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata:
  name: ci
  namespace: build
spec:
  workload: StatefulSet
  configurationAsCode:
    secret: {name: jenkins-secrets}
    configurations: [{name: jenkins-settings}]
  master:
    securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
    containers:
      - name: jenkins-master
        image: jenkins/jenkins:2.541.1-lts
        resources:
          requests: {cpu: 1, memory: 4Gi}
          limits: {memory: 4Gi}
