# Point at an underline, or click a problem below.
apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata:
  name: ci
spec:
  service:
    type: Loadbalancer
  master:
    containers:
      - name: jenkins-master
        imgae: jenkins/jenkins:2.541.1-lts
        resources:
          requests: {memory: 4Gi}
          limits: {memory: 2Gi}
        volumeMounts:
          - {name: cahce, mountPath: /cache}
    volumes:
      - {name: cache, emptyDir: {}}
    plugins:
      - {name: timestamper, version: 1.30}
