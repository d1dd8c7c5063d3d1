//go:build linux

package distro

import (
	"strings"
	"testing"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
)

func TestWindowsHostsAreToldApart(t *testing.T) {
	// On Linux, each of these Windows paths is one file name.
	for _, c := range []struct {
		paths          []string
		want, evidence string
	}{
		{nil, "generic-windows", "no distribution's files"},
		{[]string{DockerPipe}, "generic-windows", "--profile rancher-windows"},
		{[]string{DockerPipe, containerdPipe}, "generic-windows", "found no distribution's files"},
		{[]string{DockerPipe, `C:\etc\rancher\wins.exe`}, "rancher-windows", "wins.exe"},
		{[]string{`C:\usr\local\bin\rke2.exe`, `C:\etc\rancher\wins.exe`}, "rke2-windows", "rke2.exe"},
		{[]string{`C:\k\kubeadm.exe`}, "kubeadm-windows", "kubeadm.exe"},
		{[]string{`C:\k\kubeadm.exe`, `C:\k\azure.json`}, "aks-windows", "azure.json"},
		{[]string{`C:\etc\rancher\rke2`, `C:\etc\kubernetes\kubelet.conf`}, "kubeadm-windows", "kubelet.conf"},
	} {
		fixture := hosttest.New(t)
		for _, path := range c.paths {
			fixture.Write(hosttest.Files{path: ""})
		}
		profile, evidence := detect(profiles(), health.Windows, fixture.Host)
		if profile, evidence = doubtingDocker(profile, evidence, fixture.Host); profile.Name != c.want || !strings.Contains(evidence, c.evidence) {
			t.Errorf("%q: got %s (%s)", c.paths, profile.Name, evidence)
		}
	}
}

func TestALinuxProfileHasATwinOnWindows(t *testing.T) {
	for name, want := range map[string]string{
		"kubeadm": "kubeadm-windows", "rke2": "rke2-windows", "rke1": "rancher-windows", "eks": "generic-windows",
		"aks-windows": "aks-windows", "rancher": "rancher-windows", "kubadm": "kubadm",
	} {
		if got := windowsTwin(name); got != want {
			t.Errorf("%s stands for %s, want %s", name, got, want)
		}
	}
}
