//go:build !windows

package cli

import "github.com/spf13/cobra"

// allowServiceManager has nothing to add: systemd runs the agent as it is.
func allowServiceManager(*cobra.Command) {}
