# The controller's own namespace is set here, so that the RoleBindings keep theirs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: jenkube-system
resources: [../../base, namespace.yaml]
patches:
  # The Lease by which `jenkube apply` sees that the controller is in charge of a namespace.
  - target: {kind: ClusterRole}
    patch: |
      - op: add
        path: /rules/-
        value: {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
      - op: add
        path: /rules/-
        value: {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [jenkube], verbs: [get, update]}
