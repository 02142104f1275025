apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespaces.yaml, rbac.yaml, server.yaml]
images:
  - name: agentic-sandbox-server
    newName: agentic-sandbox-server
    newTag: 0.1.0
configMapGenerator:
  # Each flag has such a variable. Add AGENTIC_SANDBOX_KUBE_REGISTRY for the sandboxes' image.
  - name: agentic-sandbox
    namespace: agentic-sandbox
    literals:
      - AGENTIC_SANDBOX_RUNTIME=kubernetes
      - AGENTIC_SANDBOX_KUBE_NAMESPACE=sandboxes
      - AGENTIC_SANDBOX_BIND=0.0.0.0
      - AGENTIC_SANDBOX_PUBLIC_HOST=agentic-sandbox.agentic-sandbox.svc
