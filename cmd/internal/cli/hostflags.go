package cli

import (
	"nodevet/agent/config"
	"nodevet/probes/distro"
	"nodevet/probes/docker"
)

// AddHostFlags declares the flags of every command that runs the checks.
func (s *Settings) AddHostFlags() {
	flags := s.Cmd.Flags()
	Bind(s, flags.String, "profile", "the distribution's `name`, or auto to detect it",
		func(c *config.Config) *string { return &c.Profile })
	Bind(s, flags.String, "host-root", "read the host through this `directory`, as in a container",
		func(c *config.Config) *string { return &c.HostRoot })
	Bind(s, flags.StringSlice, "only", "run only these `checks`, by id or prefix",
		func(c *config.Config) *[]string { return &c.Only })
	Bind(s, flags.StringSlice, "skip", "leave out these `checks`, by id or prefix",
		func(c *config.Config) *[]string { return &c.Skip })
	Bind(s, flags.String, "kubelet-config", "take the kubelet's thresholds from this `file` instead of discovering them",
		func(c *config.Config) *string { return &c.KubeletConfig })
	Bind(s, flags.String, "kubelet-version", "the kubelet's `version`, which decides some defaults and formulas",
		func(c *config.Config) *string { return &c.KubeletVersion })
	Bind(s, flags.String, "cri-endpoint", "the container runtime's `socket`, instead of the kubelet's",
		func(c *config.Config) *string { return &c.CRIEndpoint })
	bindWithEnv(s, "docker-host", "DOCKER_HOST", "the Docker engine's `address`",
		func(c *config.Config) *string { return &c.DockerHost })
	Bind(s, flags.StringSlice, "docker-editions", "accept only these Docker `editions`",
		func(c *config.Config) *[]string { return &c.DockerEditions })
	bindWithEnv(s, "node-name", "NODE_NAME", "the `name` of this host's Node",
		func(c *config.Config) *string { return &c.NodeName })
	Bind(s, flags.StringToString, "node-labels", "apply the config's overrides for these `labels`, where there is no Node to have them",
		func(c *config.Config) *map[string]string { return &c.NodeLabels })
	npdConfigs := flags.StringSlice("npd-config", nil, "also run the rules in this JSON `file` of node-problem-detector's; repeatable")
	s.overlays = append(s.overlays, func(c *config.Config) { c.NPDConfigs = append(c.NPDConfigs, *npdConfigs...) })
	CompleteFlag(s.Cmd, "profile", distro.Names())
	CompleteFlag(s.Cmd, "docker-editions", docker.Editions())
}
