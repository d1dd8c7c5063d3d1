// Package localagent lets a command use the settings of the agent that runs on this host, so that the two agree.
package localagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nodevet/agent/config"
	"nodevet/agent/server"
	"nodevet/cmd/internal/cli"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

// Use is how much of the agent's settings a command wants.
type Use int

const (
	// All takes every setting, unless the command has a --config of its own.
	All Use = iota
	// HostRoot takes only the place where the agent's container has the host.
	HostRoot
	// Required is All, and an error if they cannot be had.
	Required
)

// agent is a running one.
type agent struct {
	host.Process
	// root is where this process finds the agent's /. It is empty if they have the same.
	root string
}

// Settings returns a command's settings: its flags and environment, over those of the agent or else over its own file.
func Settings(s *cli.Settings, use Use) (config.Config, error) {
	own, err := s.Load()
	if err != nil {
		return own, err
	}
	a := find()
	if a == nil {
		if use == Required {
			err = errors.New("no agent runs in this container")
		}
		return own, err
	}
	theirs, gap := a.settings(s.Cmd.Context())
	if use == Required && gap != nil {
		return own, gap
	}
	note := func(format string, args ...any) {
		s.Cmd.PrintErrln("note:", words.Line(fmt.Sprintf(format, args...), cli.LongestLine))
	}
	if a.root == "" && theirs.HostRoot != "" {
		ShareMemory()
	}
	switch {
	case own.HostRoot != "" && own.HostRoot != theirs.HostRoot:
		return own, nil // The agent watches another host.
	case use == HostRoot || s.Cmd.Flags().Changed("config"):
		own.HostRoot = theirs.HostRoot
		return own, nil
	case gap != nil:
		note("the results may differ from those of the agent that runs here (pid %d): %v", a.PID, gap)
	default:
		note("using the settings of the agent that runs here (pid %d); --config= uses the defaults", a.PID)
	}
	if s.Overlay(&theirs); s.Cmd.Flags().Changed("node-labels") {
		theirs.Applied = nil
	}
	return theirs, nil
}

// ShareMemory is for a command that runs in the agent's container, under the agent's own limit.
func ShareMemory() { debug.SetMemoryLimit(32 << 20) }

// find prefers the agent that has this process's files, as in its own pod, and then the oldest, which has the port.
func find() (found *agent) {
	processes, _ := (&host.Host{}).FindProcesses("nodevet-agent", "nodevet") // An agent that is out of sight is not used.
	for _, p := range processes {
		if len(p.Args) == 0 || p.Args[0] != "agent" || !trusted(p.PID) {
			continue
		}
		if root := rootOf(p.PID); found == nil || found.root != "" && root == "" {
			found = &agent{p, root}
		}
	}
	return found
}

// settings works them out as the agent did. With an error, they are as much as could be learnt.
func (a *agent) settings(ctx context.Context) (config.Config, error) {
	cmd := &cobra.Command{FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}} // It may be of another release.
	s := cli.NewSettings(cmd)
	s.AddAgentFlags()
	flagErr := cmd.ParseFlags(a.Args[1:])
	environment, envErr := (&host.Host{}).Environment(&a.Process)
	s.Getenv = func(name string) string {
		if i := slices.IndexFunc(environment, func(v string) bool { return strings.HasPrefix(v, name+"=") }); i >= 0 {
			return environment[i][len(name)+1:]
		}
		return ""
	}
	c, fileErr := config.Default(), error(nil)
	if s.File != "" {
		if c, fileErr = config.Load(a.path(s.File)); fileErr != nil {
			c = config.Default()
		}
	}
	s.Overlay(&c)
	a.translate(&c)
	if err := cmp.Or(flagErr, fileErr, envErr); err != nil || len(c.Overrides) == 0 {
		return c, err
	}
	latest, err := server.Status(ctx, c.Listen)
	if err != nil {
		return c, fmt.Errorf("only the agent knows which overrides apply, and %w", err)
	}
	c.Applied = append([]string{}, latest.Overrides...)
	return c, nil
}

// translate makes the agent's paths mean the same in this process.
func (a *agent) translate(c *config.Config) {
	if a.root != "" {
		c.HostRoot = "" // It is in a container, and this process is on the host itself.
	} else if c.HostRoot != "" {
		c.HostRoot = a.path(c.HostRoot)
	}
	for i, file := range c.NPDConfigs {
		if a.root == "" || !strings.HasPrefix(file, a.root) { // A relative one in the file is beside the config already.
			c.NPDConfigs[i] = a.path(file)
		}
	}
	if c.KubeletConfig != "" && !(&host.Host{}).Exists(c.HostRoot+c.KubeletConfig) {
		c.KubeletConfig = a.path(c.KubeletConfig)
	}
}
