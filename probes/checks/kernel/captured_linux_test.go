package kernel

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nodevet/probes/host/hosttest"
)

// captured is what each fault of deploy/e2e/kernel must count as. Its flag -capture saves the records from the VM.
// The subjects are expressions, since a pod's UID or a page's address differs from run to run.
var captured = map[string]string{
	"healthy": "", "lookalikes": "",
	"oom-pod": "OOMKill [0-9a-f-]{36}", "oom-unit": "OOMKill eater.service", "oom-node": "OOMKill glutton.service",
	"hung-task": "TaskHung touch", "hung-pod": "TaskHung touch", "nfs": "NFSServerStalled 127.0.0.1",
	"ext4-error": "FilesystemFailed dm-0", "xfs-shutdown": "FilesystemFailed dm-0",
	"ext4-dead-disk": `(DiskError dm-0( x\d+)?, )?FilesystemFailed dm-0`, "xfs-dead-disk": `(DiskError dm-0( x\d+)?, )?FilesystemFailed dm-0`, "btrfs-dead-disk": "FilesystemFailed dm-0(, KernelWarning .*)?",
	"scsi-medium": "DiskMediumError sda", "nvme-read": "DiskMediumError nvme0n1", "nvme-timeout": "DiskTimeout nvme0", "raid": "RAIDDegraded md9",
	"conntrack": "ConntrackTableFull nf_conntrack", "neighbors": "NeighborTableFull arp_cache", "bond-link": "LinkDown l0",
	"file-max": "FileLimitReached fs.file-max", "pid-limit": "PIDLimitReached forker.service",
	"warning": `KernelWarning \S+/labfault.c:\d+`, "soft-lockup": "SoftLockup CPU 0", "rcu-stall": "RCUStall CPU 0", "oops": "KernelOops start",
	"machine-check": "MachineCheckCorrected CPU 0", "pcie": "PCIeError 0000:00:02.0", "poisoned-page": "MemoryPagePoisoned memory page 0x[0-9a-f]+",
}

func TestRecordsOfRealFaults(t *testing.T) {
	files, err := filepath.Glob("testdata/*/*.kmsg")
	if err != nil || len(files) == 0 {
		t.Fatal("there are no records: ", err)
	}
	for _, file := range files {
		log, err := os.ReadFile(file)
		hosttest.Must(t, err)
		want, known := captured[strings.TrimSuffix(filepath.Base(file), ".kmsg")]
		if got := tally(checkOnce(t, string(log)).past()); !known || !regexp.MustCompile("^"+want+"$").MatchString(got) {
			t.Errorf("%s counts as %q, want %q", file, got, want)
		}
	}
}
