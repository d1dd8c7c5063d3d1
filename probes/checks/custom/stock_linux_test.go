package custom

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
)

func stockFiles(t *testing.T) (files map[string]json.RawMessage) {
	t.Helper()
	text, err := os.ReadFile("../../../deploy/chart/files/npd-stock.yaml")
	hosttest.Must(t, err)
	hosttest.Must(t, yaml.Unmarshal(text, &files))
	return files
}

func TestTheChartsStockRulesAreHonouredInFull(t *testing.T) {
	for name, file := range stockFiles(t) {
		all, notes, err := loadNPD(t, hosttest.New(t).Host, string(file), health.Check{ID: health.KubeletHealth}, health.Check{ID: health.RuntimeHealth})
		if err != nil || len(notes) > 0 || len(all) == 0 {
			t.Errorf("%s: %d checks, %q, %v", name, len(all), notes, err)
		}
	}
}

func TestTheChartsStockRulesSetTheirConditions(t *testing.T) {
	patterns := map[string]pattern{}
	for _, file := range stockFiles(t) {
		var monitor struct {
			Rules []struct {
				Condition, Pattern string
				Args               []string
			}
		}
		hosttest.Must(t, json.Unmarshal(file, &monitor))
		for _, r := range monitor.Rules {
			if i := slices.IndexFunc(r.Args, func(arg string) bool { return strings.HasPrefix(arg, "--pattern=") }); i >= 0 {
				r.Pattern = strings.TrimPrefix(r.Args[i], "--pattern=")
			}
			if r.Pattern != "" {
				patterns[r.Condition], _ = npdPattern("", r.Pattern)
			}
		}
	}
	for line, want := range map[string]string{
		"INFO: task docker:20744 blocked for more than 120 seconds.":                                "KernelDeadlock",
		"INFO: task dockerd:9 blocked in I/O wait for more than 122 seconds.":                       "KernelDeadlock",
		"INFO: task java:9 blocked for more than 120 seconds.":                                      "",
		"EXT4-fs (sda1): Remounting filesystem read-only":                                           "ReadonlyFilesystem",
		"BTRFS info (device sda2: state E): forced readonly":                                        "ReadonlyFilesystem",
		"EXT4-fs (sda1): re-mounted. Opts: errors=remount-ro":                                       "",
		"XFS (dm-0): Log I/O Error (0x2) detected at a+0x1/0x2 (b.c:1).  Shutting down filesystem.": "XfsShutdown",
		"{1}[Hardware Error]: event severity: fatal":                                                "CperHardwareErrorFatal",
		"{1}[Hardware Error]: event severity: corrected":                                            "",
		`returned error: readlink /var/lib/docker/overlay2/l: invalid argument"`:                    "CorruptDockerOverlay2",
		"kubelet.service: Scheduled restart job, restart counter is at 5.":                          "FrequentKubeletRestart",
		"containerd.service holdoff time over, scheduling restart.":                                 "FrequentContainerdRestart",
		"docker.service: Scheduled restart job, restart counter is at 1.":                           "FrequentDockerRestart",
		"cri-docker.service: Scheduled restart job, restart counter is at 1.":                       "",
		"Started kubelet.service - kubelet: The Kubernetes Node Agent.":                             "",
		"unregister_netdevice: waiting for veth1.2 to become free. Usage count = 1":                 "FrequentUnregisterNetDevice",
	} {
		for condition, p := range patterns {
			if _, found := p.find(&recentLines{lines: []string{"", line}}); found != (condition == want) {
				t.Errorf("%s: %s is %t", line, condition, found)
			}
		}
	}
}
