# Rendered from deploy/chart by `make manifest`. Change the chart, not this file.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: nodevet-witness
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
description: On a full node nodevet's witness waits, and takes no other pod's place.
value: 1000000
preemptionPolicy: Never
---
apiVersion: v1
kind: Namespace
metadata:
  name: nodevet
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
---
# It selects no peers, since every node would then have to track every witness. A witness answers only signed packets.
# Policies see a Service's endpoints, whose ports differ between clusters, so all egress is allowed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nodevet-witness
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
  namespace: nodevet
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: nodevet
      app.kubernetes.io/component: witness
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{protocol: UDP, port: 20261}]
  egress:
    - {}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: nodevet
  namespace: nodevet
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
spec:
  hard:
    pods: 100k
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodevet
  namespace: nodevet
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: nodevet
  namespace: nodevet
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
data:
  config.yaml: |
    apiVersion: nodevet/v1
    kind: Config
---
# Agents tell a node here that they cannot reach it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nodevet-witness
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
  namespace: nodevet
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodevet
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodevet
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodevet}
subjects:
  - {kind: ServiceAccount, name: nodevet, namespace: nodevet}
---
# Events about Nodes live in the default namespace. A patch raises the count of one that repeats.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodevet
  namespace: default
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
rules:
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
# For the agents. The witnesses have no token.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodevet-witness
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
  namespace: nodevet
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [nodevet-witness], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodevet
  namespace: default
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodevet}
subjects:
  - {kind: ServiceAccount, name: nodevet, namespace: nodevet}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodevet-witness
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
  namespace: nodevet
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodevet-witness}
subjects:
  - {kind: ServiceAccount, name: nodevet, namespace: nodevet}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodevet
  namespace: nodevet
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodevet
      app.kubernetes.io/component: agent
      nodevet.io/os: linux
  minReadySeconds: 10
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 25%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodevet
        app.kubernetes.io/component: agent
        nodevet.io/os: linux
      annotations:
        checksum/config: 0c75c0370d26b44a192791a3c01fc21dd42d241a2636d291ba192bbbf95107d0
    spec:
      serviceAccountName: nodevet
      priorityClassName: system-node-critical
      hostNetwork: true
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: eks.amazonaws.com/compute-type
                operator: NotIn
                values:
                - fargate
              - key: type
                operator: NotIn
                values:
                - virtual-kubelet
      tolerations:
        - operator: Exists
      hostPID: true
      containers:
        - name: nodevet
          imagePullPolicy: IfNotPresent
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
            - {name: STATE_DIRECTORY, value: /var/lib/nodevet}
          ports:
            - {name: metrics, containerPort: 20260, protocol: TCP}
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            limits:
              memory: 128Mi
            requests:
              cpu: 10m
              memory: 48Mi
          args:
            - agent
            - --listen=:20260
            - --config=/etc/nodevet/config.yaml
            - --host-root=/host
            - --witness-namespace=nodevet
          image: nodevet:0.3.0
          securityContext:
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: ["DAC_READ_SEARCH","NET_ADMIN","SYS_PTRACE","SYSLOG"]
            seccompProfile:
              type: RuntimeDefault
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - {name: config, mountPath: /etc/nodevet, readOnly: true}
            - {name: state, mountPath: /var/lib/nodevet}
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
      volumes:
        - name: state
          emptyDir: {}
        - name: config
          configMap: {name: nodevet}
        - name: host
          hostPath: {path: /, type: Directory}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodevet-windows
  namespace: nodevet
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodevet
      app.kubernetes.io/component: agent
      nodevet.io/os: windows
  minReadySeconds: 10
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 25%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodevet
        app.kubernetes.io/component: agent
        nodevet.io/os: windows
      annotations:
        checksum/config: 0c75c0370d26b44a192791a3c01fc21dd42d241a2636d291ba192bbbf95107d0
    spec:
      serviceAccountName: nodevet
      priorityClassName: system-node-critical
      hostNetwork: true
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      nodeSelector:
        kubernetes.io/os: windows
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: eks.amazonaws.com/compute-type
                operator: NotIn
                values:
                - fargate
              - key: type
                operator: NotIn
                values:
                - virtual-kubelet
      tolerations:
        - operator: Exists
      securityContext:
        windowsOptions:
          hostProcess: true
          runAsUserName: 'NT AUTHORITY\SYSTEM'
      containers:
        - name: nodevet
          imagePullPolicy: IfNotPresent
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
            - {name: STATE_DIRECTORY, value: /var/lib/nodevet}
          ports:
            - {name: metrics, containerPort: 20260, protocol: TCP}
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            limits:
              memory: 128Mi
            requests:
              cpu: 10m
              memory: 48Mi
          args:
            - agent
            - --listen=:20260
            - --config=%CONTAINER_SANDBOX_MOUNT_POINT%/etc/nodevet/config.yaml
          image: nodevet:0.3.0-windows
          volumeMounts:
            - {name: config, mountPath: /etc/nodevet, readOnly: true}
            - {name: state, mountPath: /var/lib/nodevet}
      volumes:
        - name: state
          emptyDir: {}
        - name: config
          configMap: {name: nodevet}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodevet-witness
  namespace: nodevet
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodevet
      app.kubernetes.io/component: witness
      nodevet.io/witness-os: linux
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      # A witness may wait for ever on a full node, so this is generous.
      maxUnavailable: 50%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodevet
        app.kubernetes.io/component: witness
        nodevet.io/witness-os: linux
        # A service mesh would answer in the network's place.
        sidecar.istio.io/inject: "false"
        istio.io/dataplane-mode: none
        kuma.io/sidecar-injection: disabled
      annotations:
        linkerd.io/inject: disabled
        consul.hashicorp.com/connect-inject: "false"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      priorityClassName: nodevet-witness
      terminationGracePeriodSeconds: 5
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: eks.amazonaws.com/compute-type
                operator: NotIn
                values:
                - fargate
              - key: type
                operator: NotIn
                values:
                - virtual-kubelet
      tolerations:
        - operator: Exists
      containers:
        - name: witness
          image: nodevet:0.3.0
          imagePullPolicy: IfNotPresent
          command: [/nodevet-witness]
          env:
            - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            # One huge page would double its memory.
            - {name: GODEBUG, value: disablethp=1}
          resources:
            limits:
              memory: 32Mi
            requests:
              cpu: 5m
              memory: 8Mi
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: run, mountPath: /run}
      volumes:
        # It holds the socket by which the node's agent asks for tests.
        - {name: run, emptyDir: {}}
---
# RBAC cannot name "the pod's own Node", and a status write can change almost all of a Node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodevet
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [events]}
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:nodevet:nodevet'
  variables:
    - name: ownNode
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
    # A condition that an agent has written stays its own: an older release's agents write it until they are replaced,
    # and the new ones remove it. An Update, unlike an Apply, takes over only the fields that it was allowed to change.
    - name: written
      expression: >-
        dyn(oldObject).metadata.?managedFields.orValue([]).filter(m, m.?manager == optional.of('nodevet') && m.operation == 'Update')
        .map(m, m.?fieldsV1[?'f:status'][?'f:conditions'].orValue({}))
    - name: ownConditions
      expression: >-
        ['HostMemoryProblem', 'HostDiskProblem', 'HostPIDProblem', 'HostRuntimeProblem', 'HostKubeletProblem', 'HostPreconditionProblem', 'HostKernelProblem', 'HostStarvationProblem', 'HostControlPlaneProblem', 'HostHardwareProblem', 'HostNetworkProblem', 'HostPodNetworkProblem', 'HostRebootUnsafe', 'HostUnfit', 'SystemTainted'] +
        dyn(oldObject).status.?conditions.orValue([]).map(c, string(c.type)).filter(t, variables.written.exists(keys, 'k:{"type":"' + t + '"}' in keys))
    - name: isEvent
      expression: request.resource.resource == 'events'
    # Each rule below looks both ways, so that it refuses a removal as well as an addition.
    - name: pairs
      expression: "variables.isEvent ? [] : [[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]]"
  validations:
    - message: a nodevet agent may write only about its own Node
      reason: Forbidden
      expression: >-
        variables.isEvent
        ? dyn(object).involvedObject.?kind.orValue('') == 'Node' && dyn(object).involvedObject.?name == optional.of(variables.ownNode)
        : object.metadata.name == variables.ownNode
    - message: a nodevet agent may change only its own Events
      reason: Forbidden
      expression: >-
        !variables.isEvent || oldObject == null ||
        optional.of('nodevet') in [dyn(oldObject).?source.?component, dyn(oldObject).?reportingComponent] &&
        dyn(oldObject).involvedObject == dyn(object).involvedObject
    - message: a nodevet agent may change only its own conditions
      reason: Forbidden
      expression: >-
        variables.isEvent ||
        dyn(object).status.?conditions.orValue([]).filter(c, !(c.type in variables.ownConditions)) ==
        dyn(oldObject).status.?conditions.orValue([]).filter(c, !(c.type in variables.ownConditions))
    - message: a nodevet agent may change only its own annotation
      reason: Forbidden
      expression: >-
        variables.pairs.all(p, p[0].metadata.?annotations.orValue({}).all(key,
        key == 'nodevet.io/findings' || p[1].metadata.?annotations[?key] == p[0].metadata.annotations[?key]))
    - message: a nodevet agent may not change a Node's labels or other metadata
      reason: Forbidden
      expression: >-
        variables.pairs.all(p, p[0].metadata.all(key,
        key in ['annotations', 'managedFields', 'resourceVersion'] || p[1].metadata[?key] == p[0].metadata[?key]))
    - message: a nodevet agent may not change a Node's spec or the rest of its status
      reason: Forbidden
      expression: >-
        variables.pairs.all(p, p[0].spec == p[1].spec && p[0].status.all(key,
        key == 'conditions' || p[1].status[?key] == p[0].status[?key]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodevet
  labels:
    app.kubernetes.io/name: nodevet
    app.kubernetes.io/version: "0.3.0"
spec:
  policyName: nodevet
  validationActions: [Deny]
