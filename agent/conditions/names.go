package conditions

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"nodevet/probes/words"
)

// Unfit is the roll-up for gating and repair tools.
const Unfit corev1.NodeConditionType = "HostUnfit"

// DefaultChoice stands, in the user's choice of conditions, for the failures that a repair could end.
const DefaultChoice = "default"

// Tainted is True while the Node has a taint that reports a fault.
const Tainted corev1.NodeConditionType = "SystemTainted"

// Types lists the conditions that every agent writes.
func Types() []corev1.NodeConditionType {
	var types []corev1.NodeConditionType
	for _, entry := range Table() {
		types = append(types, entry.Type)
	}
	return append(types, Unfit, Tainted)
}

// CheckCustom refuses a name that a condition of the user's own cannot have.
func CheckCustom(name string) error {
	same := func(kind corev1.NodeConditionType) bool { return strings.EqualFold(string(kind), name) }
	domain, _, _ := strings.Cut(name, "/")
	under := func(owner string) bool { return strings.HasSuffix("."+domain, "."+owner) }
	ofKubernetes := []corev1.NodeConditionType{
		corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable, "OutOfDisk",
	}
	switch {
	case len(validation.IsQualifiedName(name)) > 0:
		return fmt.Errorf("the condition %q must be one word of at most 63 letters and digits, such as GPUProblem", words.Clip(name, 100))
	case slices.ContainsFunc(ofKubernetes, same), under("kubernetes.io"), under("k8s.io"):
		return fmt.Errorf("the condition %s belongs to Kubernetes: choose another name", name)
	case slices.ContainsFunc(Types(), same), under("nodevet.io"), same(DefaultChoice):
		return fmt.Errorf("the condition %s belongs to nodevet: choose another name", name)
	}
	return nil
}
