# In strict mode, whatever others add to the Pod restarts it,
# unless a rule names it. The webhook's volume has none yet.
apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata:
  name: ci
  namespace: build
spec:
  lifecycle:
    foreignChanges: Recreate
    ignore:
      envs: [AZURE_*]  # set by the webhook
  serviceAccount:
    annotations:
      azure.workload.identity/client-id: the-id-of-your-identity
  master:
    labels:
      azure.workload.identity/use: "true"
