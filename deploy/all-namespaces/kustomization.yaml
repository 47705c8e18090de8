# A controller for the whole cluster. Its Lease is always in jenkube-system.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: jenkube-system
resources: [../base, cluster.yaml]
images:
  - {name: registry.invalid/jenkube, newName: registry.invalid/your-image, newTag: 0.3.0}
patches:
  - target: {kind: Deployment}
    patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--all-namespaces"}]'
