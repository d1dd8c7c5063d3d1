package kubelet

import (
	"testing"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/host/hosttest"
)

func TestTheNodeIsNamedByTheCertificateEvenWhileTheKubeletIsDown(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{"/proc/sys/kernel/hostname": "Host-A\n"})
	profile := distro.Profile{Kubelet: distro.Kubelet{Kubeconfig: "/kubeconfig"}}
	finder, err := NewFinder(h.Host, profile, "", "")
	if err != nil {
		t.Fatal(err)
	}
	before := finder.NodeName(t.Context())
	h.Write(hosttest.Files{"/kubeconfig": hosttest.Kubeconfig("https://api", "/c.pem"), "/c.pem": hosttest.Certificate(t, "system:node:w7", 0, time.Hour)})
	if after := finder.NodeName(t.Context()); before != "host-a" || after != "w7" {
		t.Errorf("got %s, then %s", before, after)
	}
}
