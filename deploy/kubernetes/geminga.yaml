# Three nodes that take tokens. Name your own image below, and first make the Secret
# geminga, with the keys cluster-secret and token-secret. See docs/install.md.

# Gives each node its name.
apiVersion: v1
kind: Service
metadata:
  name: geminga-nodes
spec:
  clusterIP: None
  # No founder is ready until it has reached the others.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: geminga}
  ports:
    - {name: routes, port: 7650}
    - {name: actors, port: 7651}
---
# Where clients begin.
apiVersion: v1
kind: Service
metadata:
  name: geminga
spec:
  selector: {app.kubernetes.io/name: geminga}
  ports:
    - {name: pulsar, port: 6650}
    - {name: http, port: 8080}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: geminga
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: geminga}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: geminga
spec:
  serviceName: geminga-nodes
  replicas: 3
  # Founders wait for each other, and so does a majority after a full stop.
  podManagementPolicy: Parallel
  # Time for a restarted node to catch up before an update stops the next.
  minReadySeconds: 30
  selector:
    matchLabels: {app.kubernetes.io/name: geminga}
  template:
    metadata:
      labels: {app.kubernetes.io/name: geminga}
    spec:
      # Handing bundles over takes up to 20 s, and closing clients up to 20 s more.
      terminationGracePeriodSeconds: 60
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: {app.kubernetes.io/name: geminga}
      containers:
        - name: geminga
          image: registry.example.com/geminga:devel
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: DOMAIN
              value: $(NAMESPACE).svc.cluster.local
            - name: GEMINGA_NODE_NAME
              value: $(POD)
            - name: GEMINGA_NODE_MEMORY
              value: 1GiB
            - name: GEMINGA_LISTEN_ADVERTISE
              value: $(POD).geminga-nodes.$(DOMAIN)
            - name: GEMINGA_LISTEN_ALLOWED_HOSTS
              value: geminga,geminga.$(NAMESPACE),geminga.$(NAMESPACE).svc,geminga.$(DOMAIN)
            - name: GEMINGA_CLUSTER_PEERS
              value: geminga-0.geminga-nodes.$(DOMAIN):7650,geminga-1.geminga-nodes.$(DOMAIN):7650,geminga-2.geminga-nodes.$(DOMAIN):7650
            - name: GEMINGA_CLUSTER_SECRET_FILE
              value: /etc/geminga/cluster-secret
            - name: GEMINGA_AUTH_TOKEN_SECRET_FILE
              value: /etc/geminga/token-secret
            - name: GEMINGA_AUTH_SUPERUSERS
              value: admin
          ports:
            - {name: pulsar, containerPort: 6650}
            - {name: http, containerPort: 8080}
            - {name: routes, containerPort: 7650}
            - {name: actors, containerPort: 7651}
          # The port opens once the journal has been recovered.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/geminga}
            - {name: secrets, mountPath: /etc/geminga, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: geminga, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
