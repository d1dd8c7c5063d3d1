//go:build e2e && vm && linux

package preflight_test

import (
	"os"
	"path/filepath"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

// standIn builds the snap's files and units. A real etcd serves the datastore's socket, and the other units sleep.
// Its microk8s command does to the units and the lock what the real one does. A snap beside a running kubelet
// counts as unused, so the lab's kubelet stops.
const standIn = `
systemctl stop kubelet
data=/var/snap/microk8s/current
mkdir -p /var/snap/microk8s/1/{args,var/lock,var/kubernetes/backend}; ln -s 1 $data
touch $data/var/lock/{lite.lock,ha-cluster,no-etcd,no-flanneld}
unit() { printf '[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestart=on-failure\nRestartSec=1\n%b\n[Install]\nWantedBy=multi-user.target\n' "$2" >/etc/systemd/system/snap.microk8s.daemon-$1.service; }
for name in containerd cluster-agent apiserver-kicker; do unit $name 'ExecStart=sleep infinity'; done
unit kubelite 'ExecStart=sh -c "test ! -e /run/crash && exec sleep infinity"'
unit k8s-dqlite "Type=notify\nWorkingDirectory=$data/var/kubernetes/backend\nExecStart=/lab/etcd --data-dir /var/snap/etcd --listen-client-urls unix://kine.sock:12379 --advertise-client-urls unix://kine.sock:12379"
cat >/usr/local/bin/microk8s <<'EOT'
#!/bin/sh -e
cd /etc/systemd/system; lock=/var/snap/microk8s/current/var/lock/stopped.lock
case $1 in
  start) systemctl enable --now snap.microk8s.*; rm -f $lock ;;
  stop) systemctl disable --now snap.microk8s.*; touch $lock ;;
esac
EOT
chmod 755 /usr/local/bin/microk8s /lab/etcd
microk8s start
until (($(cut -d. -f1 /proc/uptime) > 120)); do sleep 1; done
`

func testMicroK8s(t *testing.T, node *lab.Node) {
	etcd, err := os.ReadFile(filepath.Join(lab.Tools(), "k8s/bin/etcd"))
	if err != nil {
		t.Fatal(err)
	}
	node.WriteFile(t, "/lab/etcd", string(etcd))
	node.Sh(t, standIn)
	defer node.Sh(t, "microk8s stop; rm -r /var/snap /lab/etcd /etc/systemd/system/snap.*")
	after := func(script string, status health.Status, phrase string) health.Result {
		t.Helper()
		result := node.Exec(t, "bash", "-ec", script+"\nnodevet check --only microk8s -o json")
		got := want(t, reportOf(t, result), "microk8s.services", status, phrase)
		t.Logf("%s %s: %s; next: %s", got.Status, got.Reason, got.Message, got.Remedy)
		return got
	}
	healthy := func(script string) { t.Helper(); after(script, health.Pass, "5 units are active") }
	const unit = " snap.microk8s.daemon-"

	healthy("")
	healthy(printedCommands(t, after("microk8s stop", health.Fail, "microk8s stop").Remedy))
	healthy(printedCommands(t, after("systemctl disable --now"+unit+"kubelite", health.Fail, "kubelite is stopped").Remedy))
	after("touch /run/crash; systemctl restart"+unit+"kubelite; until (($(systemctl show -P NRestarts"+unit+"kubelite) > 3)); do sleep 1; done",
		health.Fail, "kubelite is restarting in a loop")
	// systemd keeps its count of restarts if the stop comes between two of them.
	healthy("rm /run/crash; systemctl stop" + unit + "kubelite; systemctl reset-failed; systemctl start" + unit + "kubelite")
	healthy(printedCommands(t, after("systemctl kill --signal STOP"+unit+"k8s-dqlite", health.Fail, "datastore does not answer").Remedy))
	const info = " /var/snap/microk8s/current/var/kubernetes/backend/info.yaml"
	after("echo 'Address: 10.77.0.99:19001' >"+info, health.Fail, "10.77.0.99")
	healthy("ip address add 10.77.0.99/32 dev lo")
}
