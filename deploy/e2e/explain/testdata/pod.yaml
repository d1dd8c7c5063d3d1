apiVersion: v1
kind: Pod
metadata:
  namespace: default
  creationTimestamp: "2026-03-09T06:41:40Z"
  labels: {app.kubernetes.io/name: web, app.kubernetes.io/instance: shop, pod-template-hash: 5d9c7b8f4}
  annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-5d9c7b8f4, uid: b0c401d0-91a6-4378-8c45-9372f4db87c2, controller: true}
spec:
  containers:
  - name: web
    image: registry.example.com/web:1.4.2
    env:
    - {name: LOG_LEVEL, value: info}
    - {name: DATABASE_HOST, value: db.shop.svc.cluster.local}
    - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    ports: [{name: http, containerPort: 8080, protocol: TCP}]
    readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 10}
    resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 256Mi}}
    volumeMounts: [{name: config, mountPath: /etc/web, readOnly: true}]
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  volumes: [{name: config, configMap: {name: web, defaultMode: 420}}]
status:
  phase: Running
  conditions:
  - {type: Initialized, status: "True", lastTransitionTime: "2026-03-09T06:41:40Z"}
  - {type: Ready, status: "True", lastTransitionTime: "2026-03-09T06:41:40Z"}
  - {type: ContainersReady, status: "True", lastTransitionTime: "2026-03-09T06:41:40Z"}
  - {type: PodScheduled, status: "True", lastTransitionTime: "2026-03-09T06:41:40Z"}
  containerStatuses:
  - name: web
    containerID: containerd://b0c401d091a623788c459372f4db87c2d1325998a1099afd65462fb378f4e66a
    image: registry.example.com/web:1.4.2
    imageID: registry.example.com/web@sha256:b97d7924899c55707401486b1f6af63b4e835b9e1843ac8d3d9caa2255f8b402
    ready: true
    restartCount: 0
    state: {running: {startedAt: "2026-03-09T06:41:40Z"}}
  hostIP: 10.20.17.10
  podIP: 10.244.1.7
  qosClass: Burstable
