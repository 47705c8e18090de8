apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: jenkube, namespace: ci-dev}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jenkube}
subjects:
  - {kind: ServiceAccount, name: jenkube, namespace: jenkube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: jenkube, namespace: ci-prod}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jenkube}
subjects:
  - {kind: ServiceAccount, name: jenkube, namespace: jenkube-system}
