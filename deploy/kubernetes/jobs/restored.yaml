# Run with `kubectl create`, after a restore, while no core runs. Cores migrate by themselves otherwise.
apiVersion: batch/v1
kind: Job
metadata: { generateName: reach-restored- }
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      volumes: [{ name: ca, configMap: { name: reach-ca, optional: true } }]
      containers:
        - name: reach
          image: agent-reach:0.2.0
          command: [reach, migrate, --pause]
          envFrom: [secretRef: { name: reach-core }]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts: [{ name: ca, mountPath: /etc/reach, readOnly: true }]
