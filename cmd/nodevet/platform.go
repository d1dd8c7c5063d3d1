package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"nodevet/cmd/nodevet/internal/bundle"
)

// requireNodeSystem refuses a command that examines this host, on a system that cannot be a node.
func requireNodeSystem(cmd *cobra.Command, system string) error {
	for cmd.HasParent() && cmd.Parent().HasParent() {
		cmd = cmd.Parent()
	}
	name := cmd.Name()
	ofHost := slices.Contains([]string{"agent", "service", "config", bundle.AgentCommand}, name)
	if slices.Contains([]string{"preflight", "check", "bundle"}, name) && !slices.ContainsFunc(targetFlags, cmd.Flags().Changed) && !cmd.Flags().Changed("filename") {
		name, ofHost = name+" without --node", true
	}
	if !ofHost || system != "darwin" {
		return nil
	}
	return fmt.Errorf("%s is not supported on macOS: it works on a Linux or Windows node\nFrom here, use status, explain, or check --node", name)
}
