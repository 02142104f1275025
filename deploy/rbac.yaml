apiVersion: v1
kind: ServiceAccount
metadata:
  name: agentic-sandbox
  namespace: agentic-sandbox
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agentic-sandbox
  namespace: sandboxes
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  # An exec over WebSocket is a get, and from Kubernetes 1.35 a create as well.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, get, list, delete]
  # They say why a Pod does not start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    resourceNames: [agentic-sandbox-deny-all]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: agentic-sandbox
  namespace: sandboxes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: agentic-sandbox}
subjects:
  - {kind: ServiceAccount, name: agentic-sandbox, namespace: agentic-sandbox}
---
# Only --kube-runtime-class needs this and its binding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentic-sandbox
rules:
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: agentic-sandbox
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agentic-sandbox}
subjects:
  - {kind: ServiceAccount, name: agentic-sandbox, namespace: agentic-sandbox}
