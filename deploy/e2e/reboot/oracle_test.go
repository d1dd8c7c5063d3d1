//go:build e2e && linux

// Package reboot_test holds `preflight --for reboot` and `--for upgrade` to what real daemons, and a real reboot, do.
package reboot_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
	"nodevet/probes/kubelet/schema"
)

// startCase is an entry of the tables that the unit tests use.
type startCase struct {
	Name, Config, Flags, Mistake string
	Files                        map[string]string
}

func readCases(t *testing.T, path string) (cases []startCase) {
	t.Helper()
	lab.Must(t, yaml.UnmarshalStrict([]byte(lab.ReadFile(t, path)), &cases))
	return cases
}

// every picks one case in n, from an offset.
func every(n, offset int, cases []startCase) (picked []startCase) {
	for i, c := range cases {
		if i%n == offset%n {
			picked = append(picked, c)
		}
	}
	return picked
}

// oracle is a real daemon that is started on one case after another, on a node whose own is stopped.
type oracle struct {
	// command is the unit's ExecStart. The log matches ready once the daemon has started.
	service, command, ready string
	// proof, if set, is a command that succeeds if it is of use once it is ready.
	proof string
	// question is what nodevet is asked.
	question string
	// files gives what a case has under /var/lib/case.
	files func(startCase) map[string]string
}

// trial asks nodevet, and then starts the daemon. It prints nodevet's answer, a line of dashes, and the outcome.
const trial = `set -f +e
rm -rf /var/lib/case; : >/lab/case.log; cp -r /lab/case /var/lib/case
printf '[Service]\nExecStart=%s\n' "$COMMAND" >"/etc/systemd/system/$SERVICE.service"
/lab/nodevet preflight $QUESTION -o json; echo -----
setsid $COMMAND >/lab/case.log 2>&1 </dev/null & daemon=$!
while outcome=refused; kill -0 $daemon 2>/dev/null; do
  outcome=started; grep -qE "$READY" /lab/case.log && break
  outcome=hung; ((SECONDS < 120)) || break
  sleep 0.05
done
[ $outcome != started ] || [ -z "$PROOF" ] || eval "$PROOF" >/dev/null || outcome=useless
kill -KILL -- -$daemon 2>/dev/null; wait $daemon 2>/dev/null
rm "/etc/systemd/system/$SERVICE.service"
while findmnt -rno TARGET | grep ^/var/lib/case | sort -r | head -1 | grep . >/run/mounted; do umount -l "$(</run/mounted)"; done
echo $outcome; [ $outcome = started ] || grep -m1 -E "^F[0-9]|^E.*(command failed|Failed to (start|run|listen|load|parse|validate|set))|^Error|^[a-z]+:? |failed to load plugin.*cri" /lab/case.log | cut -c1-400`

// agreement counts the cases by what the daemon did, and by whether nodevet said so.
type agreement struct{ refused, foreseen, started, alarms int }

func (a agreement) String() string {
	return fmt.Sprintf("nodevet foresaw %d of %d refusals, and raised %d false alarms in %d starts", a.foreseen, a.refused, a.alarms, a.started)
}

// compare fails on any false alarm. It returns the refusals that nodevet missed.
func (o oracle) compare(t *testing.T, node *lab.Node, cases []startCase) (missed []string) {
	t.Helper()
	var score agreement
	for _, c := range cases {
		dir := filepath.Join(node.Dir, "case")
		lab.Must(t, os.RemoveAll(dir))
		for _, files := range []map[string]string{o.files(c), c.Files} {
			for name, content := range files {
				file := filepath.Join(dir, name)
				content = strings.ReplaceAll(content, "[CRI", `[plugins."io.containerd.grpc.v1.cri"`)
				lab.Must(t, cmp.Or(os.MkdirAll(filepath.Dir(file), 0o750), os.WriteFile(file, []byte(content), 0o600)))
			}
		}
		output := node.Exec(t, "env", "SERVICE="+o.service, "COMMAND="+o.command+" "+c.Flags, "QUESTION="+o.question,
			"READY="+o.ready, "PROOF="+o.proof, "bash", "-c", trial)
		answer, outcome, _ := strings.Cut(output.Stdout, "-----\n")
		var report health.Report
		lab.Result{Stdout: answer, Stderr: output.Stderr}.JSON(t, &report)
		verdict, refused := report.Checks[0], !strings.HasPrefix(outcome, "started")
		t.Logf("%s: %.200s", c.Name, strings.Join(strings.Fields(outcome), " "))
		foreseen := verdict.Status == health.Fail || verdict.Status == health.Warn
		switch {
		case !foreseen && verdict.Status != health.Pass:
			t.Errorf("%s: %s: %s", c.Name, verdict.Status, verdict.Message)
		case refused && foreseen:
			score.refused, score.foreseen = score.refused+1, score.foreseen+1
		case refused:
			score.refused, missed = score.refused+1, append(missed, c.Name+": "+strings.Join(strings.Fields(outcome), " "))
		case foreseen:
			score.started, score.alarms = score.started+1, score.alarms+1
			t.Errorf("%s: it started, and nodevet said: %s", c.Name, verdict.Message)
		default:
			score.started++
		}
	}
	t.Log(score)
	return missed
}

func (o oracle) agrees(t *testing.T, node *lab.Node, cases []startCase) {
	t.Helper()
	for _, miss := range o.compare(t, node, cases) {
		t.Errorf("nodevet missed %s", miss)
	}
}

// kubeletOracle starts the kubelet in a directory of the lab's tools on the node's own config.
func kubeletOracle(t *testing.T, node *lab.Node, tools string, minor uint) oracle {
	t.Helper()
	working := node.Sh(t, "cat /lab/kubelet.yaml")
	command := filepath.Join(lab.Tools(), tools, "bin/kubelet") + " --config=/var/lib/case/config.yaml --kubeconfig=/lab/kubelet.kubeconfig" +
		" --root-dir=/var/lib/case/root --container-runtime-endpoint=unix:///run/containerd/containerd.sock"
	if minor < 24 {
		command += " --container-runtime=remote"
	}
	return oracle{
		service: "kubelet", command: command, ready: "Starting Kubelet Plugin Manager",
		question: fmt.Sprintf("--for upgrade --kubelet-version 1.%d --only reboot.kubelet", minor),
		files: func(c startCase) map[string]string {
			var lines []string
			for line := range strings.Lines(working) {
				if key, _, _ := strings.Cut(line, ":"); !strings.Contains("\n"+c.Config, "\n"+key+":") {
					lines = append(lines, line)
				}
			}
			return map[string]string{"config.yaml": strings.Join(lines, "") + c.Config}
		},
	}
}

var flagInHelp = regexp.MustCompile(`(?m)^  (?:-\w, |    )--([\w-]+)`)

// knowsNames holds the tables to a kubelet: each flag in its help is there, and it takes every gate that they give it.
func knowsNames(t *testing.T, node *lab.Node, o oracle, minor uint) {
	t.Helper()
	program, _, _ := strings.Cut(o.command, " ")
	known := schema.Flags(minor)
	for _, match := range flagInHelp.FindAllStringSubmatch(node.Sh(t, program+" --help"), -1) {
		if !slices.Contains(known, match[1]) {
			t.Errorf("the table lacks --%s", match[1])
		}
	}
	var defaults, flipped []string
	for _, name := range schema.Gates() {
		if gate := schema.GateIn(name, minor); gate.Known {
			defaults = append(defaults, fmt.Sprintf("%s=%t", name, gate.Default))
			flipped = append(flipped, fmt.Sprintf("%s=%t", name, gate.Default == gate.Locked))
		}
	}
	for _, gates := range [][]string{defaults, flipped} {
		// The gates are set before the file is read.
		result := node.Exec(t, program, "--feature-gates="+strings.Join(gates, ","), "--config=/no/such")
		if !strings.Contains(result.Stderr, "/no/such") {
			t.Errorf("%.600s", result.Stderr)
		}
	}
	node.WriteFile(t, "/etc/systemd/system/kubelet.service", "[Service]\nExecStart="+program+" --kubeconfig=/lab/kubelet.kubeconfig --config=/lab/kubelet.yaml")
	defer node.Sh(t, "rm /etc/systemd/system/kubelet.service")
	if got := ask(t, node, "reboot", "--only", "reboot.kubelet").Checks[0]; !strings.Contains(got.Message, fmt.Sprintf("the kubelet 1.%d ", minor)) {
		t.Errorf("the version was not read from the program: %s", got.Message)
	}
}

func containerdOracle(program string) oracle {
	return oracle{
		service: "containerd", command: program + " --config /var/lib/case/config.toml --root /var/lib/case/root --state /var/lib/case/state",
		ready: "containerd successfully booted",
		proof: "ctr plugins ls | grep -E 'grpc.v1 +cri .* ok'", question: "--for reboot --only reboot.runtime --cri-endpoint unix:///run/containerd/containerd.sock",
		files: func(c startCase) map[string]string { return map[string]string{"config.toml": c.Config} },
	}
}

func dockerOracle() oracle {
	return oracle{
		service: "docker", ready: "API listen on",
		command: "/usr/sbin/dockerd --config-file /var/lib/case/daemon.json -H unix:///run/case.sock --data-root /var/lib/case/root" +
			" --exec-root /run/case --pidfile /var/lib/case/pid --iptables=false --bridge=none",
		question: "--for reboot --only reboot.docker",
		files:    func(c startCase) map[string]string { return map[string]string{"daemon.json": c.Config} },
	}
}
