package suite

import (
	"context"

	"nodevet/agent/config"
	"nodevet/probes/collect"
	"nodevet/probes/describe"
	"nodevet/probes/description"
	"nodevet/probes/node"
)

// Evidence is a host's logs, configs and tables, with their secrets masked.
type Evidence struct {
	// Files are named by relative paths with forward slashes. Missing says why a file, or a part of one, is not there.
	Files, Missing map[string]string
	// Mask removes secrets from other text about this host.
	Mask func(string) string
	// Settings is nil if they could not be read in time.
	Settings description.Description
}

// Collect gathers the host's evidence for a ticket, until ctx ends. An error means a bad setting.
func Collect(ctx context.Context, c *config.Config) (Evidence, error) {
	env, err := node.Open(withSettings(node.Options{}, c))
	if err != nil {
		return Evidence{}, err
	}
	defer env.Close()
	described := make(chan description.Description, 1)
	go func() { described <- describe.NewReader(env).Read(ctx) }()
	items, mask := collect.Host(ctx, collect.Sources{Host: env.Host, Profile: env.Profile, Daemons: env.Logs.Daemons()})
	found := Evidence{Files: map[string]string{}, Missing: map[string]string{}, Mask: mask}
	for _, item := range items {
		if item.Text != "" {
			found.Files[item.Name] = item.Text
		}
		if item.Missing != "" {
			found.Missing[item.Name] = item.Missing
		}
	}
	select {
	case found.Settings = <-described:
	case <-ctx.Done():
	}
	return found, nil
}
