package filter

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// Refusal is the scheduler's own answer.
type Refusal struct {
	// Message is empty if someone cut it from the file.
	Message string
	Since   time.Time
	// Nodes is how many nodes it tried, or -1 if it does not say.
	Nodes  int
	Counts []Count
}

// Count is one clause of that answer, such as "3 Insufficient cpu".
type Count struct {
	// Nodes is zero if the clause is about the pod, and not about some nodes.
	Nodes int
	Text  string
	// Key and Value are the resource, the claim or the taint that it names.
	Key, Value string

	phrase *schedulerPhrase
}

// schedulerPhrase is one thing that the scheduler says, in the words of any release.
type schedulerPhrase struct {
	pattern *regexp.Regexp
	kind    Kind
	effort  Effort
	// KEY stands for what the pattern's first group matched.
	brief, predicate, remedy string
}

// The scheduler stops at a node's first objection, and tries taints and selectors first. So the nodes that lack only
// room are those that the pod was meant for, and the efforts say so.
var schedulerPhrases = []schedulerPhrase{
	{regexp.MustCompile(`^persistentvolumeclaim "(.+)" not found`), KindVolumeClaim, EffortTypo, "the missing claim KEY", "the claim KEY does not exist", "create the claim KEY, or correct the pod's claimName"},
	{regexp.MustCompile(`^persistentvolumeclaim "(.+)" is being deleted`), KindVolumeClaim, EffortTypo, "the deleted claim KEY", "the claim KEY is being deleted", "let the pods that still use the claim KEY end, and create it again"},
	{regexp.MustCompile(`unbound (?:immediate )?PersistentVolumeClaims|PersistentVolumeClaim is not bound`), KindVolumeClaim, EffortTypo, "a claim that is not bound", "a claim of the pod has no volume", "give the claim a StorageClass whose provisioner runs, or create a PersistentVolume for it; its Events say which is missing"},
	{regexp.MustCompile(`^no nodes available`), KindNode, EffortTypo, "a cluster without nodes", "the cluster has no node", "join a node; if one should be there, run `nodevet preflight` on it"},
	{regexp.MustCompile(`(?i)^(?:Too many|Insufficient) (pods)`), KindResources, EffortFree, "a lack of pod slots", "no free pod slot", "raise the kubelet's maxPods, remove pods, or add a node"},
	{regexp.MustCompile(`^Insufficient (\S+)`), KindResources, EffortFree, "a lack of KEY", "too little unrequested KEY", "lower the pod's request for KEY, free some that other pods have requested, or add a node"},
	{regexp.MustCompile(`free ports|PodFitsHostPorts`), KindHostPort, EffortFree, "a host port that is taken", "the pod's host port in use", "remove the pod that holds the port, use another hostPort, or add a node"},
	{regexp.MustCompile(`max volume count|MaxVolumeCount`), KindVolumeLimit, EffortFree, "the limit on attached volumes", "no room to attach another volume", "move a pod that has volumes, or add a node"},
	{regexp.MustCompile(`available persistent volumes`), KindVolumeBinding, EffortFree, "a lack of volumes", "no free PersistentVolume for the pod's claim", "create a PersistentVolume with the claim's class, size and access mode, on a node that takes the pod"},
	{regexp.MustCompile(`enough free storage`), KindStorageCapacity, EffortFree, "a lack of storage", "too little storage for the pod's claim", "ask for a smaller volume, or add storage"},
	{regexp.MustCompile(`existing pods anti-affinity`), KindExistingAntiAffinity, EffortRevive, "another pod's anti-affinity", "a pod whose anti-affinity excludes this one", "add a node, or make that anti-affinity a preferred one"},
	{regexp.MustCompile(`anti-affinity|MatchInterPodAffinity`), KindAntiAffinity, EffortRevive, "its anti-affinity", "a pod that this one must keep away from", "add a node, run fewer replicas, or make the anti-affinity a preferred one"},
	{regexp.MustCompile(`pod affinity`), KindPodAffinity, EffortRevive, "its pod affinity", "none of the pods that this one must be near", "start the pod that its affinity asks for, or correct the affinity's labels"},
	{regexp.MustCompile(`topology spread.*missing required label`), KindTopologySpread, EffortGrow, "its topology spread", "no label for the topologyKey of its spread", "label the nodes with the constraint's topologyKey, or remove the constraint"},
	{regexp.MustCompile(`topology spread`), KindTopologySpread, EffortRevive, "its topology spread", "too many of its replicas nearby", "make room in the zone that has fewest replicas, or set whenUnsatisfiable: ScheduleAnyway"},
	{regexp.MustCompile(`were unschedulable|NodeUnschedulable`), KindTaint, EffortUncordon, "a cordon", "a cordon", "check that the maintenance is over, then uncordon the node"},
	{regexp.MustCompile(`were not ready|had (?:disk|memory|pid) pressure|were out of disk|NodeNotReady|NodeUnder`), KindTaint, EffortRepair, "a node that is unwell", "a fault", "repair the node; `nodevet explain node` says what ails it"},
	{regexp.MustCompile(`taint \{([^:}]+):? ?([^}]*)\}`), KindTaint, EffortCustom, "the taint KEY", "the taint KEY", "tolerate KEY, if the pod belongs on such nodes"},
	{regexp.MustCompile(`(?i)taint`), KindTaint, EffortRole, "a taint", "a taint that the pod does not tolerate", "see which taint it is with `nodevet explain node`: one that reports a fault needs a repair, and any other a toleration or another node"},
	{regexp.MustCompile(`volume node affinity|PersistentVolume's node affinity|(?i:volume ?zone)`), KindVolumeAffinity, EffortCustom + 1, "where its volume is", "no way to reach the pod's volume", "make room, or add a node, in the zone or on the host that the pod's PersistentVolume is tied to"},
	{regexp.MustCompile(`scheduler-enforced node affinity`), KindNodeAffinity, EffortLeaving, "its scheduler's own node affinity", "labels that the scheduler's profile rules out", "read addedAffinity in the scheduler's configuration, and label a node to meet it"},
	{regexp.MustCompile(`node affinity|node selector|MatchNodeSelector`), KindNodeSelector, EffortLeaving, "its node selector or affinity", "labels that the pod's selector or affinity rules out", "label a node to match the pod's node selector and affinity, or correct them"},
}

var (
	refusalTotal = regexp.MustCompile(`0/(\d+) nodes are available:?|No nodes are available that match all of the (?:following )?predicates:+`)
	// Clauses end at a comma before the next count, or at a full stop. Releases before 1.9 put the count last.
	refusalClause = regexp.MustCompile(`(?:^|, )(\d+) |\. |(\(\d+\)), `)
	trailingCount = regexp.MustCompile(` \((\d+)\)$`)
)

// ParseRefusal reads the message of a PodScheduled condition or a FailedScheduling Event.
func ParseRefusal(message string, since time.Time) *Refusal {
	const longest = 16 << 10
	r := &Refusal{Message: message, Since: since, Nodes: -1}
	text, _, _ := strings.Cut(strings.Join(strings.Fields(message[:min(len(message), longest)]), " "), " preemption:")
	if at := refusalTotal.FindStringSubmatchIndex(text); at != nil {
		if at[2] >= 0 {
			r.Nodes, _ = strconv.Atoi(text[at[2]:at[3]])
		}
		text = strings.TrimSpace(text[at[1]:])
	}
	for clause := range strings.Lines(refusalClause.ReplaceAllString(text, "$2\n$1 ")) {
		count := Count{Text: strings.Trim(clause, " .,\n")}
		number, rest, _ := strings.Cut(count.Text, " ")
		if match := trailingCount.FindStringSubmatch(count.Text); match != nil {
			number, rest = match[1], strings.TrimSuffix(count.Text, match[0])
		}
		if n, err := strconv.Atoi(number); err == nil {
			count.Nodes, count.Text = n, rest
		}
		if count.identify(); count.phrase != nil || count.Nodes > 0 {
			r.Counts = append(r.Counts, count)
		}
	}
	return r
}

func (count *Count) identify() {
	for i := range schedulerPhrases {
		if match := schedulerPhrases[i].pattern.FindStringSubmatch(count.Text); match != nil {
			match = append(match, "", "")
			count.phrase, count.Key, count.Value = &schedulerPhrases[i], match[1], match[2]
			return
		}
	}
}

// Understood reports whether the answer names a rule that nodevet knows.
func (r *Refusal) Understood() bool {
	return slices.ContainsFunc(r.Counts, func(c Count) bool { return c.phrase != nil })
}

// CountedReasons returns the scheduler's own reasons, easiest first, for when nodevet cannot work them out.
func (c *Cycle) CountedReasons() (reasons []Reason) {
	if c.Pod.Refusal == nil {
		return nil
	}
	counts := c.Pod.Refusal.Counts
	if len(counts) == 0 && c.Pod.Refusal.Message != "" {
		counts = []Count{{Text: c.Pod.Refusal.Message}}
	}
	for _, count := range counts {
		r := &counted{Cause: Cause{Kind: KindScheduler, Key: count.Key, Effort: EffortReserved}, count: count}
		if count.phrase != nil {
			r.Kind, r.Effort = count.phrase.kind, count.phrase.effort
		}
		if r.Kind == KindTaint && r.Key != "" {
			node := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{r.taint()}}}
			r.class = c.catalogue.Describe(node, nil, nil, c.Now).Taints[0].Class
			if r.class == taints.Role {
				r.Effort = EffortRole
			} else if !r.class.Tolerable() {
				r.Effort = EffortRepair
			}
		}
		reasons = append(reasons, r)
	}
	slices.SortStableFunc(reasons, func(a, b Reason) int {
		return cmp.Or(cmp.Compare(a.Why().Effort, b.Why().Effort), b.(*counted).count.Nodes-a.(*counted).count.Nodes)
	})
	return reasons
}

// IsCounted reports whether a reason is the scheduler's word, rather than nodevet's finding.
func IsCounted(reason Reason) bool {
	_, is := reason.(*counted)
	return is
}

type counted struct {
	Cause
	count Count
	// class is set for a taint that is named.
	class taints.Class
}

func (r *counted) taint() corev1.Taint {
	return corev1.Taint{Key: r.Key, Value: r.count.Value, Effect: corev1.TaintEffectNoSchedule}
}

func (r *counted) Explain(c *Cycle, _ *Candidate) Wording {
	phrase := r.count.phrase
	if phrase == nil {
		return Wording{
			Brief: "a rule that nodevet does not know", Message: "it is refused with the words: " + objects.Excerpt(r.count.Text),
			Remedies: advise("look for the scheduler plugin that gives this answer, and read the scheduler's log"),
		}
	}
	name := strings.NewReplacer("KEY", strings.TrimSuffix(resourceNoun(corev1.ResourceName(r.Key))+"="+r.count.Value, "="))
	w := Wording{Brief: name.Replace(phrase.brief), Message: name.Replace(phrase.predicate), Remedies: advise("%s", name.Replace(phrase.remedy))}
	switch {
	case phrase.effort == EffortTypo: // It is about the pod, and no node.
	case r.count.Nodes == 1:
		w.Message = "1 node has " + w.Message
	case r.count.Nodes > 1:
		w.Message = fmt.Sprintf("%d nodes have %s", r.count.Nodes, w.Message)
	default:
		w.Message = "the nodes have " + w.Message
	}
	r.addDetail(c, &w)
	return w
}

// addDetail adds what the pod's spec and the catalogue of taints know.
func (r *counted) addDetail(c *Cycle, w *Wording) {
	resource := corev1.ResourceName(r.Key)
	switch {
	case r.Kind == KindResources:
		if asked := c.Pod.Usage.Requested(resource); asked > 0 {
			w.Evidence = []string{fmt.Sprintf("the pod asks for %s of %s", amount(resource, asked), resourceNoun(resource))}
		}
		if isExtended(resource) {
			w.Remedies = advise("wait for the pods that hold %s, or add a node that has it; if no pod holds any, check that its device plugin runs", r.Key)
		}
	case r.Kind == KindNodeSelector && len(c.Pod.Spec.NodeSelector) > 0:
		w.Evidence = []string{"the pod's node selector is " + labels.Set(c.Pod.Spec.NodeSelector).String()}
	case r.Kind == KindVolumeClaim && r.Key == "":
		for _, claim := range c.Pod.Usage.Traits.Claims {
			events, _ := c.Events(objects.EventTarget{Kind: "PersistentVolumeClaim", Namespace: c.Pod.Namespace, Name: claim}, "")
			w.Evidence = append(w.Evidence, "the pod uses the claim "+claim+objects.Newest(events, "ProvisioningFailed", "FailedBinding", "ExternalProvisioning").Quote())
		}
		w.Remedies[0].Commands = []string{kubectl.Command(c.Pod.Namespace, append([]string{"describe", "pvc"}, c.Pod.Usage.Traits.Claims...)...)}
	case r.class == taints.Role:
		w.Remedies = advise("join a worker node, or let the control plane run ordinary pods if the cluster is meant to have no worker")
	case r.class != "" && !r.class.Tolerable():
		w.Remedies = []kubectl.Step{run("find out why the taint "+r.Key+" is there, and deal with that; do not tolerate or remove it", "nodevet explain node")}
	}
}
