package stuck

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

type pullFault int

const (
	pullUnknown pullFault = iota
	pullWrongName
	pullDenied
	pullRateLimited
	pullUnreachable
	pullUntrusted
	pullWrongPlatform
	pullNoSpace
)

// pullFaults is in order, since an error about a certificate also says that a request failed, and so on.
var pullFaults = []struct {
	fault   pullFault
	phrases []string
}{
	{pullWrongPlatform, []string{"no match for platform", "no matching manifest", "no image found in manifest list", "no image found in image index", "cannot be used on this platform"}},
	{pullRateLimited, []string{"toomanyrequests", "too many requests", "rate limit", "qps exceeded"}},
	{pullNoSpace, []string{"no space left", "not enough space"}},
	{pullUntrusted, []string{"x509", "http response to https client"}},
	{pullUnreachable, []string{"dial tcp", "no such host", "i/o timeout", "timeout exceeded", "handshake timeout", "deadline exceeded", "connection re", "proxyconnect", "unreachable", "service unavailable", "bad gateway", ": eof", "context canceled"}},
	{pullDenied, []string{"unauthorized", "denied", "forbidden", "authoriz", "no basic auth", "authentication required"}},
	{pullWrongName, []string{"not found", "notfound", "manifest unknown", "name unknown", "invalid reference", "couldn't parse image"}},
}

func classifyPull(message string) pullFault {
	for _, known := range pullFaults {
		if mentions(message, known.phrases...) {
			return known.fault
		}
	}
	return pullUnknown
}

// registryOf follows the rule that a first part is a host only if it looks like one.
func registryOf(image string) string {
	if host, _, found := strings.Cut(image, "/"); found && (strings.ContainsAny(host, ".:") || host == "localhost") {
		return host
	}
	if image == "" {
		return "the registry"
	}
	return "docker.io"
}

func (s *subject) noImage(c container) *cause {
	image, waiting := cmp.Or(c.spec.Image, c.Image), c.State.Waiting
	said := waiting.Message
	// While it backs off, the status may not say why.
	if event := s.event(func(e *objects.Event) bool { return strings.HasPrefix(e.Message, `Failed to pull image "`+image) }); event != nil {
		said = event.Message
	}
	found := newCause(filter.KindImage, c.Name, "the image of "+c.noun()+" cannot be pulled").
		say("%s", strings.TrimSuffix(c.noun()+" waits for "+strings.TrimSpace("the image "+image)+" ("+waiting.Reason+"): "+objects.Excerpt(said), ": "))
	if waiting.Reason == "ErrImageNeverPull" {
		found.Brief = "the image of " + c.noun() + " is not on the node, and may not be pulled"
		return found.do(s.edit("load the image onto %s, or allow it to be pulled by another imagePullPolicy", s.nodeName()))
	}
	fault := classifyPull(strings.ReplaceAll(said, cmp.Or(image, "\x00"), "")) // An image may be called anything.
	if waiting.Reason == "InvalidImageName" {
		fault = pullWrongName
	}
	s.advisePull(found, fault, image)
	return found
}

func (s *subject) advisePull(c *cause, fault pullFault, image string) {
	registry, node := registryOf(image), s.nodeName()
	peers := s.elsewhere(func(t *objects.Tenant) bool {
		return t.Traits.Running && image != "" && slices.Contains(t.Traits.Images(), image)
	})
	switch fault {
	case pullWrongName:
		c.Brief += ", since " + registry + " has no such name or tag"
		if len(peers) > 0 {
			c.say("node %s runs that image, so it has a copy that was loaded by hand or has since been deleted, or it uses another mirror", peers[0].node)
		}
		c.do(s.edit("correct the image's name or tag, or push that image"))
	case pullWrongPlatform:
		c.Brief += ", since it is not built for " + s.platform()
		c.do(s.otherPlatform())
	case pullRateLimited:
		c.Brief += ", since pulls from " + registry + " are rate-limited"
		c.do(s.edit("pull with an account, by imagePullSecrets, or from a mirror"))
	case pullDenied:
		c.Brief += ", since " + registry + " refuses access"
		s.adviseCredentials(c, registry, peers)
	case pullNoSpace:
		c.Brief += ", since the node's disk is full"
		s.addAgentFinding(c, ofDisk).advise("free or add disk space for images on %s", node)
	case pullUntrusted:
		c.Brief += ", since the node does not trust " + registry
		blameNodeAlone(c, peers).advise("give the container runtime on %s the certificate authority of %s, or tell it that the registry uses plain HTTP; behind a proxy that inspects TLS, it needs the proxy's", node, registry)
	case pullUnreachable:
		c.Brief += ", since the node cannot reach " + registry
		if len(peers) == 0 {
			peers = s.elsewhere(func(t *objects.Tenant) bool { return s.pulledSince(t, registry) })
		}
		s.addAgentFinding(blameNodeAlone(c, peers), ofPulling).advise("check the name %s, and the DNS, route and proxy that the container runtime on %s uses to reach it", registry, node)
	default:
		if len(peers) > 0 {
			s.addAgentFinding(blameNodeAlone(c, peers), ofPulling).advise("compare the container runtime's settings on %s with those on %s", node, peers[0].node)
		} else if !s.askForEvents(c) {
			c.do(s.edit("check the image's name and tag, and the pod's imagePullSecrets"))
		}
	}
}

// pulledSince reports whether a younger pod runs an image from the same registry.
func (s *subject) pulledSince(t *objects.Tenant, registry string) bool {
	return t.Traits.Running && !s.startTime().IsZero() && t.Traits.Created > s.startTime().Unix() &&
		slices.ContainsFunc(t.Traits.Images(), func(image string) bool { return registryOf(image) == registry })
}

func blameNodeAlone(c *cause, peers []placedPod) *cause {
	if len(peers) > 0 {
		c.say("the pod %s got its image from there on %s, so this node is the likely cause", peers[0].ID, peers[0].node)
	}
	return c
}

func (s *subject) adviseCredentials(c *cause, registry string, peers []placedPod) {
	var named, missing []string
	for _, ref := range s.Pod.Spec.ImagePullSecrets {
		if named = append(named, ref.Name); s.askedByName() {
			if _, presence := s.lookUp(reference{secret, ref.Name, ""}); presence == objects.Absent {
				missing = append(missing, ref.Name)
			}
		}
	}
	siblings := slices.DeleteFunc(peers, func(p placedPod) bool { return !s.Pod.IsSibling(p.Tenant) })
	switch event := objects.Newest(s.events(), "FailedToRetrieveImagePullSecret"); {
	case len(missing) > 0:
		c.say("its pull secret %s does not exist", words.List(missing)).advise("create that Secret in namespace %s", s.Pod.Namespace)
	case event != nil && !s.Live:
		c.say("a pull secret is missing%s", event.Quote()).advise("create that Secret in namespace %s", s.Pod.Namespace)
	case len(named) > 0:
		c.advise("check the image's name, and that the pull secret %s has a valid login for %s", words.List(named), registry)
	case len(siblings) > 0:
		blameNodeAlone(c, siblings).advise("give %s the registry credentials or the cloud role that %s has, or give the pod imagePullSecrets", s.nodeName(), siblings[0].node)
	default:
		c.do(s.edit("check the image's name, since a registry also refuses a name that it does not know, and give the pod imagePullSecrets that may read it"))
	}
}

func (s *subject) platform() string {
	if s.node != nil {
		if arch := cmp.Or(s.node.Labels[corev1.LabelArchStable], s.node.Status.NodeInfo.Architecture); arch != "" {
			return "the node's platform, " + strings.TrimPrefix(s.node.OS()+"/"+arch, "/")
		}
	}
	return "the node's CPU or system"
}

func (s *subject) otherPlatform() kubectl.Step {
	return s.edit("use an image that is built for %s, or select other nodes by %s and %s", s.platform(), corev1.LabelArchStable, corev1.LabelOSStable)
}
