# Keeps pods off a new node until nodevet has checked it. A node opts in with two flags of its kubelet:
#   --node-labels=nodevet.io/gate-until-fit=true --register-with-taints=readiness.k8s.io/nodevet-gate=:NoSchedule
# Give both: without the label nothing lifts the taint, and without the taint a pod can get there first.
# The limit: it acts on each node once, and never again after HostUnfit has been False there.
apiVersion: readiness.node.x-k8s.io/v1alpha1
kind: NodeReadinessRule
metadata:
  name: nodevet-gate
spec:
  enforcementMode: bootstrap-only
  conditions:
    - {type: HostUnfit, requiredStatus: "False"}
  taint: {key: readiness.k8s.io/nodevet-gate, effect: NoSchedule}
  nodeSelector:
    matchLabels:
      nodevet.io/gate-until-fit: "true"
---
# Keeps new pods off a node while it is unfit. It evicts nothing.
# The limit: this controller cannot count nodes, so it acts only on those that you label. Label no more than you can spare.
apiVersion: readiness.node.x-k8s.io/v1alpha1
kind: NodeReadinessRule
metadata:
  name: nodevet-unfit
spec:
  enforcementMode: continuous
  conditions:
    # Without defaultStatus, removing nodevet would taint every labelled node.
    - {type: HostUnfit, requiredStatus: "False", defaultStatus: "False"}
  taint: {key: readiness.k8s.io/nodevet-unfit, effect: NoSchedule}
  nodeSelector:
    matchLabels:
      nodevet.io/taint-when-unfit: "true"
