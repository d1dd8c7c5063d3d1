// Package suite puts together the checks for one host. Preflight, check and agent all run this one set.
package suite

import (
	"cmp"
	"slices"

	"nodevet/agent/config"
	"nodevet/agent/internal/forecast"
	"nodevet/probes"
	"nodevet/probes/cri"
	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/microk8s"
	"nodevet/probes/pressure"
	"nodevet/probes/system"
	"nodevet/probes/usage"
	"nodevet/probes/windows"
)

// Suite is the checks that apply to a host at one stage of its life.
type Suite struct {
	// Header names the host and its profile, and has no results yet.
	Header  probes.Report
	Probes  []probes.Probe
	Kubelet *kubelet.Finder
	// Cluster is for the agent to fill in.
	Cluster *probes.ClusterView
	// Notes names the settings that are not honoured, a sentence each.
	Notes []string
}

// targets are the things on the host that several checks ask about.
type targets struct {
	host     *host.Host
	profile  distro.Profile
	kubelet  *kubelet.Finder
	runtime  *cri.Client
	docker   *docker.Client
	editions []docker.Edition
	cluster  *probes.ClusterView
	role     distro.Role
	server   *system.Server
	// continuous marks the agent's suite, whose checks run again and again.
	continuous bool
}

// New builds the suite for a stage. The stage Always gives every check, for listing. An error means a bad setting.
func New(c *config.Config, stage probes.Stage) (*Suite, error) { return build(c, stage, false) }

// NewWatch builds the suite that the agent runs for ever.
func NewWatch(c *config.Config) (*Suite, error) { return build(c, probes.AfterJoin, true) }

// ForLabels builds the suite that follows this one in an agent whose Node has these labels.
func (s *Suite) ForLabels(c *config.Config, labels map[string]string) (*Suite, error) {
	return forLabels(c, labels, probes.AfterJoin, true, s.Cluster)
}

func build(c *config.Config, stage probes.Stage, continuous bool) (*Suite, error) {
	built, err := forLabels(c, c.NodeLabels, stage, continuous, &probes.ClusterView{})
	if err != nil {
		return nil, err
	}
	if err := validateOverrides(c); err != nil {
		return nil, err
	}
	return built, nil
}

func forLabels(c *config.Config, labels map[string]string, stage probes.Stage, continuous bool, cluster *probes.ClusterView) (*Suite, error) {
	c, overrides := c.ForLabels(labels)
	built, err := assemble(c, stage, continuous, cluster)
	if err == nil {
		built.Header.Overrides = overrides
	}
	return built, err
}

func assemble(c *config.Config, stage probes.Stage, continuous bool, cluster *probes.ClusterView) (*Suite, error) {
	s, evidence, err := newTargets(c, cluster)
	if err != nil {
		return nil, err
	}
	s.continuous, s.docker.BeforeJoin = continuous, stage == probes.BeforeJoin
	if stage == probes.BeforeJoin {
		s.kubelet.LearnInstalledVersion()
	}
	all, err := system.WithEvidence(s.probes(c, stage), s.system(c, stage), c.Logs)
	if err != nil {
		return nil, err
	}
	all, notes, err := s.withCustom(c, stage, s.withInsight(c, doubtHungReads(s.host.LastUnanswered, all)))
	if err != nil {
		return nil, err
	}
	selected, err := selectProbes(all, c, stage)
	if err != nil {
		return nil, err
	}
	return &Suite{
		Header:  probes.Report{Host: cmp.Or(c.NodeName, s.host.Name()), Profile: s.profile.Name, ProfileEvidence: evidence},
		Probes:  selected,
		Kubelet: s.kubelet,
		Cluster: s.cluster,
		Notes:   notes,
	}, nil
}

// probes lists every check, in the order of the reference.
func (s *targets) probes(c *config.Config, stage probes.Stage) []probes.Probe {
	return slices.Concat(
		pressure.Probes(pressure.Sources{
			Host: s.host, Kubelet: s.kubelet, ImageDir: s.runtime.ImageDir, Margins: c.WarningMargins, Floors: c.Floors,
		}),
		[]probes.Probe{
			microk8s.Probe(microk8s.Sources{Host: s.host, Profile: s.profile, Kubelet: s.kubelet, Cluster: s.cluster}),
			kubelet.HealthProbe(s.kubelet),
			kubelet.CertificateProbe(s.kubelet),
			s.runtimeProbe(stage),
			docker.EngineProbe(s.docker, s.runtime.IndependentOfDocker),
			docker.EditionProbe(s.docker, s.editions),
		},
		system.Probes(s.system(c, stage)),
		system.KernelFaultProbes(s.host, s.kubelet, s.runtime, s.continuous),
		windows.Probes(windows.Sources{
			Host: s.host, Profile: s.profile, Stage: stage, Engine: s.docker.Engine, RuntimeService: s.runtime.Service,
		}),
	)
}

func (s *targets) system(c *config.Config, stage probes.Stage) *system.Sources {
	return &system.Sources{
		Host: s.host, Profile: s.profile, Role: s.role, Stage: stage, Kubelet: s.kubelet, Runtime: s.runtime, Docker: s.docker,
		Cluster: s.cluster, Server: s.server, NodeName: c.NodeName,
	}
}

func (s *targets) runtimeProbe(stage probes.Stage) probes.Probe {
	health := cri.HealthProbe(s.runtime, stage)
	if stage == probes.BeforeJoin && s.profile.Verifies {
		return s.runtime.RequireOne(health)
	}
	return health
}

// withInsight adds who uses a scarce resource and, in the agent, how long is left. A forecast's warning starts a scan too.
func (s *targets) withInsight(c *config.Config, all []probes.Probe) []probes.Probe {
	mode := usage.Wait
	if s.continuous {
		all, mode = forecast.Attach(all, c.ForecastHorizon.Duration), usage.Background
	}
	return usage.Attach(all, usage.Sources{Host: s.host, Kubelet: s.kubelet, Runtime: s.runtime}, mode)
}

func newTargets(c *config.Config, cluster *probes.ClusterView) (s *targets, evidence string, err error) {
	s = &targets{cluster: cluster}
	if s.host, err = host.New(c.HostRoot); err != nil {
		return nil, "", err
	}
	if s.profile, evidence, err = distro.Choose(c.Profile, s.host); err != nil {
		return nil, "", err
	}
	if hung := s.host.LastUnanswered(); hung != nil && evidence != "" {
		evidence += ", but " + hung.Err.Error()
	}
	if s.kubelet, err = kubelet.NewFinder(s.host, s.profile, c.KubeletConfig, c.KubeletVersion); err != nil {
		return nil, "", err
	}
	if s.runtime, err = cri.NewClient(s.host, s.profile.Runtime, s.kubelet, c.CRIEndpoint); err != nil {
		return nil, "", err
	}
	if s.docker, err = docker.NewClient(s.host, s.profile.Docker, c.DockerHost); err != nil {
		return nil, "", err
	}
	if s.role, err = distro.ParseRole(c.Role); err != nil {
		return nil, "", err
	}
	if s.server, err = system.NewServer(s.host, c.Server, c.ServerCA); err != nil {
		return nil, "", err
	}
	editions := c.DockerEditions
	if len(editions) == 0 {
		editions = s.profile.Docker.Editions
	}
	s.editions, err = docker.ParseEditions(editions)
	return s, evidence, err
}
