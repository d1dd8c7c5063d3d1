package placement

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	linux       = string(corev1.Linux)
	windows     = string(corev1.Windows)
	betaOSLabel = "beta.kubernetes.io/os"
)

// statedOS is the operating system that the pod shows it needs, or empty. The scheduler goes by
// labels alone, so it will put a Windows pod on Linux; a fix must not.
func statedOS(spec *corev1.PodSpec) string {
	if spec.OS != nil {
		return string(spec.OS.Name)
	}
	if os := strings.ToLower(cmp.Or(spec.NodeSelector[corev1.LabelOSStable], spec.NodeSelector[betaOSLabel])); os == linux || os == windows {
		return os
	}
	if os := affinityOS(requiredTerms(spec)); os != "" {
		return os
	}
	if spec.NodeSelector[corev1.LabelWindowsBuild] != "" || hasWindowsOptions(spec.SecurityContext) ||
		slices.ContainsFunc(spec.Containers, windowsContainer) {
		return windows
	}
	return ""
}

// hasWindowsOptions ignores the empty block that charts and forms leave in Linux pods.
func hasWindowsOptions(security *corev1.PodSecurityContext) bool {
	return security != nil && security.WindowsOptions != nil && *security.WindowsOptions != corev1.WindowsSecurityContextOptions{}
}

// affinityOS is the operating system that every term asks for, if there is one.
func affinityOS(terms []corev1.NodeSelectorTerm) string {
	var asked []string
	for _, term := range terms {
		os := ""
		for _, rule := range term.MatchExpressions {
			if rule.Key != corev1.LabelOSStable && rule.Key != betaOSLabel || len(rule.Values) != 1 {
				continue
			}
			if value := strings.ToLower(rule.Values[0]); rule.Operator == corev1.NodeSelectorOpIn {
				os = value
			} else if rule.Operator == corev1.NodeSelectorOpNotIn {
				os = map[string]string{linux: windows, windows: linux}[value]
			}
		}
		asked = append(asked, os)
	}
	if asked = slices.Compact(asked); len(asked) == 1 && (asked[0] == linux || asked[0] == windows) {
		return asked[0]
	}
	return ""
}

func windowsContainer(c corev1.Container) bool {
	return slices.ContainsFunc([]string{"nanoserver", "servercore", "mcr.microsoft.com/windows", "ltsc20"},
		func(mark string) bool { return strings.Contains(c.Image, mark) })
}

// settleOS takes a pod that states nothing for a Linux pod, unless it is aimed at Windows nodes.
func (q *inquiry) settleOS() {
	if q.os == "" {
		q.os, q.osAssumed = linux, true
		selected := q.where(func(c *candidate) bool { return c.selected })
		onlyWindows := len(selected) > 0 && len(selected) < len(q.candidates) &&
			!slices.ContainsFunc(selected, func(c *candidate) bool { return osOf(c.Node) != windows })
		accepts := func(os string) bool {
			return slices.ContainsFunc(q.pod.Spec.Tolerations, func(t corev1.Toleration) bool { return strings.EqualFold(t.Value, os) })
		}
		if onlyWindows || accepts(windows) && !accepts(linux) {
			q.os = windows
		}
	}
	for _, c := range q.candidates {
		c.runs = cmp.Or(osOf(c.Node), q.os) == q.os
	}
}

func osOf(node *corev1.Node) string {
	return cmp.Or(node.Labels[corev1.LabelOSStable], node.Labels[betaOSLabel], node.Status.NodeInfo.OperatingSystem)
}

func osName(os string) string {
	return cmp.Or(map[string]string{linux: "Linux", windows: "Windows"}[os], os)
}
