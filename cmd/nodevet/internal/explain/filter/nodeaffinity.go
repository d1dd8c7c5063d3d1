package filter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// The kinds of reason by which a pod rules a node out itself.
const (
	KindNodeSelector Kind = "nodeSelector"
	KindNodeAffinity Kind = "nodeAffinity"
	KindNodeName     Kind = "nodeName"
)

// The annotations by which a namespace adds to its pods' node selectors.
const (
	openShiftSelector = "openshift.io/node-selector"
	pluginSelector    = "scheduler.alpha.kubernetes.io/node-selector"
)

func nodeAffinity(c *Cycle) check {
	p := c.Pod
	keys := slices.Sorted(maps.Keys(p.Spec.NodeSelector))
	return func(node *Candidate, _ []*objects.Tenant, result *Result) {
		if node.Selected {
			return
		}
		if pinned := p.PinnedTo(); pinned != "" && pinned != node.Name {
			result.add(&nodeNameMismatch{Cause{Kind: KindNodeName, Key: "spec.nodeName", Effort: EffortRelabel}})
		}
		for _, key := range keys {
			if value, found := node.Labels[key]; !found || value != p.Spec.NodeSelector[key] {
				result.add(c.unmet(KindNodeSelector, node, requirement(key, p.Spec.NodeSelector[key])))
			}
		}
		if p.nodeAffinity == nil || matches(p.nodeAffinity.whole, node.Node.Node) {
			return
		}
		broken := p.nodeAffinity.broken(node.Node.Node)
		for _, r := range broken {
			result.add(c.unmet(KindNodeAffinity, node, r.NodeSelectorRequirement))
		}
		if len(broken) == 0 {
			result.add(&emptyTerms{Cause{Kind: KindNodeAffinity, Effort: EffortRelabel}})
		}
	}
}

func requirement(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

type nodeNameMismatch struct{ Cause }

func (*nodeNameMismatch) Explain(c *Cycle, _ *Candidate) Wording {
	pinned := c.Pod.PinnedTo()
	return Wording{Brief: "its nodeName", Message: "the pod's nodeName is " + pinned, Predicate: "is not " + pinned, Remedies: advise("correct or drop spec.nodeName")}
}

type emptyTerms struct{ Cause }

func (*emptyTerms) Explain(*Cycle, *Candidate) Wording {
	return Wording{
		Brief: "its node affinity", Message: "the node affinity has only empty terms, which match no node",
		Predicate: "cannot match its empty terms", Remedies: advise("fill in or drop the required node affinity"),
	}
}

// unmetLabel is one rule of a selector or affinity that a node fails.
type unmetLabel struct {
	Cause
	rule corev1.NodeSelectorRequirement
	// meant is the node's label that the rule was most likely meant to match, or empty.
	meant string
}

func (c *Cycle) unmet(kind Kind, node *Candidate, rule corev1.NodeSelectorRequirement) *unmetLabel {
	r := &unmetLabel{Cause: Cause{Kind: kind, Key: rule.Key, Effort: EffortRelabel + 1}, rule: rule}
	if c.selectsAny {
		return r
	}
	_, labelled := node.Labels[rule.Key]
	if key, found := likelyTypo(node.Node.Node, rule); found {
		r.Effort, r.meant = EffortTypo, key
	} else if _, ok := assignableValue(rule); ok && !labelled {
		r.Effort = EffortRelabel
	} else if strings.HasSuffix(rule.Key, corev1.LabelOSStable) || strings.HasSuffix(rule.Key, corev1.LabelArchStable) || rule.Key == corev1.LabelWindowsBuild {
		r.Effort, r.Final = EffortNewMachine, true
	}
	return r
}

func (r *unmetLabel) Explain(c *Cycle, node *Candidate) Wording {
	source, wanted := map[Kind]string{KindNodeSelector: "node selector", KindNodeAffinity: "node affinity"}[r.Kind], wants(r.rule)
	value, labelled := node.Labels[r.Key]
	has := "has no such label"
	switch {
	case r.meant != "":
		has = "has " + label(r.meant, node.Labels[r.meant])
	case r.Key == metav1.ObjectNameField:
		has = "has another name"
	case labelled:
		has = "has " + label(r.Key, value)
	}
	w := Wording{
		Brief: "its " + source, Message: fmt.Sprintf("the %s asks for %s, and the node %s", source, wanted, has),
		Predicate: fmt.Sprintf("%s, where the pod asks for %s", has, wanted), Remedies: r.remedies(c, node, source),
	}
	if r.meant != "" {
		w.NearMiss = w.Message
	} else if !labelled {
		w.Predicate = "lacks " + wanted
	}
	if from, remedies := r.origin(c, node); from != "" {
		w.Brief = "a node selector from " + from
		w.Message += " (the selector comes from " + from + ")"
		w.Predicate += ", which " + from + " adds to the pod's node selector"
		if !c.selectsAny {
			w.Remedies = remedies
		}
	}
	return w
}

func (r *unmetLabel) remedies(c *Cycle, node *Candidate, source string) []kubectl.Step {
	byName := (r.Key == metav1.ObjectNameField || r.Key == corev1.LabelHostname) && r.rule.Operator == corev1.NodeSelectorOpIn
	switch {
	case c.selectsAny:
		return advise("none: the pod asks for other nodes")
	case r.meant != "":
		text := fmt.Sprintf("correct the pod's %s to %s", source, label(r.meant, node.Labels[r.meant]))
		if r.Kind == KindNodeSelector {
			return []kubectl.Step{c.Pod.Target.Reselect(text, r.Key, r.meant, node.Labels[r.meant])}
		}
		return []kubectl.Step{c.Pod.Target.Edit(text)}
	case byName && !c.hasHost(r.rule.Values):
		return advise("the pod is tied to %s, which is not among the nodes: bring that node back, or change the pod's %s", few(r.rule.Values), source)
	case r.Effort == EffortRelabel:
		return []kubectl.Step{r.labelNode(node, fmt.Sprintf("if it is the kind of node that the pod's %s means (otherwise add such a node, or drop that rule)", source))}
	case r.Final:
		return advise("add a node with %s, which the pod's images need", wants(r.rule))
	}
	return advise("add a node with %s, or change the pod's %s if it need not be so strict", wants(r.rule), source)
}

func (r *unmetLabel) labelNode(node *Candidate, proviso string) kubectl.Step {
	value, _ := assignableValue(r.rule)
	step := run("label "+node.Name+", "+proviso, kubectl.Command("", "label", "node", node.Name, r.Key+"="+value))
	if pool := node.Pool(); pool != "" {
		step.Text += "; set the label in its " + pool + " too, so that new nodes have it"
	}
	return step
}

// origin names what put a key into the node selector, if the pod's author did not, and says how to change it there.
func (r *unmetLabel) origin(c *Cycle, node *Candidate) (string, []kubectl.Step) {
	p := c.Pod
	if r.Kind != KindNodeSelector {
		return "", nil
	}
	has := func(selector map[string]string) bool {
		_, found := selector[r.Key]
		return found
	}
	if class := p.runtimeClass; class != nil && class.Scheduling != nil && has(class.Scheduling.NodeSelector) {
		remedies := []kubectl.Step{p.Target.Recreate(
			fmt.Sprintf("take %s out of the node selector of RuntimeClass %s, if the nodes that this leaves all have its runtime", r.Key, class.Name),
			kubectl.Patch("", "runtimeclass/"+class.Name, kubectl.Remove("/scheduling/nodeSelector/"+kubectl.Escape(r.Key))))}
		if _, labelled := node.Labels[r.Key]; !labelled && !strings.HasPrefix(r.Key, "-") {
			remedies = slices.Insert(remedies, 0, r.labelNode(node, "if it really has the runtime of RuntimeClass "+class.Name+"; otherwise install that first"))
		}
		return "RuntimeClass " + class.Name, remedies
	}
	for _, annotation := range []string{openShiftSelector, pluginSelector} {
		if has(c.namespaceSelector(p, annotation)) {
			return "namespace " + p.Namespace, advise("add a node with %s, or change the annotation %s of namespace %s and have the pod created again", wants(r.rule), annotation, p.Namespace)
		}
	}
	if revision := metav1.GetControllerOf(p.Pod); revision != nil && p.Exists() && p.Spec.RuntimeClassName == nil {
		// Only a ReplicaSet or Job is sure to have the template that the pod was made from.
		frozen := revision.Kind == string(objects.Job) || p.Target.Kind == objects.Deployment
		if owner := c.Controller(revision.Kind, p.Namespace, revision.Name); frozen && owner != nil && owner.NodeSelector != nil && !has(owner.NodeSelector) {
			return "an admission webhook or plugin", advise("add a node with %s, or change the webhook or policy that adds it; the template of %s %s does not have it", wants(r.rule), p.Target.Kind, p.Target.Name)
		}
	}
	return "", nil
}

func (c *Cycle) namespaceSelector(p *Pod, annotation string) map[string]string {
	namespace, _ := objects.Get[corev1.Namespace](c.Store, "", p.Namespace)
	if namespace == nil {
		return nil
	}
	selector, _ := labels.ConvertSelectorToLabelsMap(namespace.Annotations[annotation]) // With an invalid one no pod is created, which its controller reports.
	return selector
}
