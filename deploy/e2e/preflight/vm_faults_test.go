//go:build e2e && vm && linux

package preflight_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

// readyToJoin turns the node into a host that follows kubeadm's installation guide and has not joined.
const readyToJoin = `
systemctl stop kubelet
systemctl start containerd
rm -rf /var/lib/kubelet /lab/cni/*; mkdir /var/lib/kubelet
printf '[Service]\nExecStart=kubelet $ARGS\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/kubelet.service
systemctl enable kubelet containerd
modprobe br_netfilter; echo br_netfilter >/etc/modules-load.d/kubernetes.conf
sysctl -w net.ipv4.ip_forward=1 >/etc/sysctl.d/zz-kubernetes.conf
echo 'nameserver 10.77.0.1' >/etc/resolv.conf
printf '127.0.0.1 localhost\n127.0.1.1 v1\n' >/etc/hosts
touch /lab/env
`

type fault struct {
	name   string
	check  health.ID
	status health.Status
	induce string
	// byHand carries out a remedy that is given in words. Otherwise the commands that it prints are run.
	byHand string
	// tidy runs once the check passes again.
	tidy string
}

func faults() []fault {
	const config, restart = " /lab/containerd.toml; ", "systemctl restart containerd"
	return []fault{
		{name: "Swap on", check: "swap.active", status: health.Fail,
			induce: "fallocate -l 16M /swap.img; chmod 600 /swap.img; mkswap /swap.img; swapon /swap.img"},
		{name: "Swap off, but in fstab", check: "swap.boot", status: health.Warn, induce: "echo '/swap.img none swap sw 0 0' >>/etc/fstab"},
		{name: "Forwarding off", check: "kernel.forwarding", status: health.Fail, induce: "sysctl -w net.ipv4.ip_forward=0"},
		{name: "Forwarding set only by hand", check: "boot.sysctls", status: health.Warn, induce: "rm /etc/sysctl.d/zz-kubernetes.conf"},
		{name: "br_netfilter not loaded", check: "kernel.bridgeNetfilter", status: health.Warn, induce: "modprobe -r br_netfilter"},
		{name: "br_netfilter loaded only by hand", check: "boot.modules", status: health.Warn, induce: "rm /etc/modules-load.d/kubernetes.conf"},
		{name: "Kubelet not enabled", check: "boot.services", status: health.Warn, induce: "systemctl disable kubelet"},
		{name: "Port 10250 taken", check: "network.ports", status: health.Fail,
			induce: "busybox httpd -p 10250 -h /run", byHand: "kill $HOLDER"},
		{name: "containerd stopped", check: "runtime.health", status: health.Fail, induce: "systemctl stop containerd"},
		{name: "CRI plugin disabled", check: "runtime.health", status: health.Fail,
			induce: `sed -i '1a disabled_plugins = ["io.containerd.grpc.v1.cri"]'` + config + restart, byHand: "sed -i /disabled_plugins/d" + config + restart},
		{name: "containerd on the cgroupfs driver", check: "cgroup.driver", status: health.Fail,
			induce: "sed -i 's/Cgroup = true/Cgroup = false/'" + config + restart, byHand: "sed -i 's/Cgroup = false/Cgroup = true/'" + config + restart},
		{name: "Underscore in the host name", check: "host.name", status: health.Fail,
			induce: "sysctl -w kernel.hostname=bad_name", tidy: "hostnamectl set-hostname v1"},
		{name: "mount not installed", check: "host.programs", status: health.Fail,
			induce: "mv /usr/bin/mount /lab/", byHand: "mv /lab/mount /usr/bin/"},
		{name: "Kubelet directory noexec", check: "kubelet.directory", status: health.Warn,
			induce: "mount -t tmpfs -o noexec tmpfs /var/lib/kubelet", tidy: "umount /var/lib/kubelet"},
		{name: "Disk 95% full", check: "nodefs.available", status: health.Fail,
			induce: "fallocate -l $(($(df -B1 --output=avail / | tail -1) - 100000000)) /filler", byHand: "rm /filler"},
		{name: "No inotify instances left", check: "limits.inotify", status: health.Fail, induce: "sysctl -w fs.inotify.max_user_instances=1"},
		{name: "Loopback resolver", check: "network.resolver", status: health.Warn,
			induce: "mv /etc/resolv.conf /lab/; echo 'nameserver 127.0.0.53' >/etc/resolv.conf",
			byHand: "echo '{resolvConf: /lab/resolv.conf, cgroupDriver: systemd}' >/var/lib/kubelet/config.yaml",
			tidy:   "mv /lab/resolv.conf /etc/; rm /var/lib/kubelet/config.yaml"},
		{name: "No default route", check: "network.route", status: health.Warn,
			induce: "ip route del default", byHand: "ip route add default via 10.77.0.1"},
		{name: "Proxy captures the server", check: "network.proxy", status: health.Warn,
			induce: "echo export HTTPS_PROXY=http://127.0.0.1:3128 >/lab/env", byHand: "echo export NO_PROXY=10.96.0.1 >>/lab/env", tidy: ": >/lab/env"},
		{name: "Clock an hour ahead", check: "server.clock", status: health.Fail, induce: "date -s '1 hour'", byHand: "date -s '1 hour ago'"},
		{name: "Leftovers of an earlier join", check: "join.state", status: health.Fail,
			induce: "mkdir -p /etc/kubernetes/pki; cp /lab/ca.crt /etc/kubernetes/pki/; cp /lab/kubelet.kubeconfig /etc/kubernetes/kubelet.conf"},
	}
}

// testFaults logs which faults nodevet and kubeadm each report.
func testFaults(t *testing.T, node *lab.Node) {
	kubeadm, err := os.ReadFile(filepath.Join(lab.Tools(), "k8s/bin/kubeadm"))
	if err != nil {
		t.Fatal(err)
	}
	node.WriteFile(t, "/usr/local/bin/kubeadm", string(kubeadm))
	node.Sh(t, "chmod 755 /usr/local/bin/kubeadm"+readyToJoin)
	preflight := ". /lab/env; nodevet preflight -o json --server " + prepareKubeadm(t, node)
	// nodevet's report goes to the standard output, and all else to the standard error.
	both := func(t *testing.T, first string) lab.Result {
		t.Helper()
		return node.Exec(t, "bash", "-c", fmt.Sprintf("(set -e; %s) >&2 || exit\n%s; status=$?\n%s >&2; exit $status", first, preflight, kubeadmPreflight))
	}
	baseline := both(t, "true")
	wantNoAlarm(t, baseline)
	if !strings.Contains(baseline.Stderr, "Running pre-flight checks") {
		t.Fatalf("kubeadm did not get as far as its checks:\n%s", baseline.Stderr)
	}
	t.Log(baseline.Stderr)
	usual := kubeadmFindings(baseline.Stderr)
	t.Logf("with no fault, kubeadm reports %q", usual)

	table := []string{"", "| Fault | nodevet | kubeadm |", "|---|---|---|"}
	for _, f := range faults() {
		t.Run(f.name, func(t *testing.T) {
			result := both(t, f.induce)
			got := want(t, reportOf(t, result), f.check, f.status)
			found := slices.DeleteFunc(kubeadmFindings(result.Stderr), func(finding string) bool { return slices.Contains(usual, finding) })
			theirs := cmp.Or(strings.Join(found, ", "), "missed")
			if strings.Contains(theirs, "error") && result.Exit != 1 {
				t.Errorf("kubeadm refuses (%s), and nodevet exits with status %d", theirs, result.Exit)
			}
			table = append(table, fmt.Sprintf("| %s | %s `%s` | %s |", f.name, got.Status, f.check, theirs))
			t.Logf("%s; next: %s; kubeadm: %s", got.Message, got.Remedy, theirs)

			remedy := f.byHand
			if holder := holderPID.FindStringSubmatch(got.Message); holder != nil {
				remedy = "HOLDER=" + holder[1] + "; " + remedy
			} else if remedy == "" {
				remedy = printedCommands(t, got.Remedy)
			}
			// A daemon that was just restarted may need a moment.
			script := fmt.Sprintf("{\n%s\n} >&2\nfor _ in {1..20}; do (%s --strict --only %s >/run/report) && break; sleep 1; done; cat /run/report\n%s", remedy, preflight, f.check, f.tidy)
			want(t, reportOf(t, node.Exec(t, "bash", "-c", script)), f.check, health.Pass)
		})
	}
	t.Log(strings.Join(table, "\n"))
}

var (
	holderPID      = regexp.MustCompile(`held by \S+ \(pid (\d+)\)`)
	kubeadmFinding = regexp.MustCompile(`\[(ERROR|WARNING) ([^\]]+)\]|(nodeRegistration\.\w+): Invalid value`)
)

func kubeadmFindings(output string) []string {
	var findings []string
	for _, match := range kubeadmFinding.FindAllStringSubmatch(output, -1) {
		findings = append(findings, fmt.Sprintf("%s `%s`", strings.ToLower(cmp.Or(match[1], "error")), match[2]+match[3]))
	}
	// kubeadm logs a runtime that it cannot reach, and leaves out that check.
	if strings.Contains(output, "WARNING: Couldn't create the interface") {
		findings = append(findings, "warning in its log")
	}
	return slices.Compact(findings)
}
