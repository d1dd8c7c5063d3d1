package transcript

import (
	"cmp"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

type node struct {
	corev1.Node
	detail objects.Detail
	// requested is the sum of its pods' requests. The list of pods shows only CPU and memory.
	requested corev1.ResourceList
}

const timePattern = `\w{3}, +\d+ \w{3} \d{4} [\d:]+ [-+]\d{4}`

var (
	nodeCondition = regexp.MustCompile(`^(\w+) +(True|False|Unknown) +(` + timePattern + `) +(` + timePattern + `) *(\w*) *(.*)$`)
	nodePod       = regexp.MustCompile(`^(` + namePattern + `) +(` + namePattern + `) +(\S+) \(\d+%\) +\S+ \(\d+%\) +(\S+) \(\d+%\)`)
	nodeTotal     = regexp.MustCompile(`^([a-z][\w./-]*) +(\d\S*)(?: \(\d+%\))? +\d`)
	taintPattern  = regexp.MustCompile(`^(\w[\w./-]*)(?:=([^:\s]*))?:(NoSchedule|PreferNoSchedule|NoExecute)$`)
	// A quantity with a long exponent takes Kubernetes' parser minutes, and kubectl prints none.
	isQuantity = regexp.MustCompile(`^\d{1,20}(?:\.\d{1,9})?(?:[mkMGTP]|[KMGTP]i)?$`).MatchString
)

// isHeading reports whether a key is one of kubectl's own, rather than a label's or a resource's.
func isHeading(key string) bool { return key != "" && key[0] >= 'A' && key[0] <= 'Z' }

func setQuantity(list *corev1.ResourceList, name, text string) {
	if isQuantity(text) {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[corev1.ResourceName(name)] = resource.MustParse(text)
	}
}

func setLabel(labels *map[string]string, text string) {
	if key, value, found := strings.Cut(text, "="); found && !strings.ContainsAny(text, " \"") {
		if *labels == nil {
			*labels = map[string]string{}
		}
		(*labels)[key] = value
	}
}

func (t *Transcript) addNodeBlock(b block) {
	n := &node{detail: objects.Described}
	n.Name = cmp.Or(b.name, t.command.nameOf("Node"), objects.UnnamedNode)
	section := ""
	for _, line := range b.lines {
		key, value := field(line)
		if isHeading(key) && !nodeCondition.MatchString(line) {
			section, line = key, value
		}
		t.readNodeLine(n, section, line)
	}
	if len(n.Status.Conditions)+len(n.Spec.Taints)+len(n.Status.Allocatable) == 0 && b.name == "" {
		return
	}
	if b.value("Taints") == "" { // It was cut, or a filter dropped it.
		n.addImpliedTaints()
	}
	t.nodes, t.found = append(t.nodes, n), t.found+1
}

func (t *Transcript) readNodeLine(n *node, section, line string) {
	key, value := field(line)
	if c := nodeCondition.FindStringSubmatch(line); c != nil {
		n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{
			Type: corev1.NodeConditionType(c[1]), Status: corev1.ConditionStatus(c[2]), Reason: c[5], Message: c[6],
			LastHeartbeatTime: metav1.NewTime(t.time(c[3])), LastTransitionTime: metav1.NewTime(t.time(c[4])),
		})
		return
	}
	switch section {
	case "Labels":
		setLabel(&n.Labels, line)
	case "Annotations":
		if strings.Contains(key, "/") && !strings.HasPrefix(key, "nodevet.io/findings") { // Long values are cut.
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, key, "")
		}
	case "CreationTimestamp":
		n.CreationTimestamp = metav1.NewTime(t.time(line))
	case "RenewTime":
		t.time(line)
	case "Taints":
		if taint := taintPattern.FindStringSubmatch(line); taint != nil {
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: taint[1], Value: taint[2], Effect: corev1.TaintEffect(taint[3])})
		}
	case "Unschedulable":
		n.Spec.Unschedulable = n.Spec.Unschedulable || line == "true"
	case "Capacity":
		setQuantity(&n.Status.Capacity, key, value)
	case "Allocatable":
		setQuantity(&n.Status.Allocatable, key, value)
	case "Operating System":
		n.Status.NodeInfo.OperatingSystem = line
	case "Architecture":
		n.Status.NodeInfo.Architecture = line
	case "Kubelet Version":
		n.Status.NodeInfo.KubeletVersion = line
	case "Non-terminated Pods":
		if row := nodePod.FindStringSubmatch(line); row != nil {
			p := t.pod(row[1], row[2])
			p.node = n.Name
			setQuantity(&p.requests, "cpu", row[3])
			setQuantity(&p.requests, "memory", row[4])
		}
	case "Allocated resources":
		if total := nodeTotal.FindStringSubmatch(line); total != nil {
			setQuantity(&n.requested, total[1], total[2])
		}
	}
}

// addImpliedTaints adds those that Kubernetes always derives from a node's conditions.
func (n *node) addImpliedTaints() {
	implied := map[string]string{
		"ReadyFalse": corev1.TaintNodeNotReady, "ReadyUnknown": corev1.TaintNodeUnreachable, "MemoryPressureTrue": corev1.TaintNodeMemoryPressure,
		"DiskPressureTrue": corev1.TaintNodeDiskPressure, "PIDPressureTrue": corev1.TaintNodePIDPressure, "NetworkUnavailableTrue": corev1.TaintNodeNetworkUnavailable,
	}
	for _, c := range n.Status.Conditions {
		if key := implied[string(c.Type)+string(c.Status)]; key != "" {
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	if len(n.Spec.Taints) == 0 {
		n.detail = objects.StatusOnly
	}
}
