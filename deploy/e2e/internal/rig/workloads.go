//go:build e2e && linux

package rig

import (
	"fmt"

	"nodevet/deploy/e2e/internal/lab"
)

// DiskHog is the Deployment default/cart, which fills a node's disk again each time that it is evicted.
func DiskHog(node string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec:
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      nodeSelector: {kubernetes.io/hostname: %s}
      terminationGracePeriodSeconds: 1
      volumes: [{name: cache, emptyDir: {}}]
      containers:
        - name: c
          image: %s
          command: [sh, -c, "fallocate -l $(($(df -k /cache | awk 'END {print $4}') - 12000))K /cache/blob; sleep 9999"]
          volumeMounts: [{name: cache, mountPath: /cache}]
`, node, lab.Busybox)
}
