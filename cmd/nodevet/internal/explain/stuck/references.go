package stuck

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

const (
	secret         = "Secret"
	configMap      = "ConfigMap"
	serviceAccount = "ServiceAccount"
	// rootCA is the ConfigMap that every namespace has.
	rootCA = "kube-root-ca.crt"
)

// reference is an object that a pod cannot start without, or one key of it.
type reference struct{ kind, name, key string }

func (r reference) String() string {
	if r.key == "" {
		return "the " + r.kind + " " + r.name
	}
	return strings.TrimSpace(fmt.Sprintf("the key %s of the %s %s", r.key, r.kind, cmp.Or(r.name, "that it mounts")))
}

type referenceList []reference

func (l *referenceList) add(kind, name string, optional *bool, keys ...string) {
	if ptr.Deref(optional, false) || name == rootCA {
		return
	}
	for _, key := range append([]string{""}, keys...) {
		if r := (reference{kind, name, key}); !slices.Contains(*l, r) {
			*l = append(*l, r)
		}
	}
}

func keysOf(items []corev1.KeyToPath) (keys []string) {
	for _, item := range items {
		keys = append(keys, item.Key)
	}
	return keys
}

func (l *referenceList) addVolume(v *corev1.VolumeSource) {
	switch {
	case v.Secret != nil:
		l.add(secret, v.Secret.SecretName, v.Secret.Optional, keysOf(v.Secret.Items)...)
	case v.ConfigMap != nil:
		l.add(configMap, v.ConfigMap.Name, v.ConfigMap.Optional, keysOf(v.ConfigMap.Items)...)
	case v.Projected != nil:
		for _, source := range v.Projected.Sources {
			if from := source.Secret; from != nil {
				l.add(secret, from.Name, from.Optional, keysOf(from.Items)...)
			}
			if from := source.ConfigMap; from != nil {
				l.add(configMap, from.Name, from.Optional, keysOf(from.Items)...)
			}
		}
	}
}

func (l *referenceList) addEnvironment(c *corev1.Container) {
	for _, source := range c.EnvFrom {
		if from := source.SecretRef; from != nil {
			l.add(secret, from.Name, from.Optional)
		}
		if from := source.ConfigMapRef; from != nil {
			l.add(configMap, from.Name, from.Optional)
		}
	}
	for _, variable := range c.Env {
		source := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if from := source.SecretKeyRef; from != nil {
			l.add(secret, from.Name, from.Optional, from.Key)
		}
		if from := source.ConfigMapKeyRef; from != nil {
			l.add(configMap, from.Name, from.Optional, from.Key)
		}
	}
}

func (s *subject) required() (list referenceList) {
	for i := range s.Pod.Spec.Volumes {
		list.addVolume(&s.Pod.Spec.Volumes[i].VolumeSource)
	}
	for _, c := range slices.Concat(s.Pod.Spec.InitContainers, s.Pod.Spec.Containers) {
		list.addEnvironment(&c)
	}
	if name := s.Pod.Spec.ServiceAccountName; name != "" && name != "default" {
		list.add(serviceAccount, name, nil)
	}
	return list
}

// lookUp returns the object's keys too. Files prove an object absent only if they hold a whole list, which the
// objects that every namespace has show.
func (s *subject) lookUp(r reference) (keys []string, presence objects.Presence) {
	namespace := s.Pod.Namespace
	switch r.kind {
	case secret:
		var found *objects.Secret
		if found, presence = objects.Get[objects.Secret](s.Store, namespace, r.name); found != nil {
			keys = found.Names()
		}
	case configMap:
		var found *objects.ConfigMap
		if found, presence = objects.Get[objects.ConfigMap](s.Store, namespace, r.name); found != nil {
			keys = found.Names()
		}
	default:
		_, presence = objects.Get[corev1.ServiceAccount](s.Store, namespace, r.name)
	}
	if presence == objects.Absent && !s.Live {
		_, rootCAListed := objects.Get[objects.ConfigMap](s.Store, namespace, rootCA)
		_, defaultListed := objects.Get[corev1.ServiceAccount](s.Store, namespace, "default")
		if rootCAListed != objects.Found && defaultListed != objects.Found {
			return nil, objects.Unknown
		}
	}
	if presence == objects.Found && r.key != "" && !slices.Contains(keys, r.key) {
		return keys, objects.Absent
	}
	return keys, presence
}

var (
	missingObject = regexp.MustCompile(`(?i)\b(secret|configmap|serviceaccount)s? "([^"]+)" not found`)
	missingKey    = regexp.MustCompile(`(?i)couldn't find key (\S+) in (secret|configmap) [^/\s]+/([\w.-]*\w)`)
	missingItem   = regexp.MustCompile(`references non-existent (secret|config) key:? ?([\w.-]*\w)`)
)

// reportedMissing returns what the kubelet has named. It stops at the first that it finds in a container's environment.
func (s *subject) reportedMissing(required []reference) (missing []reference) {
	kinds := map[string]string{"secret": secret, "configmap": configMap, "config": configMap, "serviceaccount": serviceAccount}
	var said []string
	for _, status := range s.statuses() {
		if waiting := status.State.Waiting; waiting != nil && waiting.Reason == "CreateContainerConfigError" {
			said = append(said, waiting.Message)
		}
	}
	for _, event := range s.mountFailures() {
		said = append(said, event.Message)
	}
	text := strings.Join(said, "\n")
	for _, match := range missingObject.FindAllStringSubmatch(text, -1) {
		missing = append(missing, reference{kinds[strings.ToLower(match[1])], match[2], ""})
	}
	for _, match := range missingKey.FindAllStringSubmatch(text, -1) {
		missing = append(missing, reference{kinds[strings.ToLower(match[2])], match[3], match[1]})
	}
	for _, match := range missingItem.FindAllStringSubmatch(text, -1) {
		r := reference{kind: kinds[match[1]], key: match[2]}
		if i := slices.IndexFunc(required, func(other reference) bool { return other.kind == r.kind && other.key == r.key }); i >= 0 {
			r = required[i]
		}
		missing = append(missing, r)
	}
	return missing
}

// references names everything that the pod needs and that does not exist, once the kubelet has missed one.
func (s *subject) references() []*cause {
	if objects.Runs(s.Pod.Pod) {
		return nil
	}
	reported := s.reportedMissing(s.required())
	if len(reported) == 0 && (s.Live || s.hasCreatedContainers()) { // Secrets are not read without need.
		return nil
	}
	if c := s.missingAmong(reported); c != nil {
		return c.alone()
	}
	return nil
}

// MissingReferences returns what a pod that has yet to be created would then wait for.
func MissingReferences(cycle *filter.Cycle) []filter.Reason {
	if c := newSubject(cycle).missingAmong(nil); c != nil {
		return []filter.Reason{c}
	}
	return nil
}

func (s *subject) missingAmong(reported []reference) *cause {
	var missing, unchecked, hints []string
	var lacking []reference
	for _, r := range slices.Concat(reported, s.required()) {
		if slices.Contains(lacking, r) || slices.Contains(lacking, reference{r.kind, r.name, ""}) {
			continue
		}
		keys, presence := []string(nil), objects.Unknown
		if s.askedByName() && r.name != "" {
			keys, presence = s.lookUp(r)
		}
		switch {
		case presence == objects.Absent, presence == objects.Unknown && slices.Contains(reported, r):
			lacking, missing = append(lacking, r), append(missing, r.String())
			if i := slices.IndexFunc(keys, func(key string) bool { return filter.Similar(key, r.key) }); i >= 0 {
				hints = append(hints, fmt.Sprintf("the %s %s has a key %s", r.kind, r.name, keys[i]))
			}
		case presence == objects.Unknown && r.key == "" && r.kind != serviceAccount && !strings.Contains(r.name, "-token-"):
			unchecked = append(unchecked, r.String())
		}
	}
	if len(missing) == 0 {
		return nil
	}
	c := newCause(filter.KindReference, lacking[0].name, missing[0]+" is missing")
	if len(missing) > 1 {
		c.Brief = fmt.Sprintf("%s and %d more that it refers to are missing", missing[0], len(missing)-1)
	}
	c.say("namespace %s lacks %s", s.Pod.Namespace, words.List(missing)).Evidence = hints
	if len(unchecked) > 0 {
		c.say("the pod also needs %s, which nodevet could not check", words.List(unchecked))
	}
	return c.advise("create what is missing in namespace %s; the kubelet then tries again by itself", s.Pod.Namespace).do(s.edit("correct the names, if they are mistaken"))
}
