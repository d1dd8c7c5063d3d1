//go:build e2e && linux

package windows_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

const (
	dockerd    = `C:\bin\dockerd.exe`
	versionKey = `HKLM\Software\Microsoft\Windows NT\CurrentVersion`
)

// patchLevel holds until the test ends.
func (m *machine) patchLevel(t *testing.T, patch string) {
	t.Helper()
	set := func(patch string) {
		m.run(t, "reg", "add", versionKey, "/v", "UBR", "/t", "REG_DWORD", "/d", patch, "/f").OK(t)
	}
	set(patch)
	t.Cleanup(func() { set("5000") })
}

func (m *machine) rancherRefusesCommunity(t *testing.T) {
	m.patchLevel(t, "107")
	m.daemon(t, dockerd, "Docker Engine - Community", "19.03.2", "windows")
	r := m.report(t, "preflight", "--profile", "rancher-windows")
	edition := r.expect(t, health.DockerEdition, health.Fail, "Only support with Docker EE", "Mirantis Container Runtime", "containerd")
	r.expect(t, "windows.version", health.Pass, "Windows Server 2019 Datacenter is build 17763.107")
	r.expect(t, "docker.pipe", health.Pass)
	r.expect(t, health.NodeFSInodesFree, health.Skip)
	r.expectOnly(t, health.DockerEdition)
	if r.run.Exit != 1 || edition.Facts.Edition != "community" {
		t.Errorf("got %s", r.run)
	}

	t.Log(m.run(t, nodevet, "preflight", "--profile", "rancher-windows", "--only", "docker.edition,docker.engine,windows.version").Stdout)
	text := m.run(t, nodevet, "preflight").Stdout
	lab.Must(t, contains(text, "profile generic-windows", "WARN  docker.edition", "community edition", "--profile rancher-windows"))
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }) {
		t.Errorf("redirected output is not plain ASCII, which every code page shows: %q", text)
	}
}

func (m *machine) rancherAcceptsItsEditions(t *testing.T) {
	for platform, version := range map[string]string{"Docker Engine - Enterprise": "19.03.5", "Mirantis Container Runtime": "19.03.19"} {
		t.Run(platform, func(t *testing.T) {
			m.daemon(t, dockerd, platform, version, "windows")
			r := m.report(t, "preflight", "--profile", "rancher-windows")
			r.expect(t, health.DockerEdition, health.Pass, platform)
			r.expectOnly(t)
		})
	}
}

func (m *machine) everyProblemInOnePass(t *testing.T) {
	const pending = `HKLM\Software\Microsoft\Windows\CurrentVersion\Component Based Servicing\RebootPending`
	const feature = `HKLM\Software\Microsoft\Windows\CurrentVersion\Component Based Servicing\Notifications\OptionalFeatures\Containers`
	m.run(t, "reg", "add", pending, "/f").OK(t)
	m.run(t, "reg", "add", feature, "/v", "Selection", "/t", "REG_DWORD", "/d", "0", "/f").OK(t)
	t.Cleanup(func() {
		m.run(t, "reg", "delete", pending, "/f").OK(t)
		m.run(t, "reg", "delete", feature, "/f").OK(t)
	})
	m.run(t, "sc", "create", "docker", "binpath=", dockerd, "start=", "disabled").OK(t)
	t.Cleanup(func() { m.run(t, "sc", "delete", "docker").OK(t) })
	m.daemon(t, "ENGINE_PROXY=http://user:secret@proxy.invalid:3128", dockerd, "Docker Engine - Community", "19.03.2", "linux")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	r := m.report(t, "preflight", "--profile", "rancher-windows", "--server", server.URL, "--node-name", "win_1")
	r.expect(t, health.DockerEdition, health.Fail)
	r.expect(t, "docker.mode", health.Fail, "linux containers")
	r.expect(t, "windows.containers", health.Fail, "Install-WindowsFeature")
	r.expect(t, "server.connection", health.Pass)
	r.expect(t, "host.name", health.Fail, "win_1")
	r.expect(t, "windows.reboot", health.Warn, "Restart-Computer")
	r.expect(t, "windows.runtimeService", health.Warn, "docker is disabled; dockerd runs outside it")
	// No proxy captures loopback, and the test may contact nothing else, so this run makes no contact.
	r = m.report(t, "preflight", "--profile", "rancher-windows", "--server", "https://rancher.invalid", "--only", "network.proxy")
	r.expect(t, "network.proxy", health.Warn, "Docker (http://proxy.invalid:3128)", "rancher.invalid")
	if strings.Contains(r.run.Stdout, "secret") {
		t.Errorf("the proxy's password is in %s", r.run)
	}
}

func (m *machine) savedConfigs(t *testing.T) {
	const config = "apiVersion: nodevet/v1\r\nprofile: rke2\r\nonly: [windows.version]\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(config)
	lab.Must(t, err)
	for _, saved := range []string{"\ufeff" + config, wide} {
		m.write(t, `C:\nodevet.yaml`, saved)
		if r := m.report(t, "preflight", "--config", `C:\nodevet.yaml`); r.Profile != "rke2-windows" || len(r.Checks) != 1 || r.run.Exit != 0 {
			t.Errorf("got %s", r.run)
		}
	}
}

// join makes the machine a kubeadm node until the test ends, and returns its kubelet.
func (m *machine) join(t *testing.T, flags ...string) *lab.Process {
	t.Helper()
	port := lab.FreePort(t)
	m.write(t, `C:\var\lib\kubelet\kubeadm-flags.env`, `KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=npipe:////./pipe/containerd-containerd"`)
	m.write(t, `C:\var\lib\kubelet\config.yaml`, "kind: KubeletConfiguration\r\nhealthzPort: "+port+
		"\r\nsystemReserved: {memory: 100Mi}\r\nevictionHard: {memory.available: 7Mi, nodefs.available: 1Mi, pid.available: 99%}\r\n")
	m.write(t, `C:\etc\cni\net.d\10-calico.conf`, `{"name": "Calico", "type": "calico"}`)
	m.write(t, `C:\var\log\kubelet\kubelet.log`, "I0101 00:00:00.000000 1 server.go:1] \"Started kubelet\"\r\n")
	m.write(t, `C:\var\log\containerd\containerd.log`, "level=info msg=\"containerd successfully booted\"\r\n")
	m.daemon(t, `C:\bin\containerd.exe`)
	return m.daemon(t, append([]string{`C:\bin\kubelet.exe`, "--healthz-port=" + port, "--config=/var/lib/kubelet/config.yaml",
		"--container-runtime-endpoint=npipe:////./pipe/containerd-containerd", "--hostname-override=win1", "--resolv-conf="}, flags...)...)
}

func (m *machine) joinedNode(t *testing.T) {
	kubelet := m.join(t)
	r := m.report(t, "check")
	r.expectOnly(t)
	if r.Profile != "kubeadm-windows" {
		t.Errorf("the profile is %s (%s)", r.Profile, r.ProfileEvidence)
	}
	r.expect(t, health.MemoryAvailable, health.Pass, "commit memory", `7 MiB (from C:\var\lib\kubelet\config.yaml)`)
	r.expect(t, health.PIDAvailable, health.Pass, "Kubernetes will neither taint nor evict")
	r.expect(t, health.KubeletHealth, health.Pass, "the kubelet (pid ")
	r.expect(t, health.RuntimeHealth, health.Pass, `containerd v1.7.0 (\\.\pipe\containerd-containerd)`)
	r.expect(t, health.DockerEngine, health.Skip)
	r.expect(t, "windows.network", health.Pass, `"Calico"`, "Overlay")

	t.Cleanup(func() {
		lab.Must(t, os.WriteFile(m.path(`C:\hns.json`), []byte(calicoNetwork), 0o600))
	})
	m.write(t, `C:\hns.json`, `{"Success":true,"Output":[]}`)
	kubelet.Stop()
	r = m.report(t, "check", "--kubelet-version", "1.30")
	r.expect(t, health.MemoryAvailable, health.Pass, "physical memory")
	r.expect(t, health.KubeletHealth, health.Fail, "not running", "Restart-Service")
	// Wine's uptime is this machine's, and a network that is missing just after a boot is only a warning.
	if network := m.report(t, "check", "--only", "windows.network").Checks[0]; !network.Status.IsProblem() || network.Facts.Wanted != "Calico" {
		t.Errorf("with no HNS network: %+v", network)
	}
}

func (m *machine) consumers(t *testing.T) {
	m.join(t, "--eviction-hard=memory.available<99.99%,imagefs.available<99.99%")
	m.daemon(t, `C:\bin\hog.exe`, lab.FreePort(t))
	m.write(t, `C:\nodevet.yaml`, "apiVersion: nodevet/v1\nfloors: {handles.available: 99.99%}\n")
	r := m.report(t, "check", "--config", `C:\nodevet.yaml`)
	r.expect(t, health.HandlesAvailable, health.Fail, "largest: process hog (")
	r.expect(t, health.MemoryAvailable, health.Fail, "from the --eviction-hard flag", "largest: process ")
	r.expect(t, health.ImageFSAvailable, health.Fail, "largest: images (40 GiB)")
}
