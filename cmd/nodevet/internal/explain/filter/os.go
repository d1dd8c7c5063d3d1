package filter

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

// windowsContainer goes by whole words of the image's name, so that observercore is not servercore.
func windowsContainer(c corev1.Container) bool {
	parts := strings.FieldsFunc(c.Image, func(r rune) bool { return strings.ContainsRune("/:@-_.", r) })
	return strings.HasPrefix(c.Image, "mcr.microsoft.com/windows") || slices.ContainsFunc(parts, func(part string) bool {
		return part == "nanoserver" || part == "servercore" || part == "windowsservercore" || strings.HasPrefix(part, "ltsc20")
	})
}

// settleOS takes a pod that states nothing for a Linux pod, unless it is aimed at Windows nodes.
func (c *Cycle) settleOS() {
	if c.Pod.OS == "" {
		c.Pod.OS, c.Pod.OSAssumed = linux, true
		selected := c.Where(func(n *Candidate) bool { return n.Selected })
		onlyWindows := len(selected) > 0 && len(selected) < len(c.Candidates) &&
			!slices.ContainsFunc(selected, func(n *Candidate) bool { return n.OS() != windows })
		accepts := func(os string) bool {
			return slices.ContainsFunc(c.Pod.Spec.Tolerations, func(t corev1.Toleration) bool { return strings.EqualFold(t.Value, os) })
		}
		if onlyWindows || accepts(windows) && !accepts(linux) {
			c.Pod.OS = windows
		}
	}
	for _, node := range c.Candidates {
		node.RunsOS = cmp.Or(node.OS(), c.Pod.OS) == c.Pod.OS
	}
}

// OS is the node's operating system, or empty if it does not say.
func (n *Node) OS() string {
	return cmp.Or(n.Labels[corev1.LabelOSStable], n.Labels[betaOSLabel], n.Status.NodeInfo.OperatingSystem)
}

// OSName spells an operating system as a sentence does.
func OSName(os string) string {
	return cmp.Or(map[string]string{linux: "Linux", windows: "Windows"}[os], os)
}
