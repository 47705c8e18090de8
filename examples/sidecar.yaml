# A mesh has injected its proxy, and that restarts nothing.
# An edit of yours does: change the image or the time zone.
apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata:
  name: ci
  namespace: build
spec:
  master:
    containers:
      - name: jenkins-master
        image: jenkins/jenkins:2.528.3-lts
        env:
          - name: TZ
            value: Europe/Oslo
        resources:
          # Writing 1000m or 2048Mi here is no change.
          requests: {cpu: 1, memory: 2Gi}
    plugins:
      - name: timestamper
        version: "1.30"
