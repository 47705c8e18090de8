apiVersion: v1
kind: ServiceAccount
metadata:
  name: jenkube
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jenkube
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: jenkube}
  template:
    metadata:
      labels: {app.kubernetes.io/name: jenkube}
    spec:
      serviceAccountName: jenkube
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: jenkube
          # No image is published. This name resolves nowhere: put yours in the kustomization.
          image: registry.invalid/jenkube
          args: [run, "--listen=0.0.0.0:8081", --log-format=json]
          ports:
            - {name: metrics, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
