package filter

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const mebibyte = 1 << 20

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// isExtended reports whether a resource comes from a device plugin or driver, rather than from the kubelet.
func isExtended(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

func inBytes(name corev1.ResourceName) bool {
	return name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || isHugePages(name)
}

func roundDown(name corev1.ResourceName, n int64) int64 {
	if inBytes(name) {
		return n - n%mebibyte
	}
	return n
}

// amount spells a quantity as a manifest would, so that it can be pasted into one.
func amount(name corev1.ResourceName, n int64) string {
	switch {
	case name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(n, resource.DecimalSI).String()
	case inBytes(name) && n >= mebibyte:
		return resource.NewQuantity(roundDown(name, n), resource.BinarySI).String()
	}
	return fmt.Sprint(n)
}

func resourceNoun(name corev1.ResourceName) string {
	if name == corev1.ResourceCPU {
		return "CPU"
	}
	return string(name)
}
