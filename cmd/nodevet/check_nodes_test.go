package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"nodevet/cmd/internal/cli"
)

func TestOnlyTheFlagsThatSayWhatToCheckReachANode(t *testing.T) {
	cmd := &cobra.Command{Use: "check"}
	pass := newOnePass(cmd, func(*cli.Settings) {})
	if err := cmd.ParseFlags(strings.Fields("--all-nodes --token secret --kubeconfig k -o yaml --strict --only swap,kernel --profile k3s")); err != nil {
		t.Fatal(err)
	}
	if got, want := pass.agentArguments(), []string{"check", "--in-agent", "--output=json", "--only=swap,kernel", "--profile=k3s"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestMistakesInChoosingNodesAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"check --node=":                              "no node was named",
		"check --selector=":                          "no node was named",
		"check --all-nodes=false":                    "no node was named",
		"check --node a --all-nodes":                 "none of the others",
		"check -l a=(":                               "--selector",
		"check --node a --host-root /host":           "--host-root is for this host",
		"preflight --for rebot":                      `did you mean "reboot"`,
		"preflight --for drain":                      "no node was named",
		"preflight --for drain --node a --only swap": "--only is for a host's checks",
		"preflight -f dump.json":                     "only for --for drain",
		"preflight --for upgrade":                    "--kubelet-version",
	} {
		var out strings.Builder
		if exit := run(t.Context(), append(strings.Fields(line), "--kubeconfig", "/no/such"), nil, &out, &out); exit != cli.ExitUsage || !strings.Contains(out.String(), want) {
			t.Errorf("%s: exit status %d: %s", line, exit, &out)
		}
	}
}
