package system

import (
	"cmp"
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/node"
)

const (
	reasonInvalidName  health.Reason = "InvalidHostName"
	reasonCapitals     health.Reason = "HostNameHasCapitals"
	reasonCommonName   health.Reason = "HostNameNotUnique"
	reasonNameMismatch health.Reason = "HostNameChanged"

	apartName = "this container has a host name of its own; run it on the host's network"
)

// HostName is the check host.name.
func HostName(env *node.Env) health.Check {
	return health.Check{
		ID: "host.name", Area: health.Precondition, ForPods: true,
		Reads: "the host name, and the kubelet's --hostname-override",
		Why:   "The API server refuses a Node whose name is not a DNS name of at most 63 characters.",
		Run:   checks{env}.hostName,
	}
}

// NodeName is the check node.name.
func NodeName(env *node.Env) health.Check {
	return health.Check{
		ID: health.NodeName, Area: health.Precondition, Stage: health.AfterJoin, ForPods: true,
		Reads: "the host name, the name in the kubelet's client certificate, and the registered Node",
		Why:   "After its next restart, a kubelet with a new name may not touch its old Node, which goes unreachable.",
		Run:   checks{env}.nodeName,
	}
}

func (s checks) hostName(ctx context.Context) health.Result {
	override := s.settings(ctx).HostnameOverride
	if s.Stage == health.BeforeJoin {
		override = cmp.Or(s.NodeName, override)
	}
	if override == "" && s.Host.Apart("uts") {
		return health.Skipped(apartName)
	}
	name, subject := override, "the Node's name"
	if override == "" {
		name, subject = s.Host.Name(), "the host name"
	}
	lower, facts := strings.ToLower(name), health.Facts{Found: name}
	ready, _ := s.Cluster.Ready()
	switch {
	case len(validation.IsDNS1123Subdomain(lower)) > 0 || len(lower) > validation.LabelValueMaxLength:
		facts.Wanted = validName(lower)
		return failIf(!ready)(reasonInvalidName, "Kubernetes rejects %s %q: only letters, digits, - and . are allowed, up to 63 of them", subject, name).
			WithRemedy("%s", s.renameAdvice(override != "", facts.Wanted)).WithFacts(facts)
	case lower == "localhost" || lower == "localhost.localdomain":
		return health.Warned(reasonCommonName, "%s is %s, so a second such host would take over this one's Node", subject, name).
			WithRemedy("give each host a name of its own before it joins").WithFacts(facts)
	case lower != name && override == "" && s.Profile.OS == health.Linux && (!s.joined(ctx) || s.Profile.Name == distro.MicroK8s):
		facts.Wanted = lower
		return health.Warned(reasonCapitals, "%s %s has capitals: the Node will be %s, and installers that keep the capitals fail to register it", subject, name, lower).
			WithRemedy("%s", s.renameAdvice(false, lower)).WithFacts(facts)
	default:
		return health.Passed("%s is a valid name for a Node", lower).WithFacts(facts)
	}
}

func validName(lower string) string {
	parts := strings.FieldsFunc(lower, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name := strings.Join(parts, "-")
	return cmp.Or(strings.TrimRight(name[:min(len(name), validation.LabelValueMaxLength)], "-"), "node-1")
}

// renameAdvice takes a valid name, which needs no quoting.
func (s checks) renameAdvice(overridden bool, name string) string {
	switch {
	case overridden:
		return "give the Node the name " + name
	case s.Profile.OS == health.Windows:
		return "run `Rename-Computer -NewName " + name + "` and restart"
	default:
		return s.Advice().HostName(name)
	}
}

func (s checks) nodeName(ctx context.Context) health.Result {
	state := s.Kubelet.Look(ctx)
	settings := state.Settings
	registered, certified := s.Kubelet.CertifiedName(ctx)
	if !certified {
		registered, _ = s.Cluster.NodeName()
	}
	switch {
	case len(validation.IsDNS1123Subdomain(registered)) > 0:
		return health.Skipped("neither a certificate nor the cluster gives the Node's name")
	case settings.HostnameOverride == "" && s.Host.Apart("uts"):
		return health.Skipped(apartName)
	}
	name := strings.ToLower(cmp.Or(settings.HostnameOverride, s.Host.Name()))
	if name == registered {
		return health.Passed("the kubelet's name matches the Node %s", registered)
	}
	// k3s's --with-node-id adds a suffix.
	if settings.CloudNamesNode || s.Profile.Kubelet.RancherConfig != "" && strings.HasPrefix(registered, name+"-") {
		return health.Skipped("the Node %s is not named after the host", registered)
	}
	if settings.FlagsHidden {
		return health.Skipped("the Node %s may be named by a flag that is out of sight", registered)
	}
	ready, _ := s.Cluster.Ready()
	certain := certified && !ready && !s.Profile.PreparesKernel && state.SettingsErr == nil && !settings.Assumed
	// On Windows a script starts the kubelet, so its flags show only while it runs.
	certain = certain && (state.Process != nil || s.Profile.OS != health.Windows)
	return failIf(certain)(reasonNameMismatch, "the kubelet takes the name %s when it starts, but its Node is %s", name, registered).
		WithRemedy("%s, then restart the kubelet", s.renameAdvice(settings.HostnameOverride != "", registered)).
		WithFacts(health.Facts{Found: name, Wanted: registered})
}
