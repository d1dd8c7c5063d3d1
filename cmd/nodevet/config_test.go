package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nodevet/cmd/internal/cli"
)

func checkConfig(t *testing.T, text string, flags ...string) (cli.ExitStatus, string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(file, []byte("apiVersion: nodevet/v1\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	status := run(t.Context(), append([]string{"config", "check", file}, flags...), nil, &out, &out)
	return status, out.String()
}

func TestConfigCheckRefusesWhatTheAgentWould(t *testing.T) {
	for text, says := range map[string]string{
		"forecastHorizn: 2h":      "forecastHorizon",
		"skip: [nodfs]":           "nodefs",
		"profile: kubadm":         "kubeadm",
		"only: [server]":          "no check",
		"dockerEditions: [mobi]":  "moby",
		"kubeletVersion: latest":  "latest",
		"listen: localhost":       "listen",
		"listen: ':70000'":        "listen",
		"hostRoot: /no/such":      "--skip-paths",
		"kubeletConfig: /no/such": "--skip-paths",
		"kubeconfig: /no/such":    "--skip-paths",
	} {
		if status, out := checkConfig(t, text); status != cli.ExitUsage || !strings.Contains(out, says) {
			t.Errorf("%s: %v: %s", text, status, out)
		}
	}
	for _, flag := range []string{"--profile=kubadm", "--skipp=swap"} {
		if status, out := checkConfig(t, "", flag); status != cli.ExitUsage {
			t.Errorf("%s: %v: %s", flag, status, out)
		}
	}
}

func TestConfigCheckAcceptsAConfigForAnotherHost(t *testing.T) {
	status, out := checkConfig(t, "hostRoot: /no/such\nskip: [nodefs]", "--skip-paths", "--expose-status", "-o", "json")
	if status != cli.ExitOK || !strings.HasSuffix(out, "config.yaml is valid\n") {
		t.Errorf("%v: %s", status, out)
	}
}
