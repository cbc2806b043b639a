# The fulfillment template, on a PostgreSQL and a RabbitMQ that you provide.
# Each Deployment waits for the Secret of its own name: see docs/how-to/operations.md.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: reach-core }
    spec:
      replicas: 2
      selector: { matchLabels: { app: reach-core } }
      template:
        metadata: { labels: { app: reach-core } }
        spec:
          <<: &pod
            automountServiceAccountToken: false
            enableServiceLinks: false
            terminationGracePeriodSeconds: 40
            securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
            volumes:
              - { name: tmp, emptyDir: {} }
              - { name: ca, configMap: { name: reach-ca, optional: true } }
          containers:
            - <<: &container
                name: reach
                image: agent-reach:0.2.0
                resources: { requests: { cpu: 250m, memory: 256Mi }, limits: { memory: 2Gi } }
                securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities: { drop: [ALL] }
                volumeMounts:
                  - { name: tmp, mountPath: /tmp }
                  - { name: ca, mountPath: /etc/reach, readOnly: true }
                # Not liveness: it also fails in an outage, which a restart would not mend.
                readinessProbe:
                  exec:
                    command: [sh, -c, "find /tmp/healthy -newermt '10 seconds ago' | grep -q ."]
              command: [reach, core]
              envFrom: [secretRef: { name: reach-core }]

  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: { name: reach-core }
    spec:
      maxUnavailable: 1
      selector: { matchLabels: { app: reach-core } }

  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: reach-server }
    spec:
      selector: { matchLabels: { app: reach-server } }
      template:
        metadata: { labels: { app: reach-server } }
        spec:
          <<: *pod
          containers:
            - <<: *container
              command: [reach, serve, --host, 0.0.0.0, --port, "8000"]
              envFrom: [secretRef: { name: reach-server }]
              ports: [{ name: http, containerPort: 8000 }]
              readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 3 }
              livenessProbe: { httpGet: { path: /healthz, port: http }, initialDelaySeconds: 30 }

  - apiVersion: v1
    kind: Service
    metadata: { name: reach-server }
    spec:
      selector: { app: reach-server }
      ports: [{ name: http, port: 8000, targetPort: http }]

  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: reach-parser }
    spec:
      selector: { matchLabels: { app: reach-parser } }
      template:
        metadata: { labels: { app: reach-parser } }
        spec:
          <<: *pod
          containers:
            - <<: *container
              command: [reach, agent, run, "reach_fulfillment.agents.parser:agent"]
              envFrom: [secretRef: { name: reach-parser }]
              env: [{ name: TZ, value: Europe/London }]

  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: reach-fulfillment }
    spec:
      selector: { matchLabels: { app: reach-fulfillment } }
      template:
        metadata: { labels: { app: reach-fulfillment } }
        spec:
          <<: *pod
          containers:
            - <<: *container
              command: [reach, agent, run, "reach_fulfillment.agents.fulfillment:agent"]
              envFrom: [secretRef: { name: reach-fulfillment }]

  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: reach-exceptions }
    spec:
      selector: { matchLabels: { app: reach-exceptions } }
      template:
        metadata: { labels: { app: reach-exceptions } }
        spec:
          <<: *pod
          containers:
            - <<: *container
              command: [reach, agent, run, "reach_fulfillment.agents.exceptions:agent"]
              envFrom: [secretRef: { name: reach-exceptions }]
