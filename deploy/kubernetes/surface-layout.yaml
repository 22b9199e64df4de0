apiVersion: apps/v1
kind: Deployment
metadata:
  name: surface-layout
spec:
  selector:
    matchLabels:
      app: surface-layout
  template:
    metadata:
      labels:
        app: surface-layout
    spec:
      automountServiceAccountToken: false
      # The variables that Kubernetes makes for a Service of this name include SURFACE_LAYOUT_PORT=tcp://…
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: surface-layout
          image: surface-layout:0.5.1  # push the image to your registry and name it here
          ports:
            - name: http
              containerPort: 8000
          env:
            - name: SURFACE_LAYOUT_API_KEY
              valueFrom:
                secretKeyRef:
                  name: surface-layout
                  key: api-key
                  optional: true
          resources:
            requests:
              cpu: "2"
              memory: 1Gi
            limits:
              cpu: "2"  # also the number of workers
              memory: 4Gi
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: scratch
              mountPath: /tmp
          startupProbe:  # on another kind of processor than the builder's, the first start compiles
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 3
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
          lifecycle:
            preStop:  # keeps serving until the endpoint has been taken out
              exec:
                command: [sleep, "5"]
      volumes:
        - name: scratch
          emptyDir:
            sizeLimit: 64Mi
---
apiVersion: v1
kind: Service
metadata:
  name: surface-layout
spec:
  selector:
    app: surface-layout
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: surface-layout
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: surface-layout
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
