apiVersion: apps/v1
kind: Deployment
metadata:
  name: bearingwatch
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: bearingwatch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bearingwatch}
    spec:
      # Otherwise the Service below would set BEARINGWATCH_PORT to tcp://..., and `serve` would refuse to start.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: bearingwatch}
      containers:
        - name: bearingwatch
          image: bearingwatch
          ports:
            - {name: http, containerPort: 8000}
          envFrom:
            - configMapRef: {name: bearingwatch}
            - secretRef: {name: bearingwatch}
          env:
            # Named one by one, so that a pod does not start without them.
            - name: BEARINGWATCH_API_KEY
              valueFrom:
                secretKeyRef: {name: bearingwatch, key: BEARINGWATCH_API_KEY}
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: bearingwatch, key: REDIS_PASSWORD}
            - name: BEARINGWATCH_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@bearingwatch-redis:6379
          # A worker or the MQTT bridge takes about 150 MB, and the learner 600 MB. The limit allows for full queues.
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          # A restart does not mend Redis, so only readiness asks for it.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
          lifecycle:
            # Requests keep coming until every node has learned that the pod is going.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: bearingwatch
spec:
  selector: {app.kubernetes.io/name: bearingwatch}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# Each replica has counters of its own, so Prometheus must find them all, the unready too.
apiVersion: v1
kind: Service
metadata:
  name: bearingwatch-replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: bearingwatch}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bearingwatch
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: bearingwatch}
