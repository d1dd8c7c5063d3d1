package logs

import (
	"os"
	"path/filepath"
	"testing"

	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
)

func TestWindowsPanicLogIsInTheDaemonsRoot(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config.toml")
	hosttest.Must(t, os.WriteFile(config, []byte("root = 'D:\\cd'\r\n[plugins.a]\r\nroot = 'E:'\r\n"), 0o600))
	for want, command := range map[string][]string{
		`C:\ProgramData\containerd\root\panic.log`: {"containerd", "--run-service", "--log-file", `C:\c.log`},
		`D:\cd\panic.log`:                          {"containerd", "--config", config},
		`F:\r\panic.log`:                           {"containerd", "--config", config, `--root=F:\r`},
		`C:\ProgramData\docker\panic.log`:          {"docker", "--run-service"},
	} {
		if got := panicLog(&host.Host{}, command[0], command); got != want {
			t.Errorf("%q: %s", command, got)
		}
	}
}
