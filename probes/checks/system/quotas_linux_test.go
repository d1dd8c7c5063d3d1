package system

import (
	"os"
	"strings"
	"testing"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

func TestKernelLimitsWithMisleadingErrors(t *testing.T) {
	for want, files := range map[string]hosttest.Files{
		"pass root's keys and the bytes of root's keys are within": {"/proc/key-users": "    0:    10 9/9 3/1000000 40/25000000\n 1000: 200 200/200 200/200 9/20000\n"},
		"fail root's keys are at 200 of":                           {"/proc/key-users": "    0:   200 200/200 200/200 40/25000000\n"},
		"warn memory cgroups are at 60000":                         {"/proc/cgroups": "memory\t4\t60000\t1\n"},
		"skip":                                                     {"/proc/cgroups": "memory\t0\t70000\t1\n", "/proc/sys/fs/mount-max": "100"},
		"fail the host's mounts are at 100":                        {"/proc/sys/fs/mount-max": "100", "/proc/1/mountinfo": strings.Repeat("1 1 0:1 / /a rw - tmpfs t rw\n", 100)},
		"fail net namespaces":                                      {"/proc/sys/user/max_net_namespaces": "0"},
	} {
		got := nodetest.Run(t, nodetest.Open(t, hosttest.New(t, files).Host, node.Options{}), KernelLimits)
		if !strings.HasPrefix(string(got.Status)+" "+got.Message, want) {
			t.Errorf("want %s, got %s %s", want, got.Status, got.Message)
		}
	}
}

func TestWhoHoldsTheInotifyWatches(t *testing.T) {
	h := hosttest.New(t, hosttest.Process(9, time.Hour, "leaky"), hosttest.Process(10, time.Hour, "editor"), hosttest.Files{
		"/proc/sys/fs/inotify/max_user_watches": "500",
		"/proc/9/status":                        "Name:\tleaky\nUid:\t0\t0\t0\t0\n",
		"/proc/9/fdinfo/3":                      "pos:\t0\n" + strings.Repeat("inotify wd:1 ino:2\n", 500),
		"/proc/10/status":                       "Name:\teditor\nUid:\t1000\t1000\t1000\t1000\n",
		"/proc/10/fdinfo/3":                     strings.Repeat("inotify wd:1 ino:2\n", 400),
	})
	hosttest.Must(t, os.Symlink("anon_inode:inotify", h.Prepare("/proc/9/fd/3")))
	hosttest.Must(t, os.Symlink("anon_inode:inotify", h.Prepare("/proc/10/fd/3")))
	got := nodetest.Run(t, nodetest.Open(t, h.Host, node.Options{}), InotifyWatches)
	if got.Status != health.Fail || got.Message != "root holds 500 of its 500 inotify watches; largest: leaky[9] (500)" {
		t.Errorf("%s %s", got.Status, got.Message)
	}
}

func TestAConnectionTableThatCannotBeCountedDoesNotPass(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{"/proc/sys/net/netfilter/nf_conntrack_max": "1000"})
	if got := nodetest.Run(t, nodetest.Open(t, h.Host, node.Options{}), Conntrack); got.Status != health.Skip {
		t.Errorf("%s %s", got.Status, got.Message)
	}
}
