package transcript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// description is a pod as `describe` shows it.
type description struct {
	corev1.Pod
	// whole is true if it runs from the pod's name to its tolerations.
	whole bool
	// terminating is for how long, or unknownAge if the pod was not deleted.
	terminating time.Duration
	// undated is true for a kubectl that does not say for how long.
	undated bool
}

// podReader goes through a description. Keys such as Reason mean what the heading before them says.
type podReader struct {
	*Transcript
	*description
	// section is the last heading of the pod's own, and heading the last of any level.
	section, heading string
	nodeIP           string
	// marksExists is false for a kubectl that prints no operator for a toleration.
	marksExists bool

	container *corev1.Container
	status    *corev1.ContainerStatus
	state     *corev1.ContainerState
}

var podSections = []string{"Init Containers", "Containers", "Ephemeral Containers", "Conditions", "Volumes", "QoS Class", "Events"}

func (t *Transcript) describePod(b block) *description {
	r := &podReader{Transcript: t, description: &description{terminating: unknownAge}}
	r.marksExists = slices.ContainsFunc(b.lines, func(line string) bool { return strings.Contains(line, "op=Exists") })
	for i, line := range b.lines {
		key, value := field(line)
		next := ""
		if i+1 < len(b.lines) {
			next, _ = field(b.lines[i+1])
		}
		switch {
		case slices.Contains(podSections, key):
			r.section, r.heading, r.container = key, key, nil
		case r.section == "Ephemeral Containers":
		case key != "" && value == "" && !isHeading(key) && (next == "Container ID" || next == "Image"):
			r.startContainer(key)
		case r.section == "Volumes" && value == "" && next == "Type" && !isHeading(key):
			r.Spec.Volumes = append(r.Spec.Volumes, corev1.Volume{Name: key})
		default:
			r.readLine(key, value, line)
		}
	}
	r.whole = r.whole && b.name != "" && len(r.Spec.Containers) > 0
	return r.description
}

func (r *podReader) readLine(key, value, line string) {
	if r.container == nil && (key == "State" || key == "Last State") {
		r.startContainer("") // The paste starts in the middle of one.
	}
	if isHeading(key) && strings.ToUpper(key) != key || key == "IP" {
		r.heading, line = key, value
	}
	switch {
	case r.heading == "Node-Selectors":
		setLabel(&r.Spec.NodeSelector, line)
	case r.heading == "Tolerations":
		r.whole = true
		r.addToleration(line, key != "" && value == "")
	case r.container != nil:
		r.readContainerLine(key, value, line)
	case r.section == "Conditions":
		if words := strings.Fields(line); len(words) == 2 && (words[1] == "True" || words[1] == "False") {
			setCondition(&r.Pod, corev1.PodConditionType(words[0]), corev1.ConditionStatus(words[1]))
		}
	case r.section == "Volumes" && len(r.Spec.Volumes) > 0:
		readVolumeField(&r.Spec.Volumes[len(r.Spec.Volumes)-1], key, value)
	case r.heading == "Labels":
		setLabel(&r.Labels, line)
	case r.section == "":
		r.readPodField(key, value)
	}
}

func (r *podReader) readPodField(key, value string) {
	switch key {
	case "Namespace":
		if isName(value) {
			r.Namespace = value
		}
	case "Priority":
		r.Spec.Priority = new(number(value))
	case "Priority Class Name":
		r.Spec.PriorityClassName = value
	case "Service Account":
		r.Spec.ServiceAccountName = value
	case "Node":
		if name, ip, _ := strings.Cut(value, "/"); isName(name) {
			r.Spec.NodeName, r.nodeIP = name, ip
		}
	case "IP":
		r.Spec.HostNetwork = value != "" && value == r.nodeIP
	case "Start Time":
		if start := r.time(value); !start.IsZero() {
			r.Status.StartTime = new(metav1.NewTime(start))
		}
	case "Status":
		r.setPhase(value)
	case "Termination Grace Period":
		r.DeletionGracePeriodSeconds = new(int64(number(strings.TrimSuffix(value, "s"))))
	case "Reason":
		if r.Status.Reason = value; r.Status.Phase == "" && isFailure(value) {
			r.Status.Phase = corev1.PodFailed
		}
	case "Message":
		r.Status.Message = value
	case "NominatedNodeName":
		r.Status.NominatedNodeName = value
	case "Controlled By", "Controllers":
		if kind, name, _ := strings.Cut(value, "/"); isName(name) && kind != "Node" {
			setOwner(&r.Pod, kind, name)
		}
	}
}

func (r *podReader) setPhase(text string) {
	if lasts, is := strings.CutPrefix(text, "Terminating"); is {
		r.undated = !strings.Contains(lasts, "lasts")
		r.Status.Phase, r.terminating = corev1.PodRunning, max(0, parseAge(strings.TrimSuffix(strings.TrimPrefix(lasts, " (lasts "), ")")))
	} else if slices.Contains([]string{"Pending", "Running", "Succeeded", "Failed"}, text) {
		r.Status.Phase = corev1.PodPhase(text)
	}
}

func setOwner(p *corev1.Pod, kind, name string) {
	owner := metav1.OwnerReference{Kind: kind, Name: name, Controller: new(true)}
	if known := objects.Lookup(kind); known != nil {
		owner.APIVersion = known.APIVersions()[0]
	}
	p.OwnerReferences = []metav1.OwnerReference{owner}
}

func (r *podReader) startContainer(name string) {
	specs, statuses := &r.Spec.Containers, &r.Status.ContainerStatuses
	if r.section == "Init Containers" {
		specs, statuses = &r.Spec.InitContainers, &r.Status.InitContainerStatuses
	}
	*specs, *statuses = append(*specs, corev1.Container{Name: name}), append(*statuses, corev1.ContainerStatus{Name: name})
	r.container, r.status, r.heading = &(*specs)[len(*specs)-1], &(*statuses)[len(*statuses)-1], ""
	r.state = &corev1.ContainerState{}
}

var (
	variableSource = regexp.MustCompile(`<set to the key '([^']+)' (?:in|of) (secret|config map) '([^']+)'> *(Optional: true)?`)
	wholeSource    = regexp.MustCompile(`^(\S+) +(Secret|ConfigMap)\b.*Optional: (true|false)`)
	probeTiming    = regexp.MustCompile(`delay=(\d+)s timeout=(\d+)s period=(\d+)s .*#failure=(\d+)`)
	hostPort       = regexp.MustCompile(`(\d+)/(TCP|UDP|SCTP)`)
)

func (r *podReader) readContainerLine(key, value, line string) {
	c := r.container
	if addSource(c, line) {
		return
	}
	switch key {
	case "Image":
		c.Image = cmp.Or(c.Image, value)
	case "Host Port", "Host Ports":
		for _, port := range hostPort.FindAllStringSubmatch(value, -1) {
			c.Ports = append(c.Ports, corev1.ContainerPort{HostPort: number(port[1]), Protocol: corev1.Protocol(port[2])})
		}
	case "State":
		r.startState(&r.status.State, value)
	case "Last State":
		r.startState(&r.status.LastTerminationState, value)
	case "Reason", "Message", "Exit Code", "Started", "Finished":
		r.readStateField(key, value)
	case "Ready":
		r.status.Ready = value == "True"
	case "Restart Count":
		r.status.RestartCount = number(value)
	case "Liveness":
		c.LivenessProbe = parseProbe(value)
	case "Readiness":
		c.ReadinessProbe = parseProbe(value)
	case "Startup":
		c.StartupProbe = parseProbe(value)
	default:
		switch r.heading {
		case "Limits":
			setQuantity(&c.Resources.Limits, key, value)
		case "Requests":
			setQuantity(&c.Resources.Requests, key, value)
		}
	}
}

// addSource keeps where a variable comes from. A value that the spec gives is not kept.
func addSource(c *corev1.Container, line string) bool {
	if match := variableSource.FindStringSubmatch(line); match != nil {
		object, optional := corev1.LocalObjectReference{Name: match[3]}, new(match[4] != "")
		source := &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: object, Key: match[1], Optional: optional}}
		if match[2] != "secret" {
			source = &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: object, Key: match[1], Optional: optional}}
		}
		c.Env = append(c.Env, corev1.EnvVar{ValueFrom: source})
		return true
	}
	match := wholeSource.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	object, optional := corev1.LocalObjectReference{Name: match[1]}, new(match[3] == "true")
	source := corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: object, Optional: optional}}
	if match[2] != "Secret" {
		source = corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: object, Optional: optional}}
	}
	c.EnvFrom = append(c.EnvFrom, source)
	return true
}

func parseProbe(text string) *corev1.Probe {
	match := probeTiming.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	return &corev1.Probe{InitialDelaySeconds: number(match[1]), TimeoutSeconds: number(match[2]), PeriodSeconds: number(match[3]), FailureThreshold: number(match[4])}
}

func (r *podReader) startState(state *corev1.ContainerState, word string) {
	switch r.state = state; word {
	case "Waiting":
		state.Waiting = &corev1.ContainerStateWaiting{}
	case "Running":
		state.Running = &corev1.ContainerStateRunning{}
	case "Terminated":
		state.Terminated = &corev1.ContainerStateTerminated{ExitCode: objects.UnknownExit}
	}
}

func (r *podReader) readStateField(key, value string) {
	waiting, running := r.state.Waiting, r.state.Running
	ended := cmp.Or(r.state.Terminated, &corev1.ContainerStateTerminated{})
	switch {
	case key == "Reason" && waiting != nil:
		waiting.Reason = value
	case key == "Started" && running != nil:
		running.StartedAt = metav1.NewTime(r.time(value))
	case key == "Reason":
		ended.Reason = value
	case key == "Message":
		ended.Message = value
	case key == "Exit Code":
		ended.ExitCode = number(value)
	case key == "Started":
		ended.StartedAt = metav1.NewTime(r.time(value))
	case key == "Finished":
		ended.FinishedAt = metav1.NewTime(r.time(value))
	}
}

// readVolumeField keeps what a volume refers to. A projected volume's parts are read as if each stood alone.
func readVolumeField(v *corev1.Volume, key, value string) {
	switch key {
	case "ClaimName":
		v.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: value}
	case "SecretName":
		v.Secret = &corev1.SecretVolumeSource{SecretName: value}
	case "Name", "ConfigMapName":
		v.ConfigMap = &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: value}}
	case "Optional":
		if v.Secret != nil {
			v.Secret.Optional = new(value == "true")
		} else if v.ConfigMap != nil {
			v.ConfigMap.Optional = new(value == "true")
		}
	case "Server":
		v.NFS = &corev1.NFSVolumeSource{Server: value}
	case "Driver":
		v.CSI = &corev1.CSIVolumeSource{Driver: value}
	case "Path":
		if v.NFS == nil {
			v.HostPath = &corev1.HostPathVolumeSource{Path: value}
		}
	}
}

var toleration = regexp.MustCompile(`^([\w./-]*)(?:=([^:\s]*))?(?::(\w+))?( ?op=Exists)?(?: for (\d+)s)?$`)

// addToleration reads one line. An old kubectl prints an empty one for the toleration of everything.
func (r *podReader) addToleration(line string, blank bool) {
	if line == "op=Exists" {
		line, blank = "", true
	}
	match := toleration.FindStringSubmatch(line)
	if match == nil || line == "" && !blank {
		return
	}
	t := corev1.Toleration{Key: match[1], Value: match[2], Effect: corev1.TaintEffect(match[3])}
	if blank || match[4] != "" || !r.marksExists && t.Value == "" {
		t.Operator = corev1.TolerationOpExists
	}
	if match[5] != "" {
		t.TolerationSeconds = new(int64(number(match[5])))
	}
	r.Spec.Tolerations = append(r.Spec.Tolerations, t)
}
