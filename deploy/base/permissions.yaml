# What the controller may do in each namespace that it watches.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jenkube
rules:
  # It patches only its finalizers, which hold a deletion up for the last backup and for agents elsewhere.
  - apiGroups: [jenkins.io]
    resources: [jenkins]
    verbs: [get, list, watch, patch]
  - apiGroups: [jenkins.io]
    resources: [jenkins/status]
    verbs: [patch]
  # Some clusters, as OpenShift, ask for `delete` from whoever changes the owner of an object.
  - apiGroups: [""]
    resources: [configmaps, secrets, serviceaccounts, services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, patch]
  # To log in under `authorizationStrategy: serviceAccount`.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    verbs: [create]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, watch, create, patch, delete]
  # To see how the last backup ended.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  - apiGroups: [autoscaling.k8s.io]
    resources: [verticalpodautoscalers]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [route.openshift.io]
    resources: [routes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [route.openshift.io]
    resources: [routes/custom-host]
    verbs: [create, update]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors]
    verbs: [get, list, watch, create, patch, delete]
  # To see whether the Jenkins Operator is still running.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [c674355f.jenkins.io]
    verbs: [get]
  # To read whose agents a namespace takes.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # For `--via port-forward`, whose WebSocket starts with a GET.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get]
  # The rest is Jenkins' own Role. Holding it spares the controller `escalate` and `bind`.
  - apiGroups: [""]
    resources: [pods, pods/exec]
    verbs: [create, delete, get, list, patch, update, watch]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [create]
  - apiGroups: [""]
    resources: [events, pods/log]
    verbs: [get, list, watch]
  - apiGroups: [image.openshift.io]
    resources: [imagestreams]
    verbs: [get, list, watch]
  - apiGroups: [build.openshift.io]
    resources: [buildconfigs, builds]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jenkube-lease
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [jenkube, jenkube-all-namespaces, jenkube-namespaces]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jenkube-lease
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: jenkube-lease}
subjects:
  - {kind: ServiceAccount, name: jenkube}
