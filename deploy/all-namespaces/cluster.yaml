apiVersion: v1
kind: Namespace
metadata:
  name: jenkube-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jenkube
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jenkube}
subjects:
  - {kind: ServiceAccount, name: jenkube}
---
# Lets `jenkube apply` see that the controller is in charge.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jenkube-lease-reader
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [jenkube-all-namespaces]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jenkube-lease-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: jenkube-lease-reader}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
