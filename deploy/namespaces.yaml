# The server's own Pod and its token are out of reach of the rights that it has over sandboxes.
apiVersion: v1
kind: Namespace
metadata:
  name: agentic-sandbox
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Namespace
metadata:
  name: sandboxes
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# A server that does not find it creates it, and then needs the right to.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: agentic-sandbox-deny-all
  namespace: sandboxes
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/managed-by: agentic-sandbox
  policyTypes: [Ingress, Egress]
