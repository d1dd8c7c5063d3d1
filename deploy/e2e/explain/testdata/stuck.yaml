# Pods that get a node and do not run. stuck_test.go has the answers.
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: correct-horse-7, nul: "correct-horse-7\0"}}
- apiVersion: v1
  kind: Pod
  metadata: {name: references}
  spec:
    containers:
    - name: c
      image: localhost/busybox:lab
      envFrom: [{configMapRef: {name: settings}}]
      env: [{name: P, valueFrom: {secretKeyRef: {name: db, key: pasword}}}]
      volumeMounts: [{name: v, mountPath: /v}]
    volumes: [{name: v, secret: {secretName: cert}}]
- {apiVersion: v1, kind: Pod, metadata: {name: nul}, spec: {containers: [{name: c, image: "localhost/busybox:lab", env: [{name: P, valueFrom: {secretKeyRef: {name: db, key: nul}}}]}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: unreachable}, spec: {containers: [{name: c, image: "127.0.0.1:9/app:1"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: never-pull}, spec: {containers: [{name: c, image: localhost/none, imagePullPolicy: Never}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: finishes}, spec: {containers: [{name: c, image: "localhost/busybox:lab", command: ["true"]}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: no-command}, spec: {containers: [{name: c, image: "localhost/busybox:lab", command: [serve]}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: millibytes}, spec: {containers: [{name: c, image: "localhost/busybox:lab", resources: {limits: {memory: 512m}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: sysctl}, spec: {securityContext: {sysctls: [{name: net.core.somaxconn, value: "9"}]}, containers: [{name: c, image: "localhost/busybox:lab"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: bad-sysctl}, spec: {securityContext: {sysctls: [{name: net.ipv4.ip_local_port_range, value: "9"}]}, containers: [{name: c, image: "localhost/busybox:lab"}]}}
- apiVersion: v1
  kind: Pod
  metadata: {name: hungry}
  spec: {containers: [{name: c, image: "localhost/busybox:lab", command: [sh, -c, "sleep 1; exec dd if=/dev/zero of=/dev/null bs=64M"], resources: {limits: {memory: 24Mi}}}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: probed}
  spec: {containers: [{name: c, image: "localhost/busybox:lab", livenessProbe: {httpGet: {port: 8080}, periodSeconds: 2, failureThreshold: 1}}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: init}
  spec:
    initContainers: [{name: migrate, image: "localhost/busybox:lab", command: [sh, -c, "exit 3"]}]
    containers: [{name: c, image: "localhost/busybox:lab"}]
- apiVersion: v1
  kind: Pod
  metadata: {name: csi}
  spec:
    containers: [{name: c, image: "localhost/busybox:lab", volumeMounts: [{name: v, mountPath: /v}]}]
    volumes: [{name: v, csi: {driver: disk.csi.example.com}}]
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: storage}
  spec:
    selector: {matchLabels: {app: storage}}
    template:
      metadata: {labels: {app: storage}}
      spec:
        containers: [{name: driver, image: localhost/driver, imagePullPolicy: Never}]
        volumes: [{name: socket, hostPath: {path: /var/lib/kubelet/plugins/disk.csi.example.com}}]
- apiVersion: batch/v1
  kind: Job
  metadata: {name: pinned}
  spec:
    backoffLimit: 0
    template: {spec: {nodeName: w1, restartPolicy: Never, containers: [{name: c, image: "localhost/busybox:lab", resources: {requests: {cpu: 999}}}]}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: evicted}
  spec:
    backoffLimit: 0
    template:
      spec:
        restartPolicy: Never
        terminationGracePeriodSeconds: 1
        containers: [{name: c, image: "localhost/busybox:lab", command: [sh, -c, "head -c 3000000 /dev/zero >/v/f; sleep 999"], volumeMounts: [{name: v, mountPath: /v}]}]
        volumes: [{name: v, emptyDir: {sizeLimit: 1Mi}}]
- {apiVersion: v1, kind: Pod, metadata: {name: too-big}, spec: {containers: [{name: c, image: "localhost/busybox:lab", resources: {requests: {memory: 900Gi}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: healthy}, spec: {containers: [{name: c, image: "localhost/busybox:lab"}]}}
