package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"nodevet/cmd/internal/cli"
	"nodevet/cmd/nodevet/internal/bundle"
	"nodevet/probes/health"
)

func TestABundleIsReadByTheCommandsThatMadeItsParts(t *testing.T) {
	results, err := json.Marshal(health.Report{Host: "g1", Checks: []health.Result{{ID: "swap", Status: health.Fail, Message: "swap is on\x1b[2J"}}})
	if err != nil {
		t.Fatal(err)
	}
	whole := map[string]string{"results.json": string(results), "cluster/node.json": gpuNode("g1", `""`)}
	for _, c := range []struct {
		line   string
		files  map[string]string
		status cli.ExitStatus
		want   string
	}{
		{"check", whole, cli.ExitFailed, "swap is on"},
		{"explain", whole, cli.ExitOK, "nvidia.com/gpu"},
		{"status", whole, cli.ExitUnknown, "g1"},
		{"check", nil, cli.ExitUsage, "nodevet status -f"},
		{"status", nil, cli.ExitUsage, "nodevet check -f"},
	} {
		var archive, out bytes.Buffer
		if err := (&bundle.Bundle{Summary: "g1", Files: c.files}).Write(&archive); err != nil {
			t.Fatal(err)
		}
		if status := run(t.Context(), []string{c.line, "-f", "-"}, &archive, &out, &out); status != c.status || !strings.Contains(out.String(), c.want) || strings.Contains(out.String(), "\x1b") {
			t.Errorf("%s: status %d: %s", c.line, status, &out)
		}
	}
}

func TestAPastedLogGivesTheAgentsCause(t *testing.T) {
	const klog, journal = "E0309 12:00:00.000000      41 run.go:74] ", "Mar 09 12:00:00 w1 "
	const exited = journal + "systemd[1]: kubelet.service: Main process exited, code=exited, status=1/FAILURE\n"
	for log, want := range map[string]string{
		journal + "kubelet[41]: " + klog + `"command failed" err="failed to parse kubelet flag: unknown flag: --network-plugin"` + "\n" + exited + exited: "has no flag --network-plugin",
		exited: "status=1/FAILURE",
		`time="2026-03-09T12:00:00Z" level=fatal msg="failed to load TOML: /etc/containerd/config.toml: (3, 1): parsing error"`: "correct /etc/containerd/config.toml",
		klog + `"Unable to register node with API server" err="Post \"https://api\": Unauthorized"`:                             "client certificate",
		klog + `"Error syncing pod, skipping" err="failed to \"CreatePodSandbox\" for \"a_b(1)\" with CreatePodSandboxError: \"rpc error: code = Unknown desc = ` +
			`failed to setup network for sandbox \\\"3f\\\": failed to find plugin \\\"loopback\\\" in path\"" pod="shop/web" podUID="1"`: "install the CNI plugin loopback",
	} {
		if out, status := explain(t, log, "-f", "-"); status != cli.ExitFailed || !strings.Contains(out, want) {
			t.Errorf("want %q; status %d:\n%s", want, status, out)
		}
	}
	if out, status := explain(t, klog+"something harmless", "-f", "-"); status != cli.ExitUsage || !strings.Contains(out, "no failure that nodevet knows") {
		t.Errorf("status %d:\n%s", status, out)
	}
}

func TestOnlyExplainAnswersFromALogAlone(t *testing.T) {
	const log = "Mar 09 12:00:00 w1 systemd[1]: kubelet.service: Main process exited, code=exited, status=1/FAILURE\n"
	for command, want := range map[string]string{
		"explain node": "status=1/FAILURE", "explain node w1": "status=1/FAILURE", "timeline w1": "holds no Node", "status": "holds no Node", "diff": "holds no Node",
	} {
		var out strings.Builder
		if status := run(t.Context(), strings.Fields(command+" -f -"), strings.NewReader(log), &out, &out); !strings.Contains(out.String(), want) {
			t.Errorf("%s: status %d: %s", command, status, &out)
		}
	}
}
