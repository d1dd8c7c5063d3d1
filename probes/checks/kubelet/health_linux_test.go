package kubelet

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nodevet/probes/checks/system"
	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
	"nodevet/probes/runner"
)

const header = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"

func envOf(t *testing.T, h *hosttest.Fixture) *node.Env {
	t.Helper()
	profile := distro.Profile{Kubelet: distro.Kubelet{Service: "kubelet", RootDir: "/var/lib/kubelet", Configs: []string{"/usual.yaml"}}}
	return nodetest.OpenAs(t, h.Host, profile, node.Options{})
}

func running(args string) hosttest.Files {
	return hosttest.Process(7, time.Hour, strings.Fields("/usr/bin/kubelet "+args)...)
}

// healthz serves a health port, and returns a kubelet config that names it. A nil handler leaves the port closed.
func healthz(t *testing.T, handler http.HandlerFunc) hosttest.Files {
	t.Helper()
	server := httptest.NewServer(handler)
	if t.Cleanup(server.Close); handler == nil {
		server.Close()
	}
	return hosttest.Files{"/usual.yaml": header + "healthzPort: " + server.URL[strings.LastIndex(server.URL, ":")+1:]}
}

func answerOK(http.ResponseWriter, *http.Request) {}

func kubeletAged(age time.Duration) hosttest.Files {
	return hosttest.Process(7, age, "kubelet", "--config=/usual.yaml")
}

func TestHealthTellsFaultsApart(t *testing.T) {
	for _, c := range []struct {
		name    string
		process hosttest.Files
		handler http.HandlerFunc
		status  health.Status
		reason  health.Reason
		says    string
	}{
		{"healthy", kubeletAged(time.Hour), answerOK, health.Pass, "OK", "pid 7"},
		{"embedded in an unknown program", hosttest.Process(7, time.Hour, "other"), answerOK, health.Pass, "OK", "not found"},
		{"not running", hosttest.Process(7, time.Hour, "other"), nil, health.Fail, health.ReasonKubeletNotRunning, "not running"},
		{"just started", kubeletAged(time.Second), nil, health.Warn, health.ReasonStarting, "1 second ago"},
		{"never opened its port", kubeletAged(time.Hour), nil, health.Fail, reasonUnhealthy, "refused"},
		{"unhealthy", kubeletAged(time.Hour), func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "syncloop failed", http.StatusInternalServerError)
		},
			health.Fail, reasonUnhealthy, "500: syncloop failed"},
		{"hung", kubeletAged(time.Hour), func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
			health.Fail, health.ReasonKubeletHung, "no answer"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			got := nodetest.Run(t, envOf(t, hosttest.New(t, c.process, healthz(t, c.handler))), Health)
			if got.Status != c.status || got.Reason != c.reason || !strings.Contains(got.Message, c.says) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAHealthPortThatCannotBeFoundOrReachedIsNoFault(t *testing.T) {
	closed := healthz(t, nil)
	port := strings.TrimPrefix(closed["/usual.yaml"], header+"healthzPort: ")
	unread := hosttest.New(t, hosttest.Process(7, time.Hour, "kubelet", "--config=/gone", "--healthz-port="+port))
	apart := hosttest.New(t, kubeletAged(time.Hour), closed)
	if err := os.Symlink("net:[1]", apart.Prepare("/proc/1/ns/net")); err != nil {
		t.Fatal(err)
	}
	for _, h := range []*hosttest.Fixture{unread, apart} {
		if got := nodetest.Run(t, envOf(t, h), Health); got.Status != health.Unknown {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAKubeletThatIsNoUnitGetsItsDistributionsAdvice(t *testing.T) {
	for name, command := range map[string]string{"rke1": "`docker restart kubelet`", "talos": "`talosctl service kubelet restart`"} {
		for _, process := range []hosttest.Files{kubeletAged(time.Hour), hosttest.Process(7, time.Hour, "other")} {
			h := hosttest.New(t, process, healthz(t, nil)).Host
			profile, _, err := distro.Choose(name, h)
			hosttest.Must(t, err)
			profile.Kubelet.Configs = []string{"/usual.yaml"}
			if got := nodetest.Run(t, nodetest.OpenAs(t, h, profile, node.Options{}), Health); !strings.Contains(got.Remedy, command) {
				t.Errorf("%s: got %+v", name, got)
			}
		}
	}
}

func TestAMistakeInTheConfigIsNamedBeforeAndAfterItStopsTheKubelet(t *testing.T) {
	for mistake, says := range map[string]string{
		"evictionHard: {memory.available: 1GB}": `/elsewhere.yaml: memory.available: "1GB"`,
		"kubeReserved: {memory: 1GB}":           `kubeReserved or systemReserved: "1GB"`,
		"\tmaxPods: 9":                          "/elsewhere.yaml: yaml: line",
	} {
		synctest.Test(t, func(t *testing.T) {
			const good = header + "healthzPort: 0\n"
			h := hosttest.New(t, hosttest.Files{"/elsewhere.yaml": good}, running("--config=/elsewhere.yaml"))
			env := envOf(t, h)
			run := nodetest.Start(t, env, Health)
			expect := func(reason health.Reason, named bool) {
				t.Helper()
				got, state := run(), env.Kubelet.Last()
				if got.Reason != reason || strings.Contains(got.Message, says) != named {
					t.Errorf("%q: got %+v, want %s", mistake, got, reason)
				}
				if state.Settings.Hard[health.MemoryAvailable].Text != "100Mi" || state.SettingsErr != nil {
					t.Errorf("%q: the last known thresholds became %v, %v", mistake, state.Settings.Hard, state.SettingsErr)
				}
			}
			expect("OK", false)
			h.Write(hosttest.Files{"/elsewhere.yaml": good + mistake})
			time.Sleep(time.Minute)
			expect(reasonInvalidConfig, true)
			h.Remove("/proc/7")
			expect(health.ReasonKubeletNotRunning, true)
			h.Write(hosttest.Process(8, time.Second, "kubelet", "--config=/elsewhere.yaml"))
			expect("OK", false)
			h.Remove("/proc/8")
			expect(health.ReasonKubeletNotRunning, true)
			h.Write(hosttest.Files{"/elsewhere.yaml": good})
			expect(health.ReasonKubeletNotRunning, false)
		})
	}
}

func TestAKubeletThatRunsOnAFileIsNotToldThatItIsInvalid(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{"/c": header + "healthzPort: 0\nkubeReserved: {memory: 1GB}"}, running("--config=/c"))
	if got := nodetest.Run(t, envOf(t, h), Health); got.Status != health.Pass {
		t.Errorf("got %+v", got)
	}
}

func TestTheKubeletsLastWordsSayWhetherSwapStoppedIt(t *testing.T) {
	for said, want := range map[string]struct {
		causedBy health.ID
		remedy   string
	}{
		`failed to parse kubelet flag: unknown flag: --network-plugin`:     {"", "remove --network-plugin"},
		`failed to set feature gates: unrecognized feature gate: NodeSwap`: {"", "remove NodeSwap"},
		`failed to run Kubelet: running with swap on is not supported`:     {"swap.active", "swapoff -a"},
	} {
		h := hosttest.New(t, hosttest.Process(1, time.Hour, "init"), healthz(t, nil), hosttest.Files{
			"/proc/swaps": "Filename Type Size Used Priority\n/swap.img file 1 0 -2\n",
		})
		h.Write(hosttest.Files{"/kubelet.log": fmt.Sprintf("E%s 7 run.go:72] \"command failed\" err=%q\n", time.Now().Format("0102 15:04:05.000000"), said)})
		profile := distro.Profile{Kubelet: distro.Kubelet{Service: "kubelet", Configs: []string{"/usual.yaml"}}}
		env := nodetest.OpenAs(t, h.Host, profile, node.Options{LogLocations: node.LogLocations{Kubelet: "/kubelet.log"}})
		got := runner.All(t.Context(), env.Bind(Health, system.SwapActive))
		if got[0].Status != health.Fail || got[0].CausedBy != want.causedBy || !strings.Contains(got[0].Remedy, want.remedy) || got[1].Status != health.Fail {
			t.Errorf("after %s\ngot %+v", said, got)
		}
	}
}
