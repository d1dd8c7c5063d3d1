//go:build e2e && linux

package oncall

import (
	"os/exec"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
)

// agentConfig fails a check on the nodes that have a label, which only their agents can see.
const agentConfig = `{"overrides": [{"name": "gpu", "selector": "pool=gpu", "settings": {"checks": [
  {"id": "gpu.driver", "remedy": "install the driver", "file": {"path": "/etc/gpu-driver"}}]}}]}`

// deploy is DeployAgent with that config.
func (s shift) deploy(t *testing.T) {
	t.Helper()
	s.LoadImage(t)
	s.Apply(t, lab.Run(t, exec.Command(lab.RepoPath("deploy/render.sh"), "--set-json", "config="+agentConfig)).OK(t))
	s.w1.AwaitAgent(t)
	s.w2.AwaitAgent(t)
}

func (s shift) checkAgreesWithTheAgent(t *testing.T) {
	s.Kubectl(t, "label", "node", "w1", "pool=gpu")
	defer s.Kubectl(t, "label", "node", "w1", "pool-")
	const only, cause = "--only=gpu,kubelet.health,runtime.health", "/etc/gpu-driver does not exist"
	s.await(t, 1, []string{"check", "--all-nodes", only}, "1 of 2 nodes is failing.", "FAIL  w1\n", cause, "install the driver")
	s.await(t, 0, []string{"check", "--node", "w2", only}, "w2 passed the chosen checks.")
	s.await(t, 2, []string{"check", "-l", "pool=gpu", "--skip", "dokcer"}, `did you mean "docker"`)

	s.await(t, -1, []string{"preflight", "--for", "reboot", "--all-nodes", "-o", "json"}, `"name": "w2"`, `"id": "reboot.fstab"`)

	// Root must not take its settings, which can name programs, from an agent that another user has started.
	s.w1.Sh(t, "install -m 755 "+s.w1.Install(t)+"-agent /run/")
	other := lab.Background(t, s.w1.Command("setpriv", "--reuid=65534", "/run/nodevet-agent", "agent", "--only=swap", "--listen=127.0.0.1:20999"))
	defer other.Stop()
	lab.Eventually(t, lab.Timeout, func() error { return mentions(other.Output(t), "serving") })

	pod := s.w1.AwaitAgent(t).Name
	for where, result := range map[string]lab.Result{
		"in the pod":  s.TryKubectl(t, "", "exec", "-n", "nodevet", pod, "--", "nodevet", "check", only),
		"on the host": s.w1.Nodevet(t, "check", only),
	} {
		t.Logf("%s: %s", where, result)
		lab.Must(t, mentions(result.Stderr+result.Stdout, "using the settings of the agent", cause, "2 other checks: 2 pass"))
	}
	if result := s.w1.Nodevet(t, "check", "--config=", only); !strings.Contains(result.Stderr, `unknown check "gpu"`) {
		t.Errorf("--config= did not give the defaults: %s", result)
	}
}
