# A persistent home, TLS, and settings as code. Jenkins and its
# agents, which have a namespace of their own, pass
# the Pod Security level `restricted`. Before you apply it,
# pin the plugins' dependencies with `jenkube plugins lock`.
apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata:
  name: ci
  namespace: build
spec:
  workload: StatefulSet
  persistence:
    size: 50Gi
  ingress:
    host: ci.example.com
    tlsSecretName: ci-tls
  networkPolicy:
    from:
      - namespaceSelector:
          matchLabels:
            kubernetes.io/metadata.name: ingress
  podDisruptionBudget:
    unhealthyPodEvictionPolicy: AlwaysAllow
  agents:
    namespace: build-agents
    containerCap: 20
  configurationAsCode:
    inline:
      settings.yaml: |
        jenkins:
          systemMessage: Changes go through Git.
  master:
    securityContext:
      runAsNonRoot: true
      runAsUser: 1000
      # This group gets the home, so that Jenkins can write.
      fsGroup: 1000
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: jenkins-master
        image: jenkins/jenkins:2.568.2-lts
        imagePullPolicy: IfNotPresent
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
        resources:
          requests: {cpu: 1, memory: 4Gi}
          limits: {memory: 4Gi}
    plugins:
      - {name: timestamper, version: "1.30"}
---
apiVersion: v1
kind: Namespace
metadata:
  name: build-agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    # The jenkube controller looks for this.
    jenkube.io/agents-from: build
