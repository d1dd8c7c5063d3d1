//go:build e2e && long && linux

// Package deaths makes real daemons of every age exit in the common ways, and reads their last words.
// It needs `lab.sh install-kubelets` and `lab.sh install-runtimes`.
package deaths

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/logs"
	"nodevet/probes/logs/lastwords"
)

var rewrite = flag.Bool("rewrite-samples", false, "save each distinct log for the unit tests of probes/logs/lastwords")

// death is one way to make a daemon exit. Its config is $C, and prepare runs in a mount namespace that ends with it.
type death struct {
	name, prepare, flags string
	// says must be in the cause or the remedy.
	says string
	// before limits it to kubelets that are older than this.
	before int
}

var kubeletDeaths = []death{
	{name: "an unknown flag", flags: "--no-such-flag=1", says: "has no flag --no-such-flag"},
	{name: "a bad flag", flags: "--max-pods=many", says: "--max-pods has a value"},
	{name: "an unknown gate", flags: "--feature-gates=NoSuchGate=true", says: "no feature gate NoSuchGate"},
	{name: "a reserved label", flags: "--node-labels=node-role.kubernetes.io/worker=", says: "kubectl label"},
	{name: "no config", prepare: "rm $C", says: "restore /var/lib/case/config"},
	{name: "a broken config", prepare: "echo ' a: [' >>$C", says: "/var/lib/case/config is invalid"},
	{name: "an invalid setting", prepare: "echo 'maxPods: -1' >>$C", says: "correct that setting"},
	{name: "no kubeconfig", flags: "--kubeconfig=/etc/kubernetes/kubelet.conf", says: "/etc/kubernetes/kubelet.conf is missing"},
	{name: "no bootstrap kubeconfig", flags: "--kubeconfig=/etc/none.conf --bootstrap-kubeconfig=/etc/bootstrap.conf", says: "no credentials"},
	{name: "no CA", flags: "--client-ca-file=/etc/kubernetes/pki/ca.crt", says: "/etc/kubernetes/pki/ca.crt is missing"},
	{name: "no runtime", flags: "--container-runtime-endpoint=unix:///run/none.sock", says: "cannot reach the runtime"},
	{name: "no CRI", flags: "--container-runtime-endpoint=unix:///run/plain.sock", says: "does not serve the CRI"},
	{name: "no Docker", flags: "--container-runtime=docker", says: "cannot reach Docker", before: 24},
	{name: "a taken port", flags: "--port=10999", says: "port 10999 is in use"},
	{name: "a damaged state file", prepare: "mkdir root; echo '{' >root/cpu_manager_state", says: "cpu_manager_state"},
	{name: "swap", prepare: `printf 'Filename\n/swap file 9 0 -2\n' >swaps; mount --bind swaps /proc/swaps`, flags: "--fail-swap-on", says: "swapoff"},
	{name: "no kmsg", prepare: "mkdir dev; cp -a /dev/null /dev/urandom dev; mount --bind dev /dev", says: "/dev/kmsg"},
	{name: "guarded sysctls", prepare: "echo 0 >panic; mount --bind panic /proc/sys/kernel/panic", flags: "--protect-kernel-defaults", says: "protectKernelDefaults"},
	{name: "too much reserved", flags: "--kube-reserved=memory=9000Gi", says: "kubeReserved"},
}

var containerdDeaths = []death{
	{name: "a broken config", prepare: "echo '[plugins' >>$C", says: "is invalid"},
	{name: "a short plugin name", prepare: `echo 'disabled_plugins = ["cri"]' >>$C`, says: "full name"},
	{name: "a taken port", prepare: `echo 'metrics = {address = "127.0.0.1:10999"}' >>$C`, says: "port 10999 is in use"},
	{name: "a read-only root", prepare: "mkdir root; mount -t tmpfs -o ro tmpfs root", says: "read-only"},
}

var dockerDeaths = []death{
	{name: "a broken config", prepare: "echo '{,}' >$C", says: "/var/lib/case/config is invalid"},
	{name: "an unknown key", prepare: `echo '{"exec-opt": [], "graphs": 1}' >$C`, says: "/var/lib/case/config is invalid"},
	{name: "a key that is also a flag", prepare: `echo '{"hosts": ["unix:///run/b.sock"]}' >$C`, says: "hosts is set both"},
	{name: "a stale pid file", prepare: "printf 1 >pid", says: "/var/lib/case/pid"},
	{name: "a missing storage driver", flags: "--storage-driver=aufs", says: "storage-driver"},
}

// daemon is one release of a program, with a config on which it would start.
type daemon struct {
	program, release, config, command string
	minor                             int
	deaths                            []death
}

func daemons() []daemon {
	var all []daemon
	for _, minor := range []int{17, 18, 20, 21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34} {
		dir := cmp.Or(map[int]string{17: "k8s-1.17", 34: "k8s"}[minor], fmt.Sprint("kubelet-1.", minor))
		command := filepath.Join(lab.Tools(), dir, "bin/kubelet") +
			" --config=$C --kubeconfig=/lab/kubelet.kubeconfig --root-dir=$PWD/root --container-runtime-endpoint=unix:///run/containerd/containerd.sock"
		if minor < 24 {
			command += " --container-runtime=remote"
		}
		all = append(all, daemon{"kubelet", fmt.Sprint("1.", minor), "grep -v ^containerRuntimeEndpoint /lab/kubelet.yaml", command, minor, kubeletDeaths})
	}
	for _, build := range [][2]string{{"bookworm", "/"}, {"trixie", lab.Tools() + "/containerd-trixie/"}, {"sid", lab.Tools() + "/containerd-sid/"}} {
		command := build[1] + "usr/bin/containerd --config $C --root $PWD/root --state $PWD/state --address $PWD/sock"
		all = append(all, daemon{"containerd", build[0], "echo version = 2", command, 0, containerdDeaths})
	}
	return append(all, daemon{"dockerd", "bookworm", "echo {}", "/usr/sbin/dockerd --config-file $C -H unix:///run/case.sock --data-root $PWD/root" +
		" --exec-root /run/case --pidfile $PWD/pid --containerd /run/plain.sock --iptables=false --bridge=none", 0, dockerDeaths})
}

func TestLongTheLastWordsOfEveryReleaseAreUnderstood(t *testing.T) {
	node := lab.Start(t).AddNode(t, "w1")
	node.Sh(t, `svc stop kubelet; echo 'disabled_plugins = ["cri"]' >/run/plain.toml`)
	lab.Background(t, node.Command("socat", "TCP-LISTEN:10999", "/dev/null"))
	lab.Background(t, node.Command("containerd", "--config", "/run/plain.toml", "--root", "/var/lib/plain", "--state", "/run/plain", "--address", "/run/plain.sock"))
	lab.Eventually(t, lab.Timeout, func() error { return node.Exec(t, "ctr", "--address", "/run/plain.sock", "version").Err() })
	var samples strings.Builder
	seen := map[string]bool{}
	for _, d := range daemons() {
		for _, way := range d.deaths {
			if way.before > 0 && d.minor >= way.before {
				continue
			}
			name := d.program + " " + d.release + ", " + way.name
			log := d.die(t, node, way)
			quote, advice := understand(t, d.program, log)
			if !strings.Contains(advice, way.says) {
				t.Errorf("%s: %q is understood as %q", name, quote, advice)
			}
			if wording := way.name + logs.Fingerprint(quote); !seen[wording] {
				seen[wording] = true
				fmt.Fprintf(&samples, "=== %s: %s\n%s", name, way.says, abridge(log))
			}
		}
	}
	if *rewrite {
		lab.Must(t, os.WriteFile(lab.RepoPath("probes/logs/lastwords/testdata/deaths.txt"), []byte(samples.String()), 0o600))
	}
}

// die returns all that the daemon wrote.
func (d daemon) die(t *testing.T, node *lab.Node, way death) string {
	t.Helper()
	script := fmt.Sprintf("mount -t tmpfs tmpfs /var/lib/case; cd /var/lib/case; C=$PWD/config; %s >$C\n%s\ntimeout -s KILL 60 %s %s 2>&1",
		d.config, way.prepare, d.command, way.flags)
	return node.Exec(t, "sh", "-ec", `mkdir -p /var/lib/case; exec unshare --mount bash -ec "$0"`, script).Stdout
}

func understand(t *testing.T, program, log string) (quote, advice string) {
	t.Helper()
	h := hosttest.New(t, hosttest.Files{"/var/log/" + program + ".log": log})
	source := logs.NewHub(h.Host).Add(&logs.Daemon{Identify: func(context.Context) logs.Identity { return logs.Identity{Program: program} }})
	words, err := lastwords.Read(t.Context(), source, lastwords.Down)
	lab.Must(t, err)
	known, _ := lastwords.Recognise(words, "restart", func(string) string { return "its unit" })
	return words.Quote, known.Cause + "; " + known.Remedy
}

var chatter = regexp.MustCompile(`^(I\d{4} |Flag --|time="\S+" level=info|\s*$)`)

// abridge keeps the last few lines that tell of trouble, and the first two of each stack trace or help text.
func abridge(log string) string {
	var kept []string
	bulk := 0
	for line := range strings.Lines(log) {
		switch {
		case chatter.MatchString(line):
		case logs.IsTrace(strings.TrimSuffix(line, "\n")):
			if bulk++; bulk <= 2 {
				kept = append(kept, line)
			}
		default:
			kept = append(kept, line)
		}
	}
	return strings.Join(kept[max(0, len(kept)-7):], "")
}
