// Command nodevet-agent is `nodevet agent` without the code of the other commands, which would take memory on every node.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"nodevet/cmd/internal/cli"
)

// version is stamped in by the linker.
var version = "dev"

func main() {
	if len(os.Args) < 2 || os.Args[1] != "agent" {
		fmt.Fprintln(os.Stderr, "nodevet:", becomeNodevet())
		os.Exit(int(cli.ExitUsage))
	}
	root := &cobra.Command{Use: "nodevet"}
	root.AddCommand(cli.NewAgentCommand(version))
	os.Exit(int(cli.Execute(cli.UntilSignal(), root)))
}

// becomeNodevet hands the arguments to the full program, so that this one can be the image's entry point.
// It returns only if it cannot.
func becomeNodevet() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	full := filepath.Join(filepath.Dir(self), "nodevet")
	err = syscall.Exec(full, append([]string{full}, os.Args[1:]...), os.Environ()) //nolint:gosec // The path is this program's own.
	return fmt.Errorf("nodevet-agent has only the command agent, and cannot run %s for the others: %w", full, err)
}
