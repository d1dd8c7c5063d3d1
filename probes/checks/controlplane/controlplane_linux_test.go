package controlplane

import (
	"encoding/binary"
	"hash/fnv"
	"os"
	"strings"
	"testing"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
	"nodevet/probes/runner"
)

type files = hosttest.Files

const year = 365 * 24 * time.Hour

func envOf(t *testing.T, profile distro.Profile, sets ...files) *node.Env {
	t.Helper()
	kubelet := hosttest.Process(7, time.Hour, "kubelet", "--pod-manifest-path=/manifests")
	return nodetest.OpenAs(t, hosttest.New(t, append(sets, kubelet)...).Host, profile, node.Options{})
}

// staticPod sees the host's /srv as /in.
func staticPod(name, container string) files {
	return files{"/manifests/" + name + ".yaml": "\ufeffapiVersion: v1\r\nkind: Pod\r\nmetadata: {name: " + name + ", namespace: kube-system}\r\n" +
		"spec: {volumes: [{name: v, hostPath: {path: /srv}}], containers: [{name: c, volumeMounts: [{name: v, mountPath: /in}], " + container + "}]}\r\n"}
}

// database has two headers, of which the second is the newer.
func database(dir string, mebibytes uint64) files {
	file := make([]byte, 8192)
	for i, pages := range []uint64{4, mebibytes * 256} {
		binary.NativeEndian.PutUint32(file[i*4096+16:], 0xed0cdaed)
		binary.NativeEndian.PutUint32(file[i*4096+24:], 4096)
		binary.NativeEndian.PutUint64(file[i*4096+56:], pages)
		binary.NativeEndian.PutUint64(file[i*4096+64:], uint64(i))
		sum := fnv.New64a()
		sum.Write(file[i*4096+16:][:56])
		binary.NativeEndian.PutUint64(file[i*4096+72:], sum.Sum64())
	}
	return files{dir + "/member/snap/db": string(file)}
}

func TestEtcdsDatabaseAgainstItsQuota(t *testing.T) {
	k3s := distro.Profile{Kubelet: distro.Kubelet{DataDir: "/k3s", RancherConfig: "/config.yaml"}}
	service := hosttest.Process(20, time.Hour, "etcd")
	service["/proc/20/environ"] = "ETCD_DATA_DIR=/srv/etcd\x00ETCD_QUOTA_BACKEND_BYTES=1073741824\x00"
	for name, c := range map[string]struct {
		etcd      files
		profile   distro.Profile
		mebibytes uint64
		status    health.Status
		says      string
	}{
		"small":           {etcd: staticPod("etcd", "command: [etcd, --data-dir=/in/etcd]"), mebibytes: 100, status: health.Pass, says: "100 MiB of its quota of 2 GiB"},
		"nearly full":     {etcd: staticPod("etcd", "command: [etcd], args: [--data-dir, /in/etcd]"), mebibytes: 1700, status: health.Warn, says: "defrag"},
		"a write short":   {etcd: staticPod("etcd", "command: [sh, -c, 'exec etcd --data-dir=/in/etcd']"), mebibytes: 2047, status: health.Fail, says: "alarm disarm"},
		"a larger quota":  {etcd: staticPod("etcd", "command: [etcd, --data-dir=/in/etcd, --quota-backend-bytes=8589934592]"), mebibytes: 2047, status: health.Pass, says: "8 GiB"},
		"no quota":        {etcd: staticPod("etcd", "command: [etcd, --data-dir=/in/etcd, --quota-backend-bytes=-1]"), mebibytes: 9000, status: health.Pass, says: "no quota"},
		"a service":       {etcd: service, mebibytes: 1024, status: health.Fail, says: "in etcd's service"},
		"inside k3s":      {etcd: files{"/k3s/server/db/etcd/config": "data-dir: /srv/etcd\n"}, profile: k3s, mebibytes: 2048, status: health.Fail, says: "in the etcd-arg list of /config.yaml"},
		"a worker's past": {mebibytes: 2048, status: health.Skip, says: "runs no etcd"},
	} {
		t.Run(name, func(t *testing.T) {
			nodetest.Expect(t, envOf(t, c.profile, c.etcd, database("/srv/etcd", c.mebibytes)), Etcd, c.status, c.says)
		})
	}
	service["/proc/20/cgroup"] = "0::/kubepods/pod0b1c2d3e-0000-4000-8000-123456789abc/c\n"
	nodetest.Expect(t, envOf(t, distro.Profile{}, service, database("/srv/etcd", 2048)), Etcd, health.Skip, "runs no etcd")
}

func TestTheCertificatesInUse(t *testing.T) {
	const day = 24 * time.Hour
	valid, expired := hosttest.Certificate(t, "a", -day, year), hosttest.Certificate(t, "a", -year, -3*day)
	for name, c := range map[string]struct {
		changed files
		status  health.Status
		says    string
	}{
		"an expired backup": {files{"/srv/old.crt": expired}, health.Pass, "2 certificates, valid"},
		"the server's":      {files{"/srv/api.crt": expired}, health.Fail, "/srv/api.crt expired 3 days ago"},
		"a kubeconfig's":    {files{"/srv/client.crt": expired}, health.Fail, "/srv/scheduler.conf expired"},
		"soon":              {files{"/srv/api.crt": hosttest.Certificate(t, "a", -year, 9*day)}, health.Warn, "kubeadm certs renew all"},
		"short-lived":       {files{"/srv/api.crt": hosttest.Certificate(t, "a", -day, 9*day)}, health.Pass, "9 days"},
		"from the future":   {files{"/srv/api.crt": hosttest.Certificate(t, "a", day, 2*year)}, health.Fail, "is not valid until"},
	} {
		t.Run(name, func(t *testing.T) {
			env := envOf(t, distro.Profile{Name: "kubeadm"},
				staticPod("kube-apiserver", "command: [x, --tls-cert-file=/in/api.crt, --client-ca-file=/not/mounted]"),
				staticPod("kube-scheduler", "command: [x, --kubeconfig=/in/scheduler.conf]"),
				files{"/srv/api.crt": valid, "/srv/client.crt": valid, "/srv/scheduler.conf": hosttest.Kubeconfig("https://a", "/srv/client.crt")}, c.changed)
			nodetest.Expect(t, env, Certificates, c.status, c.says)
		})
	}
	nodetest.Expect(t, envOf(t, distro.Profile{}), Certificates, health.Skip, "no control plane")
}

func TestAManifestThatDoesNotParse(t *testing.T) {
	nodetest.Expect(t, envOf(t, distro.Profile{}, files{"/manifests/kube-apiserver.yaml": "kind: Pod\n\tspec: ["}), Pods, health.Fail, "line 2")
	nodetest.Expect(t, envOf(t, distro.Profile{}, files{"/manifests/README": "text", "/manifests/.kubelet-keep": ""}), Pods, health.Pass, "no static pod")
}

func TestOnlyTheCurrentStaticPodsRunsCount(t *testing.T) {
	run := func(id, uid string, created int64, state runtimeapi.ContainerState) *runtimeapi.Container {
		return &runtimeapi.Container{Id: id, CreatedAt: created, State: state, Labels: map[string]string{"io.kubernetes.pod.uid": uid, "io.kubernetes.pod.name": "etcd-cp1"}}
	}
	const exited, running = runtimeapi.ContainerState_CONTAINER_EXITED, runtimeapi.ContainerState_CONTAINER_RUNNING
	all := []*runtimeapi.Container{run("before the edit", "aa", 1, exited), run("now", "bb", 3, running), run("a tenant's", "c-c", 9, exited)}
	if newest, ended := latestRuns(all, "etcd"); newest.GetId() != "now" || ended != nil {
		t.Errorf("got %v and %v", newest, ended)
	}
	if _, ended := latestRuns(append(all, run("crashed", "bb", 2, exited)), "etcd"); ended.GetId() != "crashed" {
		t.Errorf("got %v", ended)
	}
}

func TestLastWordsInAContainersLog(t *testing.T) {
	const prefix = "2026-01-02T03:04:05.000000006Z stderr F "
	for log, want := range map[string]string{
		prefix + "I0102 03:04:05.000000 1 server.go:1] Version: v1.34.0\n" + prefix + "Error: unknown flag: --insecure-port\n":                "unknown flag: --insecure-port",
		prefix + `{"level":"fatal","msg":"discovery failed","error":"bind: address already in use"}` + "\n":                                   "discovery failed: bind: address already in use",
		`{"log":"F0102 03:04:05.000000 1 a.go:1] leaderelection lost token=s3cret\n","stream":"stderr","time":"2026-01-02T03:04:05Z"}` + "\n": "leaderelection lost",
	} {
		h := hosttest.New(t, files{"/0.log": log})
		if got := lastWordsOf(h.Host, &runtimeapi.ContainerStatus{LogPath: "/0.log"}); !strings.HasPrefix(got, want) || strings.Contains(got, "s3cret") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAStaticPodThatDoesNotRun(t *testing.T) {
	const api = "kube-apiserver"
	for name, c := range map[string]struct {
		runs   []lastRun
		status health.Status
		says   string
	}{
		"it runs":             {[]lastRun{{pod: api, began: time.Hour}}, health.Pass, "no static pod"},
		"never made":          {nil, health.Fail, "kube-system/kube-apiserver is not running: its container c does not exist"},
		"stopped for good":    {[]lastRun{{api, 0, 2 * time.Hour, 90 * time.Minute}}, health.Fail, "ended 30 minutes ago, and has not been started since"},
		"a loop, given up":    {[]lastRun{{api, 9, time.Hour, time.Second}}, health.Fail, "has not been started since"},
		"a loop, backing off": {[]lastRun{{api, 9, 5 * time.Minute, time.Second}}, health.Fail, "keeps restarting"},
		"just ended":          {[]lastRun{{api, 0, time.Hour, time.Hour - time.Second}}, health.Pass, "no static pod"},
	} {
		t.Run(name, func(t *testing.T) {
			_, env := withRuntime(t, c.runs, staticPod(api, "command: [x]"))
			nodetest.Expect(t, env, Pods, c.status, c.says)
		})
	}

	h, env := withRuntime(t, nil, staticPod(api, "command: [x]"))
	hosttest.Must(t, os.Rename(h.Root+"/manifests/"+api+".yaml", h.Root+"/away"))
	hosttest.Must(t, os.Rename(h.Root+"/away", h.Root+"/manifests/"+api+".yaml"))
	nodetest.Expect(t, env, Pods, health.Pass, "no static pod")

	_, env = withRuntime(t, nil, files{"/manifests/job.yaml": "{kind: Pod}", "/manifests/etcd-backup.yaml": "kind: Pod\nmetadata: {name: etcd-backup}\nspec: {restartPolicy: Never, containers: [{name: c}]}\n"})
	nodetest.Expect(t, env, Pods, health.Pass, "no static pod")
}

func TestCopiesOfAManifest(t *testing.T) {
	const original, broken = "/manifests/etcd.yaml", "kind: Pod\n\tspec: ["
	sound := staticPod("etcd", "command: [x]")[original]
	for _, backup := range []string{original + ".bak", "/manifests/etcd.bak", "/manifests/etcd-old.yaml"} {
		expect := func(all files, status health.Status, says string) {
			_, env := withRuntime(t, []lastRun{{pod: "etcd", began: time.Hour}}, all)
			nodetest.Expect(t, env, Pods, status, says)
		}
		expect(files{original: sound, backup: sound}, health.Warn, "edits to "+original+" may have no effect, because "+backup)
		expect(files{original: sound, backup: broken}, health.Pass, "no static pod")
		expect(files{original: broken, backup: sound}, health.Fail, "cannot use the manifest "+original)
	}
}

func TestAFullDatabaseExplainsEtcdsRestarts(t *testing.T) {
	_, env := withRuntime(t, []lastRun{{"etcd", 4, 3 * time.Minute, 2 * time.Minute}}, staticPod("etcd", "command: [etcd, --data-dir=/in/etcd]"), database("/srv/etcd", 2048))
	if got := runner.All(t.Context(), env.Bind(Pods, Etcd))[0]; got.CausedBy != "controlplane.etcd" || !strings.Contains(got.Remedy, "alarm disarm") {
		t.Errorf("got %+v", got)
	}
}
