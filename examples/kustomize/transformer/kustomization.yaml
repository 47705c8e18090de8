# The Jenkins resource is patched and renamed like any other, and expanded last.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: build
namePrefix: staging-
resources: [resources.yaml]
patches:
  - target: {kind: Jenkins}
    patch: '[{"op": "add", "path": "/spec/service", "value": {"port": 80}}]'
transformers: [expand.yaml]
