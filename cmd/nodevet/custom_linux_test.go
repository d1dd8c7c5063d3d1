package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nodevet/cmd/internal/cli"
)

func TestConfigCheckRefusesMistakesInOwnChecksOfAnyPool(t *testing.T) {
	const check = "{id: a, remedy: b, file: {path: /c}"
	for text, says := range map[string]string{
		"checks: [" + check + ", condition: Ready}]":                                    "belongs to Kubernetes",
		"checks: [" + check + ", condition: hostunfit}]":                                "belongs to nodevet",
		"checks: [" + check + "}, " + check + "}]":                                      "taken",
		"checks: [" + check + ", remdy: b}]":                                            "checks.remedy",
		"unfit: {conditions: [GPUProblem]}":                                             "unfit.conditions",
		"overrides: [{selector: p, settings: {skip: [nodfs]}}]":                         "overrides: p",
		"overrides: [{selector: p, settings: {checks: [" + check + ", stage: soon}]}}]": "stage",
		"npdConfigs: [absent.json]":                                                     "absent.json",
	} {
		if status, out := checkConfig(t, text); status != cli.ExitUsage || !strings.Contains(out, says) {
			t.Errorf("%s: %v: %s", text, status, out)
		}
	}
}

func TestCheckRunsAPoolsScriptFromBesideTheConfig(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"gpu.sh": "#!/bin/sh\necho one is missing; exit 1\n",
		"config.yaml": "apiVersion: nodevet/v1\nonly: [gpu, swap.boot]\n" +
			"overrides: [{selector: pool=gpu, settings: {checks: [{id: gpu.count, remedy: reseat it, timeout: 1m, program: {command: [./gpu.sh]}}]}}]",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for pool, fails := range map[string]bool{"gpu": true, "web": false} {
		var out strings.Builder
		status := run(t.Context(), []string{"preflight", "--config", dir + "/config.yaml", "--host-root", dir, "--node-labels", "pool=" + pool}, nil, &out, &out)
		if (status == cli.ExitFailed) != fails || strings.Contains(out.String(), "one is missing") != fails {
			t.Errorf("%s: %v: %s", pool, status, &out)
		}
	}
}

func TestAServiceGetsItsFilesAndLabelsInAFormThatItCanRead(t *testing.T) {
	t.Chdir(t.TempDir())
	cmd := cli.NewAgentCommand(version)
	if err := cmd.ParseFlags([]string{"--npd-config=a.json", "--npd-config=/b.json", "--node-labels=pool=gpu"}); err != nil {
		t.Fatal(err)
	}
	here, _ := filepath.Abs("a.json")
	if files, labels := flagText(cmd.Flag("npd-config")), flagText(cmd.Flag("node-labels")); files != here+",/b.json" || labels != "pool=gpu" {
		t.Errorf("got %s and %s", files, labels)
	}
}
