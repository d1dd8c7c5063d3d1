// Package suite picks the checks for one host from a config. Preflight, check and agent all run this one set.
package suite

import (
	"cmp"

	"nodevet/agent/config"
	"nodevet/probes/checks"
	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
)

// Suite is the checks that apply to a host at one stage of its life. Close it once they have stopped.
type Suite struct {
	*node.Env
	// Header names the host and its profile, and has no results yet.
	Header health.Report
	Checks []health.Check
	// Notes names the settings that are not honoured, a sentence each.
	Notes []string
}

// New builds the suite for a stage. The stage Always gives every check, for listing. An error means a bad setting.
func New(c *config.Config, stage health.Stage) (*Suite, error) {
	target, err := kubelet.ParseVersion(c.UpgradeTo)
	if err != nil {
		return nil, err
	}
	return build(c, node.Options{Stage: stage, UpgradeTo: target})
}

// NewWatch builds the suite that the agent runs for ever.
func NewWatch(c *config.Config) (*Suite, error) {
	return build(c, node.Options{Stage: health.AfterJoin, Continuous: true})
}

// ForLabels builds the suite that follows this one in an agent whose Node has these labels.
func (s *Suite) ForLabels(c *config.Config, labels map[string]string) (*Suite, error) {
	return forLabels(c, labels, s.Options)
}

func build(c *config.Config, use node.Options) (*Suite, error) {
	built, err := forLabels(c, c.NodeLabels, use)
	if err != nil {
		return nil, err
	}
	return built, validateOverrides(c)
}

func forLabels(c *config.Config, labels map[string]string, use node.Options) (*Suite, error) {
	c, overrides := c.ForLabels(labels)
	built, err := assemble(c, use)
	if err == nil {
		built.Header.Overrides = overrides
	}
	return built, err
}

func assemble(c *config.Config, use node.Options) (*Suite, error) {
	env, err := node.Open(withSettings(use, c))
	if err != nil {
		return nil, err
	}
	all, notes, err := withCustom(c, env, env.Bind(checks.All()...))
	if err != nil {
		return nil, err
	}
	selected, err := selectChecks(all, c, env.Stage)
	if err != nil {
		return nil, err
	}
	header := health.Report{Host: cmp.Or(c.NodeName, env.Host.Name()), Profile: env.Profile.Name, ProfileEvidence: env.ProfileEvidence}
	return &Suite{Env: env, Header: header, Checks: selected, Notes: notes}, nil
}

// withSettings returns the options with all that the config says about the host.
func withSettings(o node.Options, c *config.Config) node.Options {
	o.HostRoot, o.ProfileName, o.RoleName, o.NodeName = c.HostRoot, c.Profile, c.Role, c.NodeName
	o.KubeletConfig, o.KubeletVersion, o.CRIEndpoint = c.KubeletConfig, c.KubeletVersion, c.CRIEndpoint
	o.DockerHost, o.DockerEditions, o.WitnessNamespace = c.DockerHost, c.DockerEditions, c.WitnessNamespace
	o.ServerURL, o.ServerCA, o.LogLocations = c.Server, c.ServerCA, c.Logs
	o.Margins, o.Floors, o.ForecastHorizon = c.WarningMargins, c.Floors, c.ForecastHorizon.Duration
	return o
}
