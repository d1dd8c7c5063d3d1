package stuck

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// failure explains a pod that has ended for good, and what will become of its replacement.
func (s *subject) failure() []*cause {
	status := &s.Pod.Status
	if status.Phase != corev1.PodFailed {
		return nil
	}
	disruption := s.disruption()
	if status.Reason == "" && disruption == "" {
		if found := s.containers(); len(found) > 0 {
			return found
		}
	}
	c := newCause(filter.KindFailed, status.Reason, "it will not be started again")
	if status.Reason == "" && disruption != "" {
		c.say("%s", disruption)
	} else {
		c.say("its phase is Failed (%s)", cmp.Or(strings.Trim(status.Reason+": "+objects.Excerpt(status.Message), ":. "), "no reason is given"))
	}
	switch reason := status.Reason; {
	case reason == "Evicted":
		s.evicted(c)
	case strings.HasPrefix(reason, "Preempt"), mentions(disruption, "preemption"):
		c.Brief = "a pod of higher priority took its place"
		s.sayReplacement(c).advise("add room to the cluster, or give the pod a higher PriorityClass if it must not give way")
	case reason == "DeadlineExceeded":
		c.Brief = "it ran for longer than its activeDeadlineSeconds"
		c.do(s.edit("raise activeDeadlineSeconds, or find out why it is so slow"))
	case mentions(reason+status.Message, "shutdown", "shutting down"), reason == "NodeLost":
		c.Brief = "its node was shut down"
		s.sayReplacement(c).do(s.removal())
	case reason == "":
		s.sayReplacement(c).do(s.removal())
	default:
		s.rejected(c)
	}
	return c.alone()
}

func (s *subject) removal() kubectl.Step {
	return kubectl.Step{Text: "nothing is wrong with the pod itself; delete this record of it once it has been replaced", Commands: []string{s.kubectl("delete", "pod", s.Pod.Name)}}
}

var (
	scarceResource = regexp.MustCompile(`low on resource: \[?([\w-]+)|condition: \[(\w+)Pressure`)
	overRequest    = regexp.MustCompile(`Container (\S+) was using (\w+), (?:which exceeds its request of|request is) (\w+)`)
)

func (s *subject) evicted(c *cause) {
	message := s.Pod.Status.Message
	if mentions(message, "exceeds the limit", "exceeds the total limit", "exceeded its local") {
		c.Brief = "it was evicted for writing more than its own storage limit"
		c.say("the limit is the pod's own, so a replacement will meet the same end on any node").
			do(s.edit("raise the ephemeral-storage limit or the emptyDir's sizeLimit that the message names, or make the pod write less"))
		return
	}
	c.Brief = "it was evicted"
	match := scarceResource.FindStringSubmatch(message)
	if match == nil {
		s.sayReplacement(c).run("see what its node ran short of", s.kubectl("describe", "pod", s.Pod.Name))
		return
	}
	scarce := strings.ToLower(match[1] + match[2])
	noun, among := "disk space", ofDisk
	switch scarce {
	case "memory":
		noun, among = scarce, ofMemory
	case "pid", "pids":
		noun, among = "process ids", ofPIDs
	case "inodes":
		noun = scarce
	}
	if c.Brief += " when its node ran short of " + noun; match[2] != "" {
		c.Brief = "its node refused it, being short of " + noun
	}
	s.addAgentFinding(s.sayReplacement(c), among)
	if use := overRequest.FindStringSubmatch(message); use != nil && scarce == "memory" {
		c.do(s.edit("request the memory that container %s uses (%s, not %s), since the kubelet first evicts pods that use more than they request", use[1], use[2], use[3]))
	}
	c.run("find what uses the "+noun+" on "+s.nodeName()+", and free or add some", "nodevet explain node "+words.Shell(s.Pod.BoundTo()))
}

var shortage = regexp.MustCompile(`resource: (\S+), requested: (\d+), used: (\d+), capacity: (\d+)`)

// rejected explains a pod that the kubelet would not admit.
func (s *subject) rejected(c *cause) {
	status := &s.Pod.Status
	c.Brief = "the kubelet rejected it"
	tooBig, otherwise := false, "change what the message names"
	if name, isShortage := strings.CutPrefix(status.Reason, "OutOf"); isShortage {
		c.Brief, otherwise = c.Brief+" for a lack of "+name, "lower its request for "+name
	}
	if match := shortage.FindStringSubmatch(status.Message); match != nil {
		asked, capacity := kubeletAmount(match[1], match[2]), kubeletAmount(match[1], match[4])
		c.say("it asks for %s of %s, and %s of the node's %s was taken", asked, match[1], kubeletAmount(match[1], match[3]), capacity)
		tooBig = asked.Cmp(*capacity) > 0
	}
	switch {
	case mentions(status.Reason, "sysctl"):
		c.say("every node that has the same settings will reject a replacement too").
			do(s.edit("remove that sysctl")).advise("add it to allowedUnsafeSysctls in the kubelet's config, on the nodes that are to run the pod")
	case s.pinned() || tooBig && !s.Pod.PerNode():
		c.say("its nodeName ties it to %s and bypasses the scheduler, so every replacement is rejected too%s", s.nodeName(), s.roomElsewhere()).
			do(s.Pod.Target.Edit("remove nodeName, so that the scheduler chooses a node", kubectl.Remove("/nodeName")), s.edit("%s", otherwise))
	case status.Reason == "UnexpectedAdmissionError" && !mentions(status.Message, "preemption"):
		s.sayReplacement(c).advise("check that the device plugin on %s runs and reports healthy devices; after a reboot the kubelet rejects pods until it does", s.nodeName())
	case strings.HasPrefix(status.Reason, "OutOf"), status.Reason == "NodeAffinity", status.Reason == "NodePorts":
		c.say("unless it has a nodeName, the node changed between the scheduler's choice and the kubelet's check, as it does when it restarts")
		s.sayReplacement(c).do(s.removal())
	default:
		s.sayReplacement(c).advise("change what the message names, in the pod or on %s", s.nodeName())
	}
}

// kubeletAmount reads a figure of the kubelet's, which counts CPU in thousandths.
func kubeletAmount(name, digits string) *resource.Quantity {
	n, _ := strconv.ParseInt(digits, 10, 64) // On overflow it is the largest.
	if name == string(corev1.ResourceCPU) {
		return resource.NewMilliQuantity(n, resource.DecimalSI)
	}
	return resource.NewQuantity(n, resource.BinarySI)
}

// pinned reports whether the pod's template names its node.
func (s *subject) pinned() bool {
	owner := metav1.GetControllerOfNoCopy(s.Pod.Pod)
	if owner == nil {
		return false
	}
	controller := cmp.Or(s.Controller(string(s.Pod.Target.Kind), s.Pod.Namespace, s.Pod.Target.Name), s.Controller(owner.Kind, s.Pod.Namespace, owner.Name))
	return controller != nil && controller.NodeName != ""
}

// takers returns the nodes that the scheduler could give a copy of the pod to, and whether the input shows that.
func (s *subject) takers() (names []string, known bool) {
	if len(s.Candidates) == 0 || s.Pod.Workload.Detail != objects.Complete {
		return nil, false
	}
	return filter.Names(s.Where((*filter.Candidate).Passes)), true
}

func (s *subject) roomElsewhere() string {
	if names, _ := s.takers(); len(names) > 0 {
		return ", though it fits " + words.Few(names)
	}
	return ""
}

func (s *subject) sayReplacement(c *cause) *cause {
	if s.Pod.Target.Kind == objects.Pod {
		if s.Pod.Workload.Detail == objects.StatusOnly {
			return c
		}
		return c.say("it has no controller, so nothing will replace it")
	}
	if s.Pod.PerNode() || s.pinned() {
		return c.say("its replacement is tied to the same node, and will meet the same end for as long as the cause lasts")
	}
	for node, pod := range s.allPods {
		if s.Pod.IsSibling(pod) && pod.Traits.Ready && pod.Traits.Created > s.Pod.CreationTimestamp.Unix() {
			return c.say("a newer pod, %s, runs on %s", pod.Name(), node)
		}
	}
	switch names, known := s.takers(); {
	case !known:
	case len(names) == 0:
		c.say("no node would take a replacement now")
	case slices.Equal(names, []string{s.Pod.BoundTo()}):
		c.say("only the same node would take a replacement, which may then meet the same end")
	default:
		c.say("a replacement would fit %s", words.Few(names))
	}
	return c
}

// MadeUpFor returns a test of whether a workload no longer misses one of its pods that has failed.
func MadeUpFor(cluster *filter.Cluster, workload *objects.Workload) func(failed *corev1.Pod) bool {
	var present int32
	var newest int64
	for _, pod := range cluster.AllTenants {
		if t := &pod.Traits; !t.Terminating && t.Namespace == cmp.Or(workload.Namespace, metav1.NamespaceDefault) && t.Owner().Is(string(workload.Kind), workload.Name) {
			present, newest = present+1, max(newest, t.Created)
		}
	}
	return func(failed *corev1.Pod) bool {
		replaced := present > 0 && newest > failed.CreationTimestamp.Unix()
		switch controller := workload.Controller; {
		case controller == nil:
			return replaced
		case workload.Kind == objects.CronJob:
			return replaced || controller.Status.LastSuccessfulTime.After(failed.CreationTimestamp.Time)
		case workload.Kind == objects.Job:
			return jobCondition(controller, "Failed") == nil && (replaced || controller.Status.Succeeded > 0)
		case workload.Kind == objects.DaemonSet:
			return present >= max(1, controller.Status.DesiredNumberScheduled)
		default:
			return present >= ptr.Deref(controller.Spec.Replicas, 1)
		}
	}
}

func jobCondition(job *objects.Controller, kind string) *metav1.Condition {
	if i := slices.IndexFunc(job.Status.Conditions, func(c metav1.Condition) bool { return c.Type == kind && c.Status == metav1.ConditionTrue }); i >= 0 {
		return &job.Status.Conditions[i]
	}
	return nil
}

// FailedJob explains a Job that has given up, and whose pods are gone. It returns nil for any other workload.
func FailedJob(cycle *filter.Cycle) filter.Reason {
	job := cycle.Pod.Workload
	if job.Kind != objects.Job || job.Controller == nil {
		return nil
	}
	failed := jobCondition(job.Controller, "Failed")
	if failed == nil {
		return nil
	}
	return newCause(filter.KindFailed, failed.Reason, "it has failed, and makes no more pods").
		say("its condition Failed says %s: %s", failed.Reason, objects.Excerpt(failed.Message)).
		advise("create it again, with restartPolicy Never so that a pod that fails stays to be explained")
}
