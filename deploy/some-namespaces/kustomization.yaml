# A controller for a list of namespaces, with permissions in those alone.
# Put your namespaces here, and a RoleBinding for each into bindings.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [controller, bindings.yaml]
images:
  - {name: registry.invalid/jenkube, newName: registry.invalid/your-image, newTag: 0.3.0}
patches:
  - target: {kind: Deployment}
    patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--namespaces=ci-dev,ci-prod"}]'
