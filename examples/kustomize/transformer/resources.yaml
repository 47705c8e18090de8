apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata:
  name: ci
spec:
  workload: StatefulSet
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: agents
spec:
  hard: {pods: "50"}
