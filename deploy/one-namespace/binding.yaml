apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jenkube
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jenkube}
subjects:
  - {kind: ServiceAccount, name: jenkube}
