apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: agentic-sandbox
  namespace: agentic-sandbox
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      # The database and logs are small. Checkpoints and the files of stopped sandboxes are here too.
      storage: 50Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agentic-sandbox
  namespace: agentic-sandbox
spec:
  # A sandbox belongs to one server at a time. Its Pod goes on while the server is replaced.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: agentic-sandbox}
  template:
    metadata:
      labels: {app.kubernetes.io/name: agentic-sandbox}
    spec:
      serviceAccountName: agentic-sandbox
      # The Service's own AGENTIC_SANDBOX_PORT would be read as a setting.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: agentic-sandbox-server
          imagePullPolicy: IfNotPresent
          args: [serve]
          envFrom:
            - configMapRef: {name: agentic-sandbox}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/agentic-sandbox}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: agentic-sandbox}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: agentic-sandbox
  namespace: agentic-sandbox
spec:
  selector: {app.kubernetes.io/name: agentic-sandbox}
  ports:
    - {name: http, port: 8080, targetPort: http}
