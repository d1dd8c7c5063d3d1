package windows

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"nodevet/probes/docker"
	"nodevet/probes/health"
	"nodevet/probes/host"
)

// change is one alteration of a sound host, and the only problem that it may cause.
type change struct {
	profile string
	alter   func(*record)
	id      health.ID
	status  health.Status
	// says is part of the message or the remedy.
	says string
}

func tryChanges(t *testing.T, recorded, profile string, stage health.Stage, changes map[string]change) {
	for name, c := range changes {
		t.Run(name, func(t *testing.T) {
			r := load(t, recorded)
			if c.alter != nil {
				c.alter(r)
			}
			results := r.results(t, cmp.Or(c.profile, profile), stage)
			if got := results[c.id]; got.Status != c.status || !strings.Contains(got.Message+"\n"+got.Remedy, c.says) {
				t.Errorf("got %+v, want %s with %q", got, c.status, c.says)
			}
			for _, other := range health.Diagnose(slices.Collect(maps.Values(results))) {
				if other.ID != c.id && other.CausedBy != c.id && other.Status.IsProblem() {
					t.Errorf("a second alarm: %+v", other)
				}
				if other.Status == health.Fail && other.Remedy == "" {
					t.Errorf("no remedy: %+v", other)
				}
			}
		})
	}
}

func build(number, patch int) func(*record) {
	return func(r *record) { r.Release.Build, r.Release.Patch = number, patch }
}

func service(s host.Service) func(*record) { return func(r *record) { r.set(s) } }

func memory(total, available int64, desktop bool) func(*record) {
	return func(r *record) { r.Memory, r.Desktop = host.Memory{Total: total, Available: available}, desktop }
}

func TestTheFoundingWindowsHostBeforeItsJoin(t *testing.T) {
	const rke2 = "rke2-windows"
	tryChanges(t, "founding-host", "rancher-windows", health.BeforeJoin, map[string]change{
		"Rancher takes its build":  {"", nil, "windows.version", health.Pass, "17763.107"},
		"RKE2 wants it patched":    {rke2, nil, "windows.version", health.Fail, "needs 17763.2061 or later"},
		"patched just enough":      {rke2, build(17763, 2061), "windows.version", health.Pass, ""},
		"Server 2022 unpatched":    {rke2, build(20348, 168), "windows.version", health.Fail, "20348.169"},
		"Server 2022":              {rke2, build(20348, 169), "windows.version", health.Pass, ""},
		"Server 2025":              {rke2, build(26100, 1), "windows.version", health.Pass, ""},
		"Server 2016":              {"", build(14393, 7000), "windows.version", health.Fail, "needs build 17763"},
		"Windows 10":               {"", func(r *record) { r.Release.Installation = "Client" }, "windows.version", health.Warn, "desktop edition"},
		"not elevated":             {"", func(r *record) { r.Elevated = false }, "windows.administrator", health.Fail, "-Verb RunAs"},
		"a 4 GiB desktop":          {"", memory(4<<30, 2<<30, true), "windows.memory", health.Fail, "needs 4.5 GiB"},
		"a 4.5 GiB desktop":        {"", memory(4608<<20, 2<<30, true), "windows.memory", health.Pass, ""},
		"a 4 GiB server":           {"", memory(4<<30, 2<<30, false), "windows.memory", health.Pass, ""},
		"500 MiB available":        {"", memory(8<<30, 500<<20, true), "windows.memory", health.Fail, "more than 500 MiB"},
		"600 MiB available":        {"", memory(8<<30, 600<<20, true), "windows.memory", health.Warn, "more than 600 MiB"},
		"601 MiB available":        {"", memory(8<<30, 601<<20, true), "windows.memory", health.Pass, ""},
		"British English":          {"", func(r *record) { r.Locale = "en-GB" }, "windows.locale", health.Pass, ""},
		"Chinese":                  {"", func(r *record) { r.Locale = "zh-CN" }, "windows.locale", health.Warn, "Set-WinSystemLocale"},
		"Chinese, without Rancher": {"kubeadm-windows", func(r *record) { r.Locale = "zh-CN" }, "windows.locale", health.Skip, ""},
		"Docker's own adapter":     {"", nil, "windows.interfaces", health.Pass, "1 network interface"},
		"a second adapter": {"", func(r *record) {
			r.Adapters = append(r.Adapters, adapter{"Ethernet 2", netip.MustParseAddr("10.0.0.4")})
		},
			"windows.interfaces", health.Warn, "Ethernet (192.0.2.10) and Ethernet 2 (10.0.0.4)"},
		"an engine on another pipe": {"", func(r *record) { r.Paths, r.Engine.Endpoint = nil, `\\.\pipe\spare` }, "docker.pipe", health.Warn, `\\.\pipe\spare`},
		"no engine at all":          {"", func(r *record) { r.Paths, r.Engine = nil, nil }, "docker.pipe", health.Skip, "docker.engine"},
		"Linux containers":          {"", func(r *record) { r.Engine.OS = "linux" }, "docker.mode", health.Fail, "Switch to Windows containers"},
		"Docker is stopped":         {"", service(host.Service{Name: "docker", State: host.ServiceStopped, Enabled: true}), "windows.runtimeService", health.Fail, "`Start-Service docker`"},
		"only Hyper-V":              {"", func(r *record) { r.Containers = new(false) }, containersID, health.Fail, "Install-WindowsFeature Containers"},
		"no record of the feature":  {"", func(r *record) { r.Containers = nil }, containersID, health.Pass, ""},
		"an update waits":           {"", func(r *record) { r.PendingRestart = []string{"Windows Update"} }, "windows.reboot", health.Warn, "before the join"},
		"the feature awaits a restart": {"", service(host.Service{Name: "vmcompute", State: host.ServiceMissing}),
			containersID, health.Fail, "lacks vmcompute\nfinish the installation with `Restart-Computer`"},
	})
}

func TestAJoinedWindowsNode(t *testing.T) {
	const kubelet, runtime = "windows.kubeletService", "windows.runtimeService"
	lostNetwork := func(r *record) { r.HNS = `{"Success":true,"Output":[]}` }
	manual := service(host.Service{Name: "kubelet", State: host.ServiceRunning})
	stopped := service(host.Service{Name: "kubelet", State: host.ServiceStopped, Enabled: true})
	cni := func(name, text string) func(*record) { return func(r *record) { r.CNI[name] = text } }
	both := func(a, b func(*record)) func(*record) { return func(r *record) { a(r); b(r) } }
	booting := func(r *record) { r.Booting = true }
	tryChanges(t, "kubeadm-node", "kubeadm-windows", health.AfterJoin, map[string]change{
		"services that start on demand": {"", nil, "windows.services", health.Pass, "vmcompute starts on demand"},
		"hns is disabled":               {"", service(host.Service{Name: "hns", State: host.ServiceStopped, Disabled: true}), "windows.services", health.Fail, "Set-Service hns"},
		"vmcompute is paused":           {"", service(host.Service{Name: "vmcompute", State: host.ServicePaused}), "windows.services", health.Fail, "Resume-Service vmcompute"},
		"the kubelet is stopped":        {"", stopped, kubelet, health.Fail, "`Start-Service kubelet`"},
		"the kubelet is not up yet":     {"", both(stopped, booting), kubelet, health.Warn, "starting"},
		"the kubelet is run by hand":    {"", both(stopped, func(r *record) { r.Processes = []host.Process{{PID: 8, Name: "kubelet"}} }), kubelet, health.Warn, "pid 8"},
		"the kubelet is throttled":      {"", service(host.Service{Name: "kubelet", State: host.ServicePaused, Enabled: true}), kubelet, health.Fail, "keeps exiting"},
		"the kubelet is Manual":         {"", manual, kubelet, health.Warn, "Set-Service kubelet -StartupType Automatic"},
		"AKS starts it itself":          {"aks-windows", manual, kubelet, health.Pass, ""},
		"containerd crashed":            {"", service(host.Service{Name: "containerd", State: host.ServiceFailed, ExitStatus: 1067, Enabled: true}), runtime, health.Fail, "error 1067"},
		"containerd is disabled":        {"", service(host.Service{Name: "containerd", State: host.ServiceStopped, Disabled: true}), runtime, health.Fail, "Automatic; Start-Service containerd"},
		"RKE2 is judged once": {"rke2-windows", both(service(host.Service{Name: "rke2", State: host.ServiceStopped}), func(r *record) { r.RuntimeService = "rke2" }),
			kubelet, health.Fail, "rke2 is stopped, and is not set to start"},
		"a bystanding Linux engine": {"", func(r *record) { r.Engine = &docker.Engine{OS: "linux"} }, "docker.mode", health.Skip, ""},

		"the network is there":      {"", nil, networkID, health.Pass, "(Overlay)"},
		"the network is lost":       {"", lostNetwork, networkID, health.Fail, `"Calico"`},
		"the network is not up yet": {"", both(lostNetwork, booting), networkID, health.Warn, "just booted"},
		"HNS refuses":               {"", func(r *record) { r.HNS = `{"Success":false,"Error":"busy"}` }, networkID, health.Unknown, "busy"},
		"no config yet":             {"", func(r *record) { r.CNI = nil }, networkID, health.Skip, ""},
		"the first file wins":       {"", cni("07-flannel.conflist", `{"name":"flannel.4096","plugins":[{"type":"flannel"}]}`), networkID, health.Fail, "flannel.4096"},
		"made for the first pod":    {"", cni("10-azure.conflist", `{"name":"azure","plugins":[{"type":"azure-vnet"}]}`), networkID, health.Skip, "first pod"},
		"a config with a BOM":       {"", cni("10-calico.conf", "\ufeff{\"name\":\"calico\",\r\n\"type\":\"calico\"}\r\n"), networkID, health.Pass, ""},
		"a config cut short":        {"", cni("10-calico.conf", `{"name":`), networkID, health.Warn, "not a CNI config"},

		"no time source":         {"", func(r *record) { r.TimeSource = "NoSync" }, "windows.clock", health.Warn, "w32tm /config"},
		"Hyper-V keeps the time": {"", both(service(host.Service{Name: "w32time", Disabled: true}), service(host.Service{Name: "vmictimesync", State: host.ServiceRunning})), "windows.clock", health.Pass, "vmictimesync"},
		"an update waits":        {"", func(r *record) { r.PendingRestart = []string{"Windows Update"} }, "windows.reboot", health.Warn, "drain the node"},
	})
}

func TestADeniedReadIsUnknownAndNeverAFailure(t *testing.T) {
	r := load(t, "kubeadm-node")
	r.denied = true
	for _, stage := range []health.Stage{health.BeforeJoin, health.AfterJoin} {
		for id, result := range r.results(t, "rancher-windows", stage) {
			readsNothingGuarded := id == "windows.administrator" || strings.HasPrefix(string(id), "docker.")
			if !readsNothingGuarded && result.Reason != health.ReasonAccessDenied {
				t.Errorf("got %+v", result)
			}
		}
	}
}

func TestAStoppedDockerServiceAccountsForTheDeadEngine(t *testing.T) {
	r := load(t, "founding-host")
	r.set(host.Service{Name: "docker", State: host.ServiceStopped, Enabled: true})
	engine := health.Failed("DockerDown", "no engine")
	engine.ID = health.DockerEngine
	linked := health.Diagnose([]health.Result{engine, r.results(t, "rancher-windows", health.BeforeJoin)["windows.runtimeService"]})
	if linked[0].CausedBy != "windows.runtimeService" {
		t.Errorf("got %+v", linked[0])
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(`{"name":"flannel.4096","plugins":[{"type":"flannel"}]}`)
	f.Add(`{"Success":true,"Output":[{"Name":"nat","Subnets":[{"GatewayAddress":"172.24.0.1"}]}]}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, text string) {
		if name, _, err := parseCNIConfig(text); err == nil && name == "" {
			t.Error("a config with no name was accepted")
		}
		if networks, err := parseNetworks(text); err != nil && (networks != nil || err.Error() == "") {
			t.Errorf("got %v with the error %q", networks, err)
		}
	})
}

func TestAStockNodeOfEachProfileHasNoWarning(t *testing.T) {
	for profile, recorded := range map[string]string{"aks": "aks", "rke2": "rke2", "rancher": "rancher", "kubeadm": "kubeadm", "generic": "kubeadm"} {
		for _, result := range load(t, recorded+"-node").results(t, profile+"-windows", health.AfterJoin) {
			if result.Status.IsProblem() {
				t.Errorf("%s: %+v", profile, result)
			}
		}
	}
}
