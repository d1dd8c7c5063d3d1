package daemon

import (
	"strings"
	"testing"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

func TestOnlyALinkedMountGivesTheRemedy(t *testing.T) {
	hung := []host.Mount{
		{Point: "/a", Type: "nfs", Device: "nas:/1", Number: "0:1"},
		{Point: "/b", Type: "nfs", Device: "nas:/2", Number: "0:2"},
		{Point: "/c", Type: "nfs", Device: "nas:/2", Number: "0:2"},
	}
	for linked, want := range map[string]struct{ remedy, names string }{
		"":   {"restart it", "/a (nfs, from nas:/1) and /b (nfs, from nas:/2)"},
		"/c": {"nas:/2, or run `umount -f -l /c`", "/c (nfs, from nas:/2) and /a (nfs, from nas:/1)"},
	} {
		got := health.Render(WithHungMounts(health.Failed("Hung", "it hangs").WithRemedy("restart it"), hung, func(m host.Mount) bool { return m.Point == linked }))
		if !strings.Contains(got.Remedy, want.remedy) || got.Message != "it hangs; a mount is hung: "+want.names {
			t.Errorf("linked to %q: %s | %s", linked, got.Message, got.Remedy)
		}
	}
}

func TestADaemonIsLinkedToAMountByABlockedThread(t *testing.T) {
	for state, want := range map[string]bool{"D": true, "S": false, "T": false} {
		f := hosttest.New(t, hosttest.Process(7, time.Hour, "kubelet"), hosttest.Files{"/proc/7/task/8/stat": "8 (kubelet) " + state + " 1"})
		w := &Watcher{host: f.Host, Daemon: Daemon{Log: nodetest.Open(t, f.Host, node.Options{}).Logs.Kubelet}}
		if w.blockedInKernel(t.Context()) != want {
			t.Errorf("a thread in the state %s: want %t", state, want)
		}
	}
}
