# The autoscaler sizes each new Pod.
# What it changes never restarts Jenkins.
apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata:
  name: ci
  namespace: build
spec:
  workload: StatefulSet
  vpa:
    updatePolicy:
      updateMode: Initial
    resourcePolicy:
      containerPolicies:
        - containerName: jenkins-master
          controlledResources: [memory]
          minAllowed: {memory: 1Gi}
          maxAllowed: {memory: 8Gi}
