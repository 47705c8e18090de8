# A controller for the namespace that it runs in.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: build
resources: [../base, binding.yaml]
images:
  - {name: registry.invalid/jenkube, newName: registry.invalid/your-image, newTag: 0.3.0}
