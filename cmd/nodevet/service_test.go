package main

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/spf13/cobra"

	"nodevet/cmd/internal/cli"
)

func agentFlagsFor(t *testing.T, args ...string) ([]string, error) {
	t.Helper()
	s := cli.NewSettings(&cobra.Command{})
	s.AddAgentFlags()
	if err := s.Cmd.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	command, err := agentCommand(s)
	return command.Flags, err
}

func TestTheServiceGetsTheGivenFlagsWithAbsolutePaths(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	got, err := agentFlagsFor(t, "--host-root", ".", "--kubeconfig", "kubelet.conf", "--skip", "swap", "--skip", "clock", "--expose-status")
	want := []string{"--expose-status=true", "--host-root=" + dir, "--kubeconfig=" + filepath.Join(dir, "kubelet.conf"), "--skip=swap,clock"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABadSettingIsRefusedBeforeAServiceIsInstalled(t *testing.T) {
	for _, args := range [][]string{{"--profile", "k4s"}, {"--only", "swop"}, {"--listen", "20260"}} {
		if _, err := agentFlagsFor(t, args...); err == nil {
			t.Errorf("%q is accepted", args)
		}
	}
}
