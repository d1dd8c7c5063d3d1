apiVersion: v2
name: nodevet
description: Says why a Kubernetes node is unwell or tainted, in its conditions and in Prometheus metrics
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.17.0-0"
keywords: [node, health, taints, monitoring, prometheus]
