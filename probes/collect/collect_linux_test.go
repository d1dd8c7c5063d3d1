package collect_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"nodevet/probes/collect"
	"nodevet/probes/distro"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/logs"
)

func daemon(hub *logs.Hub, key, program string) *logs.Daemon {
	return hub.Add(&logs.Daemon{
		Key: key, Given: logs.Location{Kind: logs.File, Name: "/var/log/" + program + ".log"},
		Identify: func(context.Context) logs.Identity { return logs.Identity{Program: program, Service: program} },
	})
}

func byName(items []collect.Item) map[string]string {
	all := map[string]string{}
	for _, item := range items {
		all[item.Name] = item.Text + item.Missing
	}
	return all
}

func TestAHostsEvidenceHasNoneOfThePlantedSecrets(t *testing.T) {
	const bootstrap, jwt = "abcdef.0123456789leak00", "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJMRUFLIn0.LEAK"
	h := hosttest.New(t, hosttest.Process(40, time.Hour, "/usr/bin/kubelet", "--config=/etc/kubelet.yaml", "--config-dir", "/etc/kubelet.d", "--token", "LEAKflag"), hosttest.Files{
		"/proc/40/environ":  "HTTPS_PROXY=http://me:LEAKproxy@proxy:3128\x00AWS_SECRET_ACCESS_KEY=LEAK\x00",
		"/etc/kubelet.yaml": "maxPods: 42\nstaticPodURLHeader:\n  Authorization: [LEAK]\n",
		"/etc/systemd/system/kubelet.service": "[Service]\nEnvironment=\"DB=LEAK\" NO_PROXY=10.0.0.1\nEnvironmentFile=/etc/default/kubelet\n" +
			"ExecStartPre=/bin/login admin LEAK\nExecStart=/usr/bin/kubelet \\\n\t'--token' \\\n\t'LEAK' \\\n\t--v=2\n",
		"/etc/default/kubelet":                                        "REGISTRY=LEAK\nKUBELET_EXTRA_ARGS=--max-pods=7\n",
		"/etc/containerd/config.toml":                                 "version = 2\n[plugins.cri.registry.configs.r.auth]\n  password = \"LEAKregistry\"\n",
		"/etc/kubernetes/kubelet.conf":                                "current-context: a\nusers:\n- user:\n    client-key-data: LEAK\n",
		"/var/lib/kubelet/pods/1/volumes/kubernetes.io~secret/s/data": "LEAK",
		"/dev/kmsg":         "6,1,100,-;Command line: ro k3s.token=LEAK1234\n3,2,200,-;EXT4-fs error (device sda1)\n",
		"/proc/1/net/route": "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\neth0\t0000000A\t0100000A\t1\t0\t0\t5\t000000FF\n",
	})
	h.WriteAged(0, hosttest.Files{
		"/var/log/kubelet.log":    "joining with " + bootstrap + "\nAuthorization: Bearer " + jwt + "\nproxy refused LEAKproxy\nthe last line\n",
		"/var/log/containerd.log": "cannot sign in with LEAKregistry\n",
	})
	hosttest.Must(t, os.Symlink("/etc/kubernetes/kubelet.conf", h.Prepare("/etc/kubelet.d/a.conf")))
	hosttest.Must(t, os.Symlink("/var/lib/kubelet/pods/1/volumes/kubernetes.io~secret/s/data", h.Prepare("/etc/kubelet.d/b.conf")))
	hub := logs.NewHub(h.Host)
	items, mask := collect.Host(t.Context(), collect.Sources{
		Host: h.Host, Profile: distro.Profile{}, Daemons: []*logs.Daemon{daemon(hub, "kubelet", "kubelet"), daemon(hub, "runtime", "containerd")},
	})
	all := byName(items)
	all["a check's message"] = mask("the registry refused LEAKregistry")
	for name, text := range all {
		if strings.Contains(strings.ToUpper(text), "LEAK") {
			t.Errorf("%s has a secret:\n%s", name, text)
		}
	}
	for name, kept := range map[string]string{
		"config/kubelet/etc/kubelet.yaml":                   "maxPods: 42",
		"config/kubelet/etc/systemd/system/kubelet.service": "--v=2",
		"config/kubelet/etc/default/kubelet":                "--max-pods=7",
		"config/kubelet/environment.txt":                    "@proxy:3128",
		"config/kubelet/etc/kubelet.d/a.conf":               "it holds credentials",
		"config/kubelet/etc/kubelet.d/b.conf":               "in a pod's volume",
		"config/runtime/etc/containerd/config.toml":         "version = 2",
		"config/runtime/command-line.txt":                   "no running containerd",
		"logs/kubelet.log":                                  "the last line",
		"logs/kernel.log":                                   "EXT4-fs error",
		"system/routes.txt":                                 "10.0.0.0/8   10.0.0.1",
		"system/addresses.txt":                              "not running in the host's network",
	} {
		if !strings.Contains(all[name], kept) {
			t.Errorf("%s lacks %q:\n%s", name, kept, all[name])
		}
	}
}

func TestWhatHangsIsListedAsMissing(t *testing.T) {
	h := hosttest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	stuck := daemon(logs.NewHub(h.Host), "kubelet", "kubelet")
	stuck.Identify = func(context.Context) logs.Identity {
		cancel()
		<-t.Context().Done()
		return logs.Identity{}
	}
	items, _ := collect.Host(ctx, collect.Sources{Host: h.Host, Daemons: []*logs.Daemon{stuck}})
	if got := byName(items)["config/kubelet"]; !strings.Contains(got, "did not finish in time") {
		t.Errorf("the stuck section says %q", got)
	}
}
