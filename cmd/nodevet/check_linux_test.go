package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"nodevet/cmd/internal/cli"
	"nodevet/probes/health"
)

// hostWithFreePIDs returns the root of a host that has 1000 PIDs, and so a floor of 50 and a warning below 150.
func hostWithFreePIDs(t *testing.T, free int) string {
	t.Helper()
	root := t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, "proc/sys/kernel"), 0o750); err != nil {
		t.Fatal(err)
	}
	saveFile(t, filepath.Join(root, "proc/loadavg"), fmt.Sprintf("0 0 0 1/%d 1\n", 1000-free))
	saveFile(t, filepath.Join(root, "proc/sys/kernel/pid_max"), "1000\n")
	return root
}

func saveFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func runCheck(t *testing.T, root, args string) (status cli.ExitStatus, stdout, stderr string) {
	t.Helper()
	var out, errOut bytes.Buffer
	status = run(t.Context(), append([]string{"check", "--host-root", root}, strings.Fields(args)...), nil, &out, &errOut)
	return status, out.String(), errOut.String()
}

func TestCheckExitStatus(t *testing.T) {
	for _, c := range []struct {
		free int
		args string
		want cli.ExitStatus
	}{
		{900, "--only pid.available", cli.ExitOK},
		{100, "--only pid.available", cli.ExitOK},
		{100, "--only pid.available --strict", cli.ExitFailed},
		{10, "--only pid.available", cli.ExitFailed},
		{900, "--only pid.available,memory.available", cli.ExitUnknown},
		{100, "--only pid.available,memory.available --strict", cli.ExitFailed},
		{10, "--only pid.available,memory.available", cli.ExitFailed},
		{900, "--only pid.available,memory.available --skip memory", cli.ExitOK},
	} {
		if got, out, errOut := runCheck(t, hostWithFreePIDs(t, c.free), c.args); got != c.want || errOut != "" {
			t.Errorf("%+v: got %d\n%s%s", c, got, out, errOut)
		}
	}
}

func TestCheckRefusesMistakesWithTheNearestName(t *testing.T) {
	for args, want := range map[string]string{
		"--only memory.availble":       `did you mean "memory.available"`,
		"--skip dokcer":                `did you mean "docker"`,
		"--skip forwarding":            `did you mean "kernel.forwarding"`,
		"--profile kubadm":             `did you mean "kubeadm"`,
		"--docker-editions entreprice": `did you mean "enterprise"`,
		"-o jsn":                       `did you mean "json"`,
		"--kubelet-version latest":     "not a kubelet version",
		"--kubelet-config /no/such":    "/no/such",
		"--config /no/such":            "/no/such",
		"--host-root /no/such":         "not a directory",
		"--only docker --skip docker":  "no check",
	} {
		if got, out, errOut := runCheck(t, t.TempDir(), args); got != cli.ExitUsage || out != "" || !strings.Contains(errOut, want) {
			t.Errorf("%s: got %d, %q, %q", args, got, out, errOut)
		}
	}
}

func TestCheckPrintsProblemsFirstWithTheirNextStep(t *testing.T) {
	_, out, _ := runCheck(t, hostWithFreePIDs(t, 10), "--only docker.engine,pid.available")
	lines := strings.Split(out, "\n")
	if !strings.HasPrefix(lines[2], "FAIL  pid.available  the host has 10 of 1000") || !strings.Contains(lines[3], "next:  end at least 40") ||
		!strings.HasSuffix(out, "1 other check: 1 skip; profile generic. -o wide lists them.\n") || !strings.HasSuffix(lines[0], " is failing.") || strings.Contains(out, "\x1b") {
		t.Errorf("got:\n%s", out)
	}
}

func TestAFlagBeatsTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	root := hostWithFreePIDs(t, 900)
	file := saveFile(t, filepath.Join(root, "c.yaml"), "apiVersion: nodevet/v1\nnodeName: file\nonly: [pid.available]\nfloors: {pid.available: 95%}")
	for _, c := range []struct{ env, flag, want string }{{"", "", "file"}, {"env", "", "env"}, {"env", "--node-name flag", "flag"}} {
		t.Setenv("NODE_NAME", c.env)
		var fromJSON, fromYAML health.Report
		_, out, _ := runCheck(t, root, "-o json --config "+file+" "+c.flag)
		jsonErr := json.Unmarshal([]byte(out), &fromJSON)
		_, out, _ = runCheck(t, root, "-o yaml --config "+file+" "+c.flag)
		yamlErr := yaml.Unmarshal([]byte(out), &fromYAML)
		for _, got := range []health.Report{fromJSON, fromYAML} {
			if got.APIVersion != "nodevet/v1" || got.Host != c.want || got.Status != health.Fail || len(got.Checks) != 1 {
				t.Errorf("%+v: got %+v, %v, %v", c, got, jsonErr, yamlErr)
			}
		}
	}
}
