apiVersion: v1
kind: Service
metadata:
  name: oddwatch-redis
spec:
  selector: {app.kubernetes.io/name: oddwatch, app.kubernetes.io/component: redis}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: oddwatch-redis
spec:
  serviceName: oddwatch-redis
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: oddwatch, app.kubernetes.io/component: redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: oddwatch, app.kubernetes.io/component: redis}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: valkey/valkey:8.1-alpine
          # A write is on disk before it is acknowledged, and a full server refuses writes instead of dropping keys.
          # maxmemory is half of the container's, since rewriting the log forks the server.
          command: [valkey-server]
          args:
            - --dir
            - /data
            - --save
            - ""
            - --appendonly
            - "yes"
            - --appendfsync
            - always
            - --maxmemory
            - 4gb
            - --maxmemory-policy
            - noeviction
            - --zset-max-ziplist-entries
            - "8"
            - --requirepass
            - $(REDISCLI_AUTH)
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: oddwatch-redis, key: password}
          ports:
            - {name: redis, containerPort: 6379}
          # It listens while it loads its data, so a long load is not taken for death.
          livenessProbe:
            tcpSocket: {port: redis}
            failureThreshold: 6
          readinessProbe:
            exec:
              command: [sh, -c, valkey-cli ping | grep -q PONG]
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 500m, memory: 8Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: oddwatch-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: oddwatch, app.kubernetes.io/component: redis}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: oddwatch}
      ports:
        - {port: redis}
